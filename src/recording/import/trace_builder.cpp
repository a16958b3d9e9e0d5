#include "recording/import/trace_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>
#include <tuple>

#include "model/tables.hpp"
#include "recording/format.hpp"
#include "recording/import/impossible_times.hpp"
#include "recording/import/launches.hpp"
#include "recording/import/limits.hpp"
#include "recording/import/lost_launches.hpp"
#include "recording/import/overlong_ops.hpp"
#include "recording/import/pytorch_collectives.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy::recording {
namespace {

constexpr Nanos earliest_unix_time = 1'000'000'000 * second;

/// Sorts a list, and returns the new position of each item.
template <class Item, class Key>
std::vector<std::uint16_t> sort_list(std::vector<Item>& items, Key Item::*key) {
  std::multimap<Key, std::size_t> order;
  for (std::size_t id = 0; id < items.size(); ++id) order.emplace(items[id].*key, id);
  std::vector<Item> sorted;
  std::vector<std::uint16_t> positions(items.size());
  for (const auto& entry : order) {
    positions[entry.second] = static_cast<std::uint16_t>(sorted.size());
    sorted.push_back(std::move(items[entry.second]));
  }
  items = std::move(sorted);
  return positions;
}

/// Makes the result independent of the order of the file. A range precedes those inside it.
void put_in_order(EventTables& tables) {
  const auto gpus = sort_list(tables.catalog.gpus, &GpuDescription::index);
  const auto processes = sort_list(tables.catalog.processes, &ProcessInfo::pid);
  visit_imported_tables(tables, [&]<class Row>(std::vector<Row>& rows) {
    for (Row& row : rows) {
      row.process = processes[row.process];
      if constexpr (HasGpu<Row>) row.gpu = gpus[row.gpu];
    }
    if constexpr (HasName<Row> && !std::is_same_v<Row, CollectiveCall>) {
      const std::vector<std::string>& names = tables.catalog.names;
      std::sort(rows.begin(), rows.end(), [&names](const Row& a, const Row& b) {
        if (a.start != b.start) return a.start < b.start;
        if (a.end != b.end) return a.end > b.end;
        if constexpr (HasCorrelation<Row>) {
          if (a.correlation != b.correlation) return a.correlation < b.correlation;
        }
        return std::tie(a.process, a.kind, names[a.name]) <
               std::tie(b.process, b.kind, names[b.name]);
      });
    }
  });
  std::ranges::sort(tables.rows<Dependency>(), {}, [](const Dependency& row) {
    return std::tuple{row.start, launch_key(row), row.kind};
  });
}

/// Whether the trace has such calls, but no operation of the kind that they start.
bool lacks_all(const EventTables& tables, OpKind ops, CallKind calls) {
  return std::none_of(tables.rows<GpuOp>().begin(), tables.rows<GpuOp>().end(),
                      [ops](const GpuOp& op) { return op.kind == ops; }) &&
         std::any_of(tables.rows<HostCall>().begin(), tables.rows<HostCall>().end(),
                     [calls](const HostCall& call) { return call.kind == calls; });
}

}  // namespace

NameId TraceBuilder::name(std::string_view text) {
  const bool is_ascii =
      std::all_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) == 0; });
  return is_ascii ? interner_.intern(text) : interner_.intern(valid_utf8(text));
}

std::optional<GpuId> TraceBuilder::gpu(std::optional<std::int64_t> number, ProcessId owner) {
  if (!(number >= 0 && number < static_cast<std::int64_t>(max_gpus))) return std::nullopt;
  const auto known = gpu_ids_.find({*number, owner});
  if (known != gpu_ids_.end()) return known->second;
  std::vector<GpuDescription>& gpus = catalog().gpus;
  if (gpus.size() == max_gpus) return std::nullopt;
  gpus.push_back({.index = static_cast<int>(*number)});
  return gpu_ids_[{*number, owner}] = static_cast<GpuId>(gpus.size() - 1);
}

ProcessId TraceBuilder::process(std::int64_t key) {
  std::vector<ProcessInfo>& processes = catalog().processes;
  const auto [entry, is_new] =
      process_ids_.try_emplace(key, static_cast<ProcessId>(processes.size()));
  if (is_new) processes.push_back({.pid = key});
  if (processes.size() > max_processes) {
    throw InputError{fmt::format("it has more than the limit of {} processes.", max_processes)};
  }
  return entry->second;
}

void TraceBuilder::count_event() {
  if (++events_ <= max_imported_events) return;
  throw InputError{fmt::format("it has more than the limit of {}. Profile fewer steps.",
                               format_count(max_imported_events, "event"))};
}

void TraceBuilder::add(const GpuOp& op) {
  count_event();
  tables_.rows<GpuOp>().push_back(op);
}

void TraceBuilder::add(const HostCall& call) {
  count_event();
  tables_.rows<HostCall>().push_back(call);
}

void TraceBuilder::add(const Range& range) {
  count_event();
  tables_.rows<Range>().push_back(range);
}

void TraceBuilder::add(const StackSample& sample) {
  count_event();
  tables_.rows<StackSample>().push_back(sample);
}

void TraceBuilder::add(const MemoryEvent& event) {
  count_event();
  tables_.rows<MemoryEvent>().push_back(event);
}

void TraceBuilder::add(const Wait& wait) {
  count_event();
  waits_.push_back(wait);
}

void TraceBuilder::mark_cut(std::optional<Nanos> whole_until) {
  catalog().complete = false;
  const Nanos time = whole_until.value_or(std::numeric_limits<Nanos>::min());
  whole_until_ = std::min(time, whole_until_.value_or(time));
}

/// Returns the time that has become 0.
Nanos TraceBuilder::start_at_zero() {
  std::optional<Nanos> earliest;
  visit_imported_tables(tables_, [&](const auto& rows) {
    for (const auto& row : rows) earliest = std::min(earliest.value_or(row.start), row.start);
  });
  const Nanos first = earliest.value_or(0);
  visit_imported_tables(tables_, [first]<class Row>(std::vector<Row>& rows) {
    for (Row& row : rows) {
      row.start -= first;
      if constexpr (HasEnd<Row>) row.end -= first;
    }
  });
  if (whole_until_) {
    whole_until_ =
        is_in_one_trace(*whole_until_, first) ? std::max(*whole_until_, first) - first : 0;
  }
  return first;
}

void TraceBuilder::add_notes() {
  std::vector<Note>& notes = catalog().notes;
  notes.insert(notes.end(), interner_.notes().begin(), interner_.notes().end());
  if (whole_until_) {
    notes.push_back({"cut-trace",
                     "Profilers do not write events in order of time, so this cut trace may lack "
                     "work anywhere, and overstate idle time. Copy or export it again."});
  }
  if (skipped_ops_ + skipped_host_events_ > 0) {
    notes.push_back(
        {"invalid-events", fmt::format("Left out for want of a valid time or device: {} and {}.",
                                       format_count(skipped_ops_, "GPU operation"),
                                       format_count(skipped_host_events_, "host event"))});
  }
  if (shortened_ops_ > 0) {
    notes.push_back(
        {"impossible-durations",
         fmt::format("Shortened {} whose end cannot be right, given the later work of the trace. "
                     "Each counts with its usual duration, or until it must have ended.",
                     format_count(shortened_ops_, "GPU operation"))});
  }
  const bool is_empty = tables_.rows<GpuOp>().empty();
  const bool lacks_kernels =
      lacks_all(tables_, OpKind::kernel, CallKind::launch) ||
      (is_empty && lacks_all(tables_, OpKind::kernel, CallKind::graph_launch));
  if (lacks_kernels) {
    whole_until_ = 0;
    notes.push_back({"no-kernels",
                     is_empty ? "The trace has kernel launches but no kernels: the job used a GPU, "
                                "and the profiler did not get its records."
                              : "The trace has kernel launches but no kernels, so the time between "
                                "its copies counts as untraced.",
                     true});
  } else if (lacks_all(tables_, OpKind::copy, CallKind::async_copy) ||
             lacks_all(tables_, OpKind::copy, CallKind::blocking_copy)) {
    notes.push_back({"no-copies",
                     "The trace has calls that copy but no copies, so their time counts as idle.",
                     true});
  } else if (is_empty && catalog().complete) {
    catalog().why_no_gpu_work =
        catalog().run.origin == Origin::nsight_export
            ? "The export holds no GPU work. Profile with `nsys profile -t cuda,nvtx`."
            : "The trace holds no GPU work. Profile on a GPU; for PyTorch, with "
              "ProfilerActivity.CUDA.";
  }
}

std::unique_ptr<EventSource> TraceBuilder::finish(std::optional<Nanos> unix_offset) {
  catalog().names.assign(interner_.names().begin(), interner_.names().end());
  catalog().stacks.assign(interner_.stacks().begin(), interner_.stacks().end());
  add_dependencies(waits_, tables_);
  name_collectives_by_ranges(tables_);
  const DroppedEvents dropped = drop_impossible_times(tables_);
  skipped_ops_ += dropped.ops;
  skipped_host_events_ += dropped.on_host;
  if (skipped_ops_ > 0 && tables_.rows<GpuOp>().empty() && catalog().complete) {
    throw InputError{fmt::format("it has {}, but none with a valid time and device. Profile again.",
                                 format_count(skipped_ops_, "GPU operation"))};
  }
  Nanos started = start_at_zero();
  if (unix_offset && !__builtin_add_overflow(started, *unix_offset, &started) &&
      started >= earliest_unix_time) {
    catalog().run.started_unix_ns = started;
  }
  put_in_order(tables_);
  shortened_ops_ = shorten_overlong_ops(tables_, has_streams_);

  tables_.rows<Hole>() = find_lost_launches(tables_);
  const std::optional<Nanos> first_lost_launch = join_launches(tables_);
  if (whole_until_ && first_lost_launch) whole_until_ = std::min(whole_until_, first_lost_launch);
  add_notes();
  for (ProcessInfo& info : catalog().processes) info.whole_until = whole_until_;
  std::uint64_t placed = 0;
  for (const Hole& hole : tables_.rows<Hole>()) placed += hole.lost_records;
  if (skipped_ops_ > placed) {
    if (catalog().processes.empty()) process(0);
    tables_.rows<Hole>().push_back({.lost_records = skipped_ops_ - placed});
  }
  return make_memory_source(std::move(tables_));
}

}  // namespace gpuwhy::recording
