#include "recording/import/unread_tracks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>

#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

/// As in "GPU2", "/device:GPU:0", "gpu/0" and "[1] CUDA HW", but not in "train_gpu.py".
bool process_is_gpu(std::string_view name) {
  const std::string text = " " + lower_case(name);
  return std::ranges::any_of(
      std::array{" gpu", "/gpu", ":gpu", "[gpu", "(gpu", " cuda", " device "},
      [&text](const char* word) { return contains(text, word); });
}

bool thread_is_stream(std::string_view name) {
  const std::string text = lower_case(name);
  return std::ranges::any_of(std::array{"stream ", "stream#", "stream:", "gpu ", "cuda stream"},
                             [&text](const char* word) { return text.starts_with(word); });
}

}  // namespace

void UnreadTracks::add(const JsonEvent& event, JsonTrack track) {
  if (!builder_.tables().rows<GpuOp>().empty()) return;
  const auto [entry, is_new] = tracks_.try_emplace(track);
  if (is_new) builder_.count_event();
  entry->second |= contains(event.category, "kernel") || contains(event.category, "gpu") ||
                   event.category == "cuda" || event.arguments.has_gpu_provider ||
                   event.arguments.kind_of_details.has_value();
  has_tensorflow_ops_ |= event.category == "op";
  has_onnx_nodes_ |= event.arguments.has_gpu_provider;
}

void UnreadTracks::refuse_gpu_work(const JsonTracks& tracks) const {
  if (!builder_.tables().rows<GpuOp>().empty()) return;
  for (const auto& [track, ran_on_gpu] : tracks_) {
    const std::string process = tracks.process_title(track.pid);
    const std::string thread = tracks.thread_title(track);
    if (has_tensorflow_ops_ && tracks.process_name(track.pid).empty()) {
      throw InputError{
          "it is a TensorFlow 1 timeline without its process_name events, which say what ran on a "
          "GPU. Export it again."};
    }
    if (!ran_on_gpu && !process_is_gpu(process) && !thread_is_stream(thread)) continue;
    if (has_tensorflow_ops_ && contains(process, "/job:")) {
      throw InputError{
          "it is a TensorFlow 1 timeline with operators on a GPU, but without their kernels' "
          "times. Trace with FULL_TRACE and with CUPTI on LD_LIBRARY_PATH, or use `gpuwhy run`."};
    }
    const char* format = "a Chrome trace in a layout that gpuwhy does not know";
    if (has_onnx_nodes_) format = "a profile of ONNX Runtime";
    if (contains(process, "CUDA functions")) format = "a trace of PyTorch's old autograd profiler";
    throw InputError{fmt::format(
        "it is {}. Its track '{}' shows GPU work, but no kernels that can be read. Profile with "
        "torch.profiler, jax.profiler, Nsight Systems or `gpuwhy run`.",
        format, shorten(printable(fmt::format("{} / {}", process, thread)), 80))};
  }
}

}  // namespace gpuwhy::recording
