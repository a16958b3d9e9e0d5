#include "recording/import/trace_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>
#include <tuple>

#include "recording/columns.hpp"
#include "recording/import/launches.hpp"
#include "recording/import/limits.hpp"
#include "recording/import/lost_launches.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy::recording {
namespace {

constexpr Nanos earliest_unix_time = 1'000'000'000 * second;

template <class Visit>
void visit_imported_tables(EventTables& tables, Visit visit) {
  visit(tables.ops);
  visit(tables.calls);
  visit(tables.ranges);
  visit(tables.stack_samples);
  visit(tables.memory_events);
}

/// The median start of the first table that has rows, which a few wild times cannot move.
Nanos middle_time(EventTables& tables) {
  std::vector<Nanos> starts;
  visit_imported_tables(tables, [&](const auto& rows) {
    if (!starts.empty()) return;
    for (const auto& row : rows) starts.push_back(row.start);
  });
  if (starts.empty()) return 0;
  const auto middle = starts.begin() + static_cast<std::ptrdiff_t>(starts.size() / 2);
  std::nth_element(starts.begin(), middle, starts.end());
  return *middle;
}

bool is_near(Nanos time, Nanos middle) {
  const auto distance = static_cast<std::uint64_t>(std::max(time, middle)) -
                        static_cast<std::uint64_t>(std::min(time, middle));
  return distance <= max_distance_in_trace;
}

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
    if constexpr (HasName<Row>) {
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
}

/// Whether the trace has such calls, but no operation of the kind that they start.
bool lacks_all(const EventTables& tables, OpKind ops, CallKind calls) {
  return std::none_of(tables.ops.begin(), tables.ops.end(),
                      [ops](const GpuOp& op) { return op.kind == ops; }) &&
         std::any_of(tables.calls.begin(), tables.calls.end(),
                     [calls](const HostCall& call) { return call.kind == calls; });
}

}  // namespace

NameId TraceBuilder::name(std::string_view text) {
  const bool is_ascii =
      std::all_of(text.begin(), text.end(), [](char byte) { return (byte & 0x80) == 0; });
  return is_ascii ? interner_.intern(text) : interner_.intern(valid_utf8(text));
}

std::optional<GpuId> TraceBuilder::gpu(std::optional<std::int64_t> number) {
  if (!(number >= 0 && number < static_cast<std::int64_t>(max_gpus))) return std::nullopt;
  std::vector<GpuDescription>& gpus = catalog().gpus;
  const auto [entry, is_new] = gpu_ids_.try_emplace(*number, static_cast<GpuId>(gpus.size()));
  if (is_new) gpus.push_back({.index = static_cast<int>(*number)});
  return entry->second;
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
  tables_.ops.push_back(op);
}

void TraceBuilder::add(const HostCall& call) {
  count_event();
  tables_.calls.push_back(call);
}

void TraceBuilder::add(const Range& range) {
  count_event();
  tables_.ranges.push_back(range);
}

void TraceBuilder::add(const StackSample& sample) {
  count_event();
  tables_.stack_samples.push_back(sample);
}

void TraceBuilder::add(const MemoryEvent& event) {
  count_event();
  tables_.memory_events.push_back(event);
}

void TraceBuilder::mark_cut(std::optional<Nanos> whole_until) {
  catalog().complete = false;
  const Nanos time = whole_until.value_or(std::numeric_limits<Nanos>::min());
  whole_until_ = std::min(time, whole_until_.value_or(time));
}

/// Drops the rows with impossible times, and returns the time that has become 0.
Nanos TraceBuilder::start_at_zero() {
  const Nanos middle = middle_time(tables_);
  Nanos first = middle;
  visit_imported_tables(tables_, [&]<class Row>(std::vector<Row>& rows) {
    (std::is_same_v<Row, GpuOp> ? skipped_ops_ : skipped_host_events_) +=
        std::erase_if(rows, [middle](const Row& row) {
          return end_of(row) < row.start || !is_near(row.start, middle) ||
                 !is_near(end_of(row), middle);
        });
    for (const Row& row : rows) first = std::min(first, row.start);
  });
  visit_imported_tables(tables_, [first]<class Row>(std::vector<Row>& rows) {
    for (Row& row : rows) {
      row.start -= first;
      if constexpr (HasEnd<Row>) row.end -= first;
    }
  });
  if (whole_until_) {
    whole_until_ = is_near(*whole_until_, middle) ? std::max(*whole_until_, first) - first : 0;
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
  if (tables_.ops.empty() && catalog().complete) {
    notes.push_back({"no-gpu-events",
                     catalog().run.origin == Origin::nsight_export
                         ? "The export holds no GPU work. Profile with `nsys profile -t cuda,nvtx`."
                         : "The trace holds no GPU work. Profile on a GPU; for PyTorch, with "
                           "ProfilerActivity.CUDA."});
  } else if (lacks_all(tables_, OpKind::kernel, CallKind::launch)) {
    whole_until_ = 0;
    notes.push_back({"no-kernels",
                     "The trace has kernel launches but no kernels, so the time between its copies "
                     "counts as untraced."});
  } else if (lacks_all(tables_, OpKind::copy, CallKind::async_copy) ||
             lacks_all(tables_, OpKind::copy, CallKind::blocking_copy)) {
    notes.push_back({"no-copies",
                     "The trace has calls that copy but no copies, so their time counts as idle."});
  }
}

std::unique_ptr<EventSource> TraceBuilder::finish(std::optional<Nanos> unix_offset) {
  Nanos started = start_at_zero();
  if (unix_offset && !__builtin_add_overflow(started, *unix_offset, &started) &&
      started >= earliest_unix_time) {
    catalog().run.started_unix_ns = started;
  }
  catalog().names.assign(interner_.names().begin(), interner_.names().end());
  catalog().stacks.assign(interner_.stacks().begin(), interner_.stacks().end());
  put_in_order(tables_);

  tables_.holes = find_lost_launches(tables_);
  const std::optional<Nanos> first_lost_launch = join_launches(tables_);
  if (whole_until_ && first_lost_launch) whole_until_ = std::min(whole_until_, first_lost_launch);
  add_notes();
  for (ProcessInfo& info : catalog().processes) info.whole_until = whole_until_;
  std::uint64_t placed = 0;
  for (const Hole& hole : tables_.holes) placed += hole.lost_records;
  if (skipped_ops_ > placed) {
    if (catalog().processes.empty()) process(0);
    tables_.holes.push_back({.lost_records = skipped_ops_ - placed});
  }
  return make_memory_source(std::move(tables_));
}

}  // namespace gpuwhy::recording
