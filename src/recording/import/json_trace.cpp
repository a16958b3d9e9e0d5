#include "recording/import/json_trace.hpp"

#include <algorithm>
#include <utility>

#include "model/call_kind.hpp"
#include "model/matrix_operators.hpp"
#include "recording/format.hpp"
#include "recording/import/event_names.hpp"
#include "recording/import/event_pairs.hpp"
#include "recording/import/launches.hpp"
#include "recording/import/python_stacks.hpp"
#include "recording/import/tensorflow_timeline.hpp"
#include "recording/import/unread_tracks.hpp"
#include "recording/import/xla_events.hpp"
#include "recording/import/xspace.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

enum class Category : std::uint8_t {
  kernel,
  copy,
  memset,
  wait,
  call,
  overhead,
  annotation,
  framework_operator,
  any_range,
  python,
  none,
  tensorflow_op,
};

/// All others are left out, such as gpu_user_annotation, which is no GPU work.
constexpr std::pair<std::string_view, Category> json_categories[] = {
    {"cpu_op", Category::framework_operator},
    {"python_function", Category::python},
    {"cuda_runtime", Category::call},
    {"cuda_driver", Category::call},
    {"kernel", Category::kernel},
    {"gpu_memcpy", Category::copy},
    {"gpu_memset", Category::memset},
    {"cuda_sync", Category::wait},
    {"user_annotation", Category::annotation},
    {"overhead", Category::overhead},
    {"", Category::none},
    {"op", Category::tensorflow_op},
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

std::optional<DependencyKind> wait_kind_of(std::string_view name) {
  if (name == "Stream Wait Event") return DependencyKind::stream_wait;
  if (name == "Event Sync") return DependencyKind::event_sync;
  if (name == "Stream Sync") return DependencyKind::stream_sync;
  if (name == "Context Sync") return DependencyKind::device_sync;
  return std::nullopt;
}

std::optional<std::uint32_t> stream_of(const JsonEvent& event) {
  if (event.arguments.stream) return stream_number(event.arguments.stream);
  return stream_number(number_after(event.tid.starts_with("stream ") ? "stream " : "", event.tid));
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
    xla_.finish(tracks_, header);
    timeline_.finish(tracks_, gpus_);
    if (!header.is_cut) unread_.refuse_gpu_work(tracks_);
    stacks_.finish();
    gpus_.finish(header);
    collectives_.finish();
    add_memory_changes();
    EventTables& tables = builder_.tables();
    add_overhead_inside_calls(overhead_, tables.rows<HostCall>());
    describe(header);
    if (header.is_cut) {
      builder_.mark_cut(tables.rows<GpuOp>().empty()
                            ? std::nullopt
                            : std::optional{tables.rows<GpuOp>().back().end});
    }
    return builder_.finish(header.base_time.value_or(0));
  }

 private:
  void add_whole(const JsonEvent& event) {
    const std::optional<Category> category = category_of(event);
    if (!category || *category >= Category::none) unread_.add(event, tracks_.of(event));
    if (!category) return;
    if (*category == Category::wait) return add_wait(event);
    const std::optional<Nanos> end = end_of_event(event);
    const bool is_on_gpu = *category <= Category::memset;
    if (!end) return is_on_gpu ? builder_.skip_op() : builder_.skip_host_event();
    if (is_on_gpu) return add_op(event, *category, *end);
    if (*category == Category::none) return xla_.add(event, tracks_.of(event), *end);
    if (*category == Category::tensorflow_op) return timeline_.add(event, tracks_.of(event), *end);
    add_on_host(event, *category, *end);
  }

  void add_op(const JsonEvent& event, Category category, Nanos end) {
    const JsonArguments& arguments = event.arguments;
    const std::optional<std::uint32_t> stream = stream_of(event);
    if (!stream) builder_.lack_streams();
    GpuOp op{.start = *event.start,
             .end = end,
             .correlation = arguments.correlation,
             .stream = stream.value_or(0),
             .in_graph = arguments.in_graph};
    if (category == Category::copy) {
      op.kind = OpKind::copy;
      op.direction = copy_direction(event.name);
      op.pageable = contains(event.name, "Pageable");
    } else if (category == Category::memset) {
      op.kind = OpKind::memset;
    } else if (!set_transfer_named(event.name, op)) {
      op.name = builder_.name(event.name);
      op.shape = arguments.shape;
    }
    if (op.kind != OpKind::kernel) op.bytes = arguments.bytes;
    if (gpus_.add(op, tracks_.of(event).pid, arguments.device))
      collectives_.add_kernel(arguments.collective);
  }

  void add_wait(const JsonEvent& event) {
    const std::optional<DependencyKind> kind = wait_kind_of(event.name);
    if (!kind || !event.start) return;
    const JsonArguments& arguments = event.arguments;
    Wait wait{{.start = *event.start, .correlation = arguments.correlation, .kind = *kind}};
    if (kind == DependencyKind::stream_wait || kind == DependencyKind::stream_sync) {
      const std::optional<std::uint32_t> stream = stream_of(event);
      if (!stream) return;
      wait.stream = *stream;
    }
    if (kind == DependencyKind::stream_wait || kind == DependencyKind::event_sync) {
      wait.event = wait.correlation;
      wait.record_stream = stream_number(arguments.record_stream);
      set_count(wait.record_call, arguments.record_call);
    }
    gpus_.add(wait, tracks_.of(event).pid, arguments.device);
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
    Range range{start,  end,     builder_.name(event.name),
                thread, process, range_kind_of(category, event.name)};
    if (category == Category::python) return stacks_.add_call(range);
    if (range.kind == RangeKind::framework_operator) {
      const JsonArguments& arguments = event.arguments;
      range.is_backward = arguments.is_backward;
      if (arguments.sequence >= 0)
        range.sequence = static_cast<std::uint32_t>(*arguments.sequence) + 1;
      if (is_matrix_operator(event.name)) range.inputs = builder_.name(arguments.inputs.words());
    }
    builder_.add(range);
    collectives_.add_operator(event.arguments.collective, range);
    // A step's range outlasts the line that opened it.
    if (!event.name.starts_with("ProfilerStep")) {
      stacks_.add_operator(range, event.arguments.call_stack);
    }
  }

  /// What the caching allocator holds. Its tensors alone would leave out those from before.
  void add_reserved_memory(const JsonEvent& event) {
    if (!event.start || !(event.arguments.reserved_bytes > 0)) return;
    const std::optional<std::int64_t> device = event.arguments.device;
    if (!(device >= 0 && device < static_cast<std::int64_t>(max_gpus))) return;
    builder_.count_event();
    reserved_.push_back({*event.start, static_cast<std::uint64_t>(*event.arguments.reserved_bytes),
                         builder_.process(tracks_.of(event).pid), static_cast<GpuId>(*device)});
  }

  void add_memory_changes() {
    std::stable_sort(reserved_.begin(), reserved_.end(),
                     [](const MemoryEvent& a, const MemoryEvent& b) { return a.start < b.start; });
    std::map<std::pair<ProcessId, GpuId>, std::uint64_t> totals;
    for (MemoryEvent event : reserved_) {
      const std::optional<GpuId> gpu = gpus_.gpu(event.process, event.gpu);
      if (!gpu) continue;
      event.gpu = *gpu;
      const std::uint64_t before = std::exchange(totals[{event.process, event.gpu}], event.bytes);
      event.released = event.bytes < before;
      event.bytes = event.released ? before - event.bytes : event.bytes - before;
      if (event.bytes > 0) builder_.add(event);
    }
  }

  void describe(const JsonHeader& header) {
    Catalog& catalog = builder_.catalog();
    set_count(catalog.run.world_size, header.world_size);
    for (GpuDescription& gpu : catalog.gpus) {
      const int index = *gpu.index;
      if (header.devices.contains(index)) gpu = header.devices.at(index);
      gpu.index = index;
    }
    for (ProcessInfo& process : catalog.processes) {
      process.name = tracks_.process_name(process.pid);
      process.pid = tracks_.number_in(process.pid).value_or(static_cast<ThreadId>(process.pid));
    }
  }

  TraceBuilder builder_{Origin::pytorch_trace};
  JsonTracks tracks_{builder_};
  EventPairs pairs_;
  PythonStacks stacks_{builder_};
  GpuTracks gpus_{builder_, tracks_};
  PytorchCollectives collectives_{builder_};
  XlaEvents xla_{builder_, gpus_};
  TensorFlowTimeline timeline_{builder_};
  UnreadTracks unread_{builder_};
  std::vector<HostCall> overhead_;
  std::vector<MemoryEvent> reserved_;  ///< With the total in `bytes`, and the device number.
};

std::unique_ptr<EventSource> import_with(decltype(read_json_events)& read, Input& input) {
  JsonImporter importer;
  return importer.finish(read(input, [&importer](const JsonEvent& event) { importer.add(event); }));
}

}  // namespace

std::unique_ptr<EventSource> import_json_trace(Input& input) {
  return import_with(read_json_events, input);
}

std::unique_ptr<EventSource> import_xspace(Input& input) {
  return import_with(read_xspace_events, input);
}

}  // namespace gpuwhy::recording
