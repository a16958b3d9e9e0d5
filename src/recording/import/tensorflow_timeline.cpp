#include "recording/import/tensorflow_timeline.hpp"

#include "recording/import/event_names.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

/// From "/device:GPU:0/stream:14 Compute" or "/gpu:0/context#0/stream#2:MemcpyHtoD Compute".
struct TimelineTrack {
  explicit TimelineTrack(std::string_view title) : name{lower_case(title)} {}

  std::string name;
  std::optional<std::int64_t> device = number_after("gpu:", name);
  std::optional<std::int64_t> stream =
      number_after(contains(name, "/stream#") ? "/stream#" : "/stream:", name);
  bool is_all_kernels = contains(name, "/stream:all");
  bool is_all_copies = contains(name, "/memcpy");
  /// Tasks of one job each have their own GPU 0.
  std::string gpu = name.substr(0, name.find('/', std::min(name.find("gpu:"), name.size())));
};

}  // namespace

void TensorFlowTimeline::add(const JsonEvent& event, JsonTrack track, Nanos end) {
  builder_.count_event();
  ops_by_pid_[track.pid].push_back(
      {.start = *event.start, .end = end, .name = builder_.name(event.name)});
}

void TensorFlowTimeline::finish(const JsonTracks& tracks, GpuTracks& gpus) {
  std::set<std::string> gpus_with_streams;
  for (const auto& entry : ops_by_pid_) {
    const TimelineTrack track{tracks.process_name(entry.first)};
    if (track.stream) gpus_with_streams.insert(track.gpu);
  }
  std::map<std::string, std::int64_t> first_pids;
  for (const auto& [pid, ops] : ops_by_pid_) {
    const std::string_view title = tracks.process_name(pid);
    const TimelineTrack track{title};
    const bool stands_for_streams =
        (track.is_all_kernels || track.is_all_copies) && !gpus_with_streams.contains(track.gpu);
    // A device's own track shows when the host launched each operator.
    if (!track.device || !(track.stream || stands_for_streams)) continue;
    if (!track.stream) builder_.lack_streams();
    const std::int64_t gpu_pid = first_pids.try_emplace(track.gpu, pid).first->second;
    const std::string_view last_part = title.substr(title.rfind(':') + 1);
    for (GpuOp op : ops) {
      op.stream = stream_number(track.stream).value_or(0);
      if (!set_transfer_named(builder_.text_of(op.name), op) &&
          !set_transfer_named(last_part, op) && track.is_all_copies) {
        op.kind = OpKind::copy;
        op.name = 0;
      }
      gpus.add(op, gpu_pid, track.device);
    }
  }
  ops_by_pid_.clear();
}

}  // namespace gpuwhy::recording
