#include "analysis/segment/mark_reader.hpp"

#include <algorithm>
#include <utility>

#include "support/parse_number.hpp"

namespace gpuwhy {
namespace {

/// Far more steps than a host can be ahead of its GPU.
constexpr std::size_t max_kept_marks = 1 << 16;

std::optional<std::uint64_t> number_after(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  return parse_number<std::uint64_t>(name.substr(prefix.size()));
}

}  // namespace

bool has_step_marks(const Catalog& catalog) {
  return std::any_of(catalog.names.begin(), catalog.names.end(), step_mark::is_reserved);
}

MarkReader::MarkReader(const EventSource& source)
    : catalog_{source.catalog()},
      ranges_{source.rows<Range>()},
      marks_(catalog_.processes.size()) {}

const StepMark* MarkReader::mark_before(ProcessId process, Nanos time) {
  // A mark is dated by its first range, but whole only with its last.
  const Nanos horizon = std::min(time + 100 * millisecond, max_time);
  while (const Range* range = ranges_.next(horizon)) add(*range);
  const std::deque<StepMark>& marks = marks_[process];
  const auto later = std::partition_point(
      marks.begin(), marks.end(), [time](const StepMark& mark) { return mark.time <= time; });
  return later == marks.begin() ? nullptr : &*std::prev(later);
}

void MarkReader::add(const Range& range) {
  const std::string& name = catalog_.names[range.name];
  if (!step_mark::is_reserved(name)) return;
  Parts& parts = unfinished_[{range.process, range.thread}];
  if (name.starts_with(step_mark::closing)) {
    const Parts read = std::exchange(parts, {});
    const bool is_whole = read.count > 0 && number_after(step_mark::closing, name) == read.count;
    std::deque<StepMark>& marks = marks_[range.process];
    const StepMark last = marks.empty() ? StepMark{-max_time} : marks.back();
    marks.push_back({std::max(last.time, is_whole ? read.began : range.start), last.number + 1,
                     is_whole ? std::optional{read.totals} : std::nullopt});
    if (marks.size() > max_kept_marks) marks.pop_front();
    return;
  }
  const auto steps = number_after(step_mark::steps_part, name);
  const auto items = number_after(step_mark::items_part, name);
  if (!steps && !items) return;
  if (parts.count++ == 0) parts.began = range.start;
  parts.totals.steps += steps.value_or(0);
  parts.totals.items += items.value_or(0);
}

}  // namespace gpuwhy
