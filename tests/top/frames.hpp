#pragma once

#include "top/screen.hpp"

namespace gpuwhy::testing {

inline GpuSample busy_gpu(int index = 0) {
  return {.identity = {.index = index, .model = "NVIDIA H100", .uuid = std::to_string(index)},
          .time = SampleClock::time_point{},
          .utilization = 1.0,
          .memory = {.used_bytes = 20ULL << 30, .total_bytes = 80ULL << 30},
          .power_w = 300,
          .power_limit_w = 700,
          .throttle_reasons = 0,
          .activity = {.means = {.sm_active = 0.9, .tensor_active = 0.1, .dram_active = 0.1},
                       .engine_active = 1.0},
          .processes = std::vector<GpuProcess>{}};
}

inline GpuProcess process_of(std::int64_t pid, const std::string& name,
                             std::optional<std::uint64_t> bytes, const Workload& workload = {}) {
  return {.pid = pid,
          .memory_bytes = bytes,
          .owner = ProcessOwner::other,
          .name = name,
          .start_ticks = 1,
          .workload = workload};
}

inline top::Frame frame_of(int gpus, int processes_each) {
  top::Frame frame{
      .machine = {.host = HostSample{}, .devices = {.driver = {.status = DriverStatus::ok}}}};
  for (int index = 0; index < gpus; ++index) {
    GpuSample& gpu = frame.machine.devices.gpus.emplace_back(busy_gpu(index));
    for (int i = 0; i < processes_each; ++i) {
      gpu.processes->push_back(process_of(1000 * (index + 1) + i, "训练\x1b[2J train", 9000 - i));
    }
    frame.histories.try_emplace(index, frame.interval).first->second.add(gpu);
  }
  return frame;
}

inline std::string screen_of(const top::Frame& frame, top::View& view, top::Size size = {80, 24}) {
  return top::as_text(top::draw_screen(frame, view, size), {});
}

}  // namespace gpuwhy::testing
