#include "recording/import/json_trace.hpp"

#include <algorithm>
#include <utility>

#include "model/call_kind.hpp"
#include "recording/import/event_names.hpp"
#include "recording/import/event_pairs.hpp"
#include "recording/import/launches.hpp"
#include "recording/import/python_stacks.hpp"
#include "recording/import/xla_events.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

enum class Category : std::uint8_t {
  kernel,
  copy,
  memset,
  call,
  overhead,
  annotation,
  framework_operator,
  any_range,
  python,
  none,
};

/// All others are left out, such as cuda_sync and gpu_user_annotation, which are no GPU work.
constexpr std::pair<std::string_view, Category> json_categories[] = {
    {"cpu_op", Category::framework_operator},
    {"python_function", Category::python},
    {"cuda_runtime", Category::call},
    {"cuda_driver", Category::call},
    {"kernel", Category::kernel},
    {"gpu_memcpy", Category::copy},
    {"gpu_memset", Category::memset},
    {"user_annotation", Category::annotation},
    {"overhead", Category::overhead},
    {"", Category::none},
    // The names of 2021.
    {"operator", Category::any_range},
    {"runtime", Category::call},
    {"memcpy", Category::copy},
    {"memset", Category::memset},
};

std::optional<Category> category_of(const JsonEvent& event) {
  for (const auto& [name, category] : json_categories) {
    if (name == event.category) return category;
  }
  return std::nullopt;
}

std::optional<Nanos> end_of_event(const JsonEvent& event) {
  Nanos end = 0;
  const bool is_valid = event.start && event.duration >= 0 &&
                        !__builtin_add_overflow(*event.start, *event.duration, &end);
  return is_valid ? std::optional{end} : std::nullopt;
}

RangeKind range_kind_of(Category category, std::string_view name) {
  if (category == Category::any_range) return pytorch_range_kind(name);
  // Until user_annotation existed, ProfilerStep#3 and its like were operators.
  const bool is_annotation =
      category == Category::annotation || (contains(name, "#") && !contains(name, "::"));
  return is_annotation ? RangeKind::annotation : RangeKind::framework_operator;
}

class JsonImporter {
 public:
  void add(const JsonEvent& event) {
    if (event.phase == 'X' || (event.phase == 'B' && !event.start)) {
      add_whole(event);
    } else if (event.phase == 'M') {
      tracks_.add_metadata(event);
    } else if ((event.phase == 'B' || event.phase == 'E') && event.start) {
      builder_.count_event();
      pairs_.add(event, tracks_.of(event));
    } else if (event.name == "[memory]") {
      add_reserved_memory(event);
    }
  }

  std::unique_ptr<EventSource> finish(const JsonHeader& header) {
    pairs_.finish([this](const JsonEvent& event) { add_whole(event); });
    xla_.finish(tracks_);
    stacks_.finish();
    add_memory_changes();
    EventTables& tables = builder_.tables();
    if (tables.catalog.processes.empty() && !tables.ops.empty()) builder_.process(0);
    find_launching_processes(tables);
    add_overhead_inside_calls(overhead_, tables.calls);
    describe(header);
    if (header.is_cut) {
      builder_.mark_cut(tables.ops.empty() ? std::nullopt : std::optional{tables.ops.back().end});
    }
    return builder_.finish(header.base_time.value_or(0));
  }

 private:
  void add_whole(const JsonEvent& event) {
    const std::optional<Category> category = category_of(event);
    if (!category) return;
    const std::optional<Nanos> end = end_of_event(event);
    const bool is_on_gpu = *category <= Category::memset;
    if (!end) return is_on_gpu ? builder_.skip_op() : builder_.skip_host_event();
    if (is_on_gpu) return add_op(event, *category, *end);
    if (*category == Category::none) return xla_.add(event, tracks_.of(event), *end);
    add_on_host(event, *category, *end);
  }

  void add_op(const JsonEvent& event, Category category, Nanos end) {
    const JsonArguments& arguments = event.arguments;
    const std::optional<GpuId> gpu =
        builder_.gpu(arguments.device ? arguments.device : tracks_.of(event).pid);
    if (!gpu) return builder_.skip_op();
    GpuOp op{.start = *event.start,
             .end = end,
             .correlation = arguments.correlation,
             .gpu = *gpu,
             .in_graph = arguments.in_graph};
    const std::string_view stream_prefix = event.tid.starts_with("stream ") ? "stream " : "";
    set_count(op.stream,
              arguments.stream ? arguments.stream : number_after(stream_prefix, event.tid));
    if (category == Category::kernel) {
      op.name = builder_.name(event.name);
      op.shape = arguments.shape;
    } else if (category == Category::copy) {
      op.kind = OpKind::copy;
      op.bytes = arguments.bytes;
      op.direction = copy_direction(event.name);
      op.pageable = contains(event.name, "Pageable");
    } else {
      op.kind = OpKind::memset;
      op.bytes = arguments.bytes;
    }
    builder_.add(op);
  }

  void add_on_host(const JsonEvent& event, Category category, Nanos end) {
    const Nanos start = *event.start;
    if (category == Category::overhead) {
      builder_.count_event();
      return overhead_.push_back(
          {start, end, builder_.name(event.name), 0, 0, 0, overhead_kind(event.name)});
    }
    // These are no frames, and the addresses in their names would use up the catalog.
    if (category == Category::python && event.name.starts_with("<built-in")) return;
    const JsonTrack track = tracks_.of(event);
    const ProcessId process = builder_.process(track.pid);
    const auto thread = static_cast<ThreadId>(track.tid);
    if (category == Category::call) {
      return builder_.add(HostCall{start, end, builder_.name(plain_call_name(event.name)),
                                   event.arguments.correlation, thread, process,
                                   classify_call(event.name)});
    }
    const Range range{start,  end,     builder_.name(event.name),
                      thread, process, range_kind_of(category, event.name)};
    if (category == Category::python) return stacks_.add_call(range);
    builder_.add(range);
    // A step's range outlasts the line that opened it.
    if (!event.name.starts_with("ProfilerStep")) {
      stacks_.add_operator(range, event.arguments.call_stack);
    }
  }

  /// What the caching allocator holds. Its tensors alone would leave out those from before.
  void add_reserved_memory(const JsonEvent& event) {
    if (!event.start || !(event.arguments.reserved_bytes > 0)) return;
    const std::optional<GpuId> gpu = builder_.gpu(event.arguments.device);
    if (!gpu) return;
    builder_.count_event();
    reserved_.push_back({*event.start, static_cast<std::uint64_t>(*event.arguments.reserved_bytes),
                         builder_.process(tracks_.of(event).pid), *gpu});
  }

  void add_memory_changes() {
    std::stable_sort(reserved_.begin(), reserved_.end(),
                     [](const MemoryEvent& a, const MemoryEvent& b) { return a.start < b.start; });
    std::map<std::pair<ProcessId, GpuId>, std::uint64_t> totals;
    for (MemoryEvent event : reserved_) {
      const std::uint64_t before = std::exchange(totals[{event.process, event.gpu}], event.bytes);
      event.released = event.bytes < before;
      event.bytes = event.released ? before - event.bytes : event.bytes - before;
      if (event.bytes > 0) builder_.add(event);
    }
  }

  void describe(const JsonHeader& header) {
    Catalog& catalog = builder_.catalog();
    catalog.run.hostname = header.hostname;
    int rank = -1;
    set_count(rank, header.rank);
    if (rank >= 0) catalog.run.rank = rank;
    set_count(catalog.run.world_size, header.world_size);
    for (GpuDescription& gpu : catalog.gpus) {
      const int index = *gpu.index;
      if (header.devices.contains(index)) gpu = header.devices.at(index);
      gpu.index = index;
    }
    for (ProcessInfo& process : catalog.processes) {
      process.name = tracks_.process_name(process.pid);
      if (header.world_size > 1) process.rank = catalog.run.rank;
    }
  }

  TraceBuilder builder_{Origin::pytorch_trace};
  JsonTracks tracks_{builder_};
  EventPairs pairs_;
  PythonStacks stacks_{builder_};
  XlaEvents xla_{builder_};
  std::vector<HostCall> overhead_;
  std::vector<MemoryEvent> reserved_;  ///< With the total in `bytes`.
};

}  // namespace

std::unique_ptr<EventSource> import_json_trace(Input& input) {
  JsonImporter importer;
  return importer.finish(
      read_json_events(input, [&importer](const JsonEvent& event) { importer.add(event); }));
}

}  // namespace gpuwhy::recording
