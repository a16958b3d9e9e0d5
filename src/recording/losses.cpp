#include "recording/losses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "support/units.hpp"

namespace gpuwhy::recording {
namespace {

constexpr std::size_t max_damage_holes = 1 << 20;

/// Joins the spans that lie no more than `distance` apart.
std::vector<Hole> join_spans(std::vector<Hole> spans, Nanos distance) {
  std::sort(spans.begin(), spans.end(), [](auto& a, auto& b) { return a.start < b.start; });
  std::vector<Hole> joined;
  for (const Hole& span : spans) {
    if (joined.empty() || span.start - joined.back().end > distance) {
      joined.push_back(span);
    } else {
      joined.back().end = std::max(joined.back().end, span.end);
      joined.back().lost_records += span.lost_records;
    }
  }
  return joined;
}

}  // namespace

void Losses::skip_bytes(std::uint64_t count, std::optional<Nanos> whole_until) {
  bytes_ += count;
  whole_until_ = whole_until;
}

void Losses::open_gap(std::uint64_t rows) {
  Nanos start = last_ops_start_.value_or(0);
  for (const auto& bound : {last_calls_start_, whole_until_}) {
    if (bound) start = std::min(start, *bound);
  }
  if (!gap_) gap_ = Hole{.start = start};
  gap_->start = std::min(gap_->start, start);
  gap_->lost_records += rows;
  gap_awaits_ops_ = true;
  gap_awaits_calls_ = last_calls_start_.has_value();
  trace_rows_ += rows;
}

void Losses::pass_chunk(const ChunkHeader& header, bool intact) {
  if (header.trace_rows_before > expected_trace_rows_) {
    open_gap(header.trace_rows_before - expected_trace_rows_);
  }
  expected_trace_rows_ = header.trace_rows_before + (is_trace(header.table) ? header.rows : 0);
  whole_until_.reset();

  if (!intact) {
    bytes_ += chunk_header_size + header.stored_size;
    (is_trace(header.table) ? trace_rows_ : other_rows_) += header.rows;
    if (is_trace(header.table)) {
      spans_.push_back({header.least_start, header.greatest_end, header.rows});
    }
  }

  latest_end_ = std::max(latest_end_, header.greatest_end);
  if (header.table == GpuOp::table) {
    last_ops_start_ = header.least_start;
    gap_awaits_ops_ = false;
  } else if (header.table == HostCall::table) {
    last_calls_start_ = header.least_start;
    gap_awaits_calls_ = false;
  }
  if (gap_ && !gap_awaits_ops_ && !gap_awaits_calls_) {
    gap_->end = latest_end_;
    spans_.push_back(*gap_);
    gap_.reset();
  }
}

Note Losses::note() const {
  std::string text = "The recording is damaged.";
  if (bytes_ > 0) text += fmt::format(" {} of it cannot be read.", format_bytes(bytes_));
  if (trace_rows_ > 0) {
    text += fmt::format(" It lost {}, whose time counts as untraced.",
                        format_count(trace_rows_, "trace record"));
  }
  if (other_rows_ > 0) {
    text += fmt::format(" It lost at least {} of ranges, stacks, memory or counters.",
                        format_count(other_rows_, "record"));
  }
  return {"damaged-recording", text + " Copy the file again from where it was made, if you can."};
}

std::vector<Hole> Losses::holes(const Catalog& catalog) const {
  std::vector<Hole> spans = spans_;
  if (gap_) {
    const Nanos end = std::max(latest_end_, catalog.end ? catalog.end->wall : 0);
    spans.push_back({gap_->start, end, gap_->lost_records});
  }
  const bool too_many = spans.size() * catalog.processes.size() > max_damage_holes;
  std::vector<Hole> holes;
  for (Hole hole : join_spans(std::move(spans), too_many ? std::numeric_limits<Nanos>::max() : 0)) {
    hole.reason = HoleReason::damaged;
    for (std::size_t process = 0; process < catalog.processes.size(); ++process) {
      hole.process = static_cast<ProcessId>(process);
      holes.push_back(hole);
      hole.lost_records = 0;  // Counted once, so that their sum is true.
    }
  }
  return holes;
}

}  // namespace gpuwhy::recording
