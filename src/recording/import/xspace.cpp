#include "recording/import/xspace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>
#include <protozero/pbf_reader.hpp>

#include "recording/format.hpp"
#include "recording/import/decimal.hpp"
#include "recording/import/event_names.hpp"
#include "recording/import/json_tracks.hpp"
#include "recording/import/limits.hpp"
#include "recording/import/xplane.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr protozero::pbf_tag_type xspace_planes = 1;
constexpr protozero::pbf_tag_type xspace_errors = 2;
constexpr protozero::pbf_tag_type xspace_warnings = 3;
constexpr protozero::pbf_tag_type xspace_hostnames = 4;

constexpr std::string_view host_plane = "/host:CPU";
constexpr std::string_view environment_plane = "Task Environment";

/// What XLA's JSON calls the host.
constexpr std::string_view host_pid = "701";

constexpr std::size_t max_profiler_messages = 4;
constexpr std::size_t max_profiler_message_columns = 300;

/// XLA keeps these for its memory and input analyses, and leaves them out of its JSON.
bool is_internal_to_xla(std::string_view name) {
  constexpr std::string_view names[] = {"MemoryAllocation",
                                        "MemoryDeallocation",
                                        "PrefetchProduce",
                                        "PrefetchConsume",
                                        "ParallelInterleaveProduce",
                                        "ParallelInterleaveConsume",
                                        "ParallelInterleaveInitializeInput",
                                        "ParallelMapProduce",
                                        "ParallelMapConsume",
                                        "MapAndBatchProduce",
                                        "MapAndBatchConsume",
                                        "ParseExampleProduce",
                                        "ParseExampleConsume"};
  return std::ranges::find(names, name) != std::end(names);
}

std::optional<std::int64_t> number_of(const XStat& stat) {
  return stat.number ? stat.number : parse_decimal(stat.text);
}

std::string_view within_text_limit(std::string_view text) { return text.substr(0, max_text_bytes); }

void add_stat(const XStat& stat, JsonEvent& event) {
  JsonArguments& arguments = event.arguments;
  if (stat.name == "correlation_id") {
    arguments.correlation = static_cast<Correlation>(number_of(stat).value_or(0));
  } else if (stat.name == "cuda_graph_id") {
    arguments.in_graph = number_of(stat).value_or(0) != 0;
  } else if (stat.name == "step_name") {
    event.name = stat.number ? std::to_string(*stat.number) : within_text_limit(stat.text);
  } else if (const std::optional<OpKind> kind = kind_of_xla_details(stat.name)) {
    arguments.details = within_text_limit(stat.text);
    arguments.kind_of_details = kind;
  }
}

GpuDescription describe_gpu_plane(const XPlane& plane) {
  GpuDescription gpu;
  std::optional<std::int64_t> major;
  std::optional<std::int64_t> minor;
  for (const XStat& stat : plane.stats()) {
    if (stat.name == "gpu_device_name") gpu.model = valid_utf8(within_text_limit(stat.text));
    if (stat.name == "memory_size") set_count(gpu.memory_total_bytes, stat.number);
    if (stat.name == "core_count") set_count(gpu.sm_count, stat.number);
    if (stat.name == "compute_cap_major") major = stat.number;
    if (stat.name == "compute_cap_minor") minor = stat.number;
  }
  gpu.compute_capability = compute_capability(major, minor);
  return gpu;
}

InputError cut_xspace() {
  return InputError{
      "it is an XLA profile that is cut short, and its events' names come last. Copy it again, or "
      "open a trace.json.gz that lies beside it."};
}

class XSpaceReader {
 public:
  explicit XSpaceReader(const std::function<void(const JsonEvent&)>& take) : take_{take} {}

  JsonHeader read(std::string_view content) {
    protozero::pbf_reader space{content.data(), content.size()};
    while (const std::optional<Field> field = next_field(space)) {
      const auto [tag, bytes] = *field;
      if (tag == xspace_planes) add_plane(bytes);
      if (tag == xspace_errors || tag == xspace_warnings) add_message(bytes);
      if (tag == xspace_hostnames) header_.hostname = valid_utf8(within_text_limit(bytes));
    }
    // A message that ends between two fields is valid. The host's plane follows the GPUs'.
    if (!has_host_ && header_.hostname.empty()) throw cut_xspace();
    return std::move(header_);
  }

 private:
  using Field = std::pair<protozero::pbf_tag_type, std::string_view>;

  /// Only here does a missing end mean a cut file: further in, the lengths disagree.
  static std::optional<Field> next_field(protozero::pbf_reader& space) try {
    for (; space.next(); space.skip()) {
      if (space.wire_type() != protozero::pbf_wire_type::length_delimited) continue;
      const protozero::pbf_tag_type tag = space.tag();
      const protozero::data_view bytes = space.get_view();
      return Field{tag, {bytes.data(), bytes.size()}};
    }
    return std::nullopt;
  } catch (const protozero::end_of_buffer_exception&) {
    throw cut_xspace();
  }

  void add_plane(std::string_view bytes) {
    const std::string_view name = XPlane::name_in(bytes);
    if (name == host_plane) {
      has_host_ = true;
      add_events(XPlane{bytes}, name, host_pid);
    } else if (name.starts_with(xla_gpu_prefix)) {
      add_gpu(XPlane{bytes}, name);
    } else if (name == environment_plane) {
      for (const XStat& stat : XPlane{bytes}.stats()) {
        if (stat.name == "profile_start_time") header_.base_time = stat.number;
      }
    }
  }

  void add_gpu(const XPlane& plane, std::string_view name) {
    if (plane.lines().empty()) return;
    const std::optional<std::int64_t> device = number_after(xla_gpu_prefix, name);
    if (device && !header_.devices.emplace(*device, describe_gpu_plane(plane)).second) {
      throw InputError{
          fmt::format("it is an XLA profile with GPU {} twice, as if files were joined. Name the "
                      "files themselves.",
                      *device)};
    }
    add_events(plane, name, within_text_limit(name));
  }

  void add_events(const XPlane& plane, std::string_view name, std::string_view pid) {
    JsonEvent event{.pid = std::string{pid}};
    const auto add_name = [&](const char* kind, std::string_view text) {
      take_({'M', "", kind, event.pid, event.tid, {}, {}, {std::string{within_text_limit(text)}}});
    };
    add_name("process_name", name);
    event.phase = 'X';
    for (const XLine& line : plane.lines()) {
      event.tid = std::to_string(static_cast<std::uint32_t>(line.id));
      add_name("thread_name", line.name);
      plane.read_events(line, [&](const XEvent& read) {
        if (is_internal_to_xla(read.name)) return;
        event.name = within_text_limit(read.name);
        event.start = read.start;
        event.duration = read.duration;
        event.arguments = {};
        for (const XStat& stat : read.stats) add_stat(stat, event);
        take_(event);
      });
    }
  }

  void add_message(std::string_view text) {
    header_.lacks_gpu_events |= contains(text, "GPU events dropped");
    if (header_.messages.size() == max_profiler_messages) return;
    header_.messages.push_back(
        shorten(printable(within_text_limit(text)), max_profiler_message_columns));
  }

  const std::function<void(const JsonEvent&)>& take_;
  JsonHeader header_{.may_stop_at_event_limit = false};
  bool has_host_ = false;
};

}  // namespace

bool is_xspace(std::string_view head) try {
  // protozero's reader refuses a field that the head does not hold whole.
  constexpr char planes_key = '\x0A';
  while (head.starts_with(planes_key)) {
    const char* plane = head.data() + 1;
    const std::uint64_t size = protozero::decode_varint(&plane, head.data() + head.size());
    head.remove_prefix(static_cast<std::size_t>(plane - head.data()));
    const std::string_view name = XPlane::name_in(head.substr(0, size));
    if (name.starts_with("/host:") || name.starts_with("/device:") || name == environment_plane) {
      return true;
    }
    head.remove_prefix(std::min<std::uint64_t>(size, head.size()));
  }
  return false;
} catch (const protozero::exception&) {
  return false;
}

JsonHeader read_xspace_events(Input& input, const std::function<void(const JsonEvent&)>& take) {
  std::string content;
  for (std::string_view block = input.next(); !block.empty(); block = input.next()) {
    if (content.size() + block.size() > max_xspace_bytes) {
      throw InputError{fmt::format("it is an XLA profile of over {} GiB. Profile fewer steps.",
                                   max_xspace_bytes >> 30)};
    }
    content += block;
  }
  if (input.is_cut()) throw cut_xspace();
  try {
    return XSpaceReader{take}.read(content);
  } catch (const protozero::exception&) {
    throw InputError{"it is a damaged XLA profile. Copy it again, in binary mode."};
  }
}

}  // namespace gpuwhy::recording
