#include "top/gpu_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "render/info/gpu_verdict.hpp"
#include "support/units.hpp"
#include "top/figures.hpp"
#include "top/table.hpp"

namespace gpuwhy::top {
namespace {

std::string rounded(std::optional<double> value, std::string_view unit = "") {
  return value ? fmt::format("{:.0f}{}", *value, unit) : "n/a";
}

Line memory_cell(const GpuMemory& memory) {
  const auto total = memory.shared_pool_bytes ? memory.shared_pool_bytes : memory.total_bytes;
  const bool nearly_full = total && memory.used_bytes > *total / 100 * 95;
  return figure(gibibytes_of(memory.used_bytes, total), nearly_full ? Ink::warning : Ink::plain);
}

Line power_cell(const GpuSample& gpu) {
  return figure(rounded(gpu.power_w) +
                (gpu.power_w && gpu.power_limit_w ? "/" + rounded(gpu.power_limit_w) : ""));
}

/// The gravest reason, and a + if there are more.
Line throttle_cell(std::optional<std::uint32_t> reasons) {
  if (!reasons) return figure("n/a");
  struct Reason {
    std::uint32_t bit;
    std::string_view name;
    Ink ink;
  };
  constexpr std::array<Reason, 9> by_gravity{{{throttle::thermal, "thermal", Ink::bad},
                                              {throttle::power_brake, "brake", Ink::bad},
                                              {throttle::hardware_slowdown, "hardware", Ink::bad},
                                              {throttle::power_cap, "power", Ink::plain},
                                              {throttle::clock_setting, "clocks", Ink::plain},
                                              {throttle::sync_boost, "sync", Ink::plain},
                                              {throttle::board_limit, "board", Ink::plain},
                                              {throttle::reliability, "reliab.", Ink::plain},
                                              {throttle::other, "other", Ink::plain}}};
  for (const Reason& reason : by_gravity) {
    if ((*reasons & reason.bit) == 0) continue;
    return Line{reason.name, reason.ink}.add(*reasons == reason.bit ? "" : "+", reason.ink);
  }
  return Line{"no", Ink::faint};
}

Line verdict_cell(const GpuSample& gpu, std::chrono::seconds held_for) {
  constexpr std::array inks{Ink::plain, Ink::good, Ink::warning, Ink::bad};
  const GpuVerdict verdict = verdict_on(gpu);
  const bool lasts = verdict.id == "held" && held_for >= std::chrono::seconds{5};
  return figure(lasts ? "held, idle for " + rough_time(held_for) : verdict.text,
                inks.at(static_cast<std::size_t>(verdict.rating)));
}

Lines gpu_cells(const std::string& label, std::string_view model, const GpuSample& gpu,
                std::chrono::seconds held_for = {}) {
  if (model.starts_with("NVIDIA ")) model.remove_prefix(7);
  const GpuActivity& means = gpu.activity.means;
  return {Line{label},
          Line{model},
          figure(format_percent(gpu.utilization)),
          figure(format_percent(means.sm_active)),
          figure(format_percent(means.tensor_active)),
          figure(format_percent(means.dram_active)),
          memory_cell(gpu.memory),
          power_cell(gpu),
          figure(rounded(gpu.temperature_c, "°C")),
          figure(rounded(gpu.sm_clock_mhz)),
          throttle_cell(gpu.throttle_reasons),
          verdict_cell(gpu, held_for)};
}

}  // namespace

std::string common_model(const GpuSnapshot& devices) {
  if (devices.gpus.empty()) return "";
  const std::string& model = devices.gpus.front().identity.model;
  const auto has_it = [&](const GpuSample& gpu) { return gpu.identity.model == model; };
  return std::all_of(devices.gpus.begin(), devices.gpus.end(), has_it) ? model : "";
}

Lines gpu_table(const Frame& frame, int width) {
  const GpuSnapshot& devices = frame.machine.devices;
  const bool models_differ = common_model(devices).empty();
  std::vector<Lines> rows;
  for (const GpuSample& gpu : devices.gpus) {
    const int index = gpu.identity.index;
    const auto history = frame.histories.find(index);
    rows.push_back(gpu_cells(
        std::to_string(index), models_differ ? gpu.identity.model : "", gpu,
        history == frame.histories.end() ? std::chrono::seconds{} : history->second.held_for()));
    for (const MigInstance* instance : gpu_instances_of(gpu)) {
      const std::string& model = instance->model;
      const std::size_t profile = model.find("MIG ");
      rows.push_back(gpu_cells(fmt::format("{}/{}", index, instance->gpu_instance),
                               model.substr(profile == std::string::npos ? 0 : profile),
                               as_gpu(gpu, *instance)));
    }
  }
  if (rows.empty()) return {};
  return lay_out_table({{"GPU", false, 0},
                        {"Model", false, 10, 0, 12},
                        {"Util", true, 1, 4},
                        {"SMs", true, 2, 5},
                        {"Tensor", true, 6},
                        {"DRAM", true, 7, 5},
                        {"Mem GiB", true, 4, 9},
                        {"Watts", true, 5, 7},
                        {"Temp", true, 8},
                        {"MHz", true, 11, 4},
                        {"Throttle", false, 9},
                        {"Verdict", false, 3, 22, 20}},
                       rows, width);
}

}  // namespace gpuwhy::top
