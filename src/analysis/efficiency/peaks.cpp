#include "analysis/efficiency/peaks.hpp"

#include <algorithm>
#include <ranges>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

struct DataSheet {
  std::string_view words;  ///< All of them are in the model's name.
  int sm_count;
  double tensor_tflops;
  double float32_tflops;
  double terabytes_per_s;
};

/// The first that fits holds.
constexpr DataSheet data_sheets[] = {
    {"V100 PCIE", 80, 112, 14, 0.9},
    {"V100", 80, 125, 15.7, 0.9},
    {"T4", 40, 65, 8.1, 0.32},
    {"A100 80GB PCIe", 108, 312, 19.5, 1.935},
    {"A100 80GB", 108, 312, 19.5, 2.039},
    {"A100", 108, 312, 19.5, 1.555},
    {"A30", 56, 165, 10.3, 0.933},
    {"A40", 84, 149.7, 37.4, 0.696},
    {"A10", 72, 125, 31.2, 0.6},
    {"L4", 58, 121, 30.3, 0.3},
    {"L40", 142, 181, 90.5, 0.864},
    {"L40S", 142, 362, 91.6, 0.864},
    {"H100 PCIe", 114, 756, 51, 2},
    {"H100 NVL", 132, 835, 60, 3.9},
    {"H100 HBM3", 132, 989, 67, 3.35},
    {"H200 NVL", 132, 835, 60, 4.8},
    {"H200", 132, 989, 67, 4.8},
    {"B200", 148, 2250, 75, 8},
    {"RTX 3090", 82, 71, 35.6, 0.936},
    {"RTX 4090", 128, 165.2, 82.6, 1.008},
};

}  // namespace

std::optional<double> Peaks::flops(int element_bytes, bool uses_tensor_cores) const {
  if (element_bytes > 4) return std::nullopt;
  return element_bytes == 4 && !uses_tensor_cores ? float32_flops
                                                  : 2 * tensor_flops / element_bytes;
}

std::optional<Peaks> peaks_of(const GpuDescription& gpu) {
  std::string name = " " + gpu.model + " ";
  std::ranges::replace(name, '-', ' ');
  const auto is_named = [&](auto word) {
    return contains(name, " " + std::string{word.begin(), word.end()} + " ");
  };
  for (const DataSheet& sheet : data_sheets) {
    if (!std::ranges::all_of(std::views::split(sheet.words, ' '), is_named)) continue;
    // A MIG instance, a laptop's chip or a "Ti" shares its name with a card of other SMs.
    if (gpu.sm_count.value_or(sheet.sm_count) != sheet.sm_count || contains(name, " MIG ")) break;
    return Peaks{sheet.tensor_tflops * 1e12, sheet.float32_tflops * 1e12,
                 sheet.terabytes_per_s * 1e12};
  }
  return std::nullopt;
}

std::optional<double> tensor_share_of_peak(const GpuReport& gpu) {
  // Of an SM in 16 bits, for the chips that count their activity: Hopper and Blackwell.
  const int capability = gpu.gpu.compute_capability.value_or(0);
  const double flops_per_cycle = capability == 90 ? 4096 : capability == 100 ? 8192 : 0;
  const std::optional<Peaks> peaks = peaks_of(gpu.gpu);
  const GpuCounters& read = gpu.counters;
  if (!peaks || flops_per_cycle == 0 || !gpu.gpu.sm_count || !read.activity.tensor_active ||
      !(read.sm_clock_mhz > 0)) {
    return std::nullopt;
  }
  return std::clamp(*read.activity.tensor_active * *read.sm_clock_mhz * 1e6 * *gpu.gpu.sm_count *
                        flops_per_cycle / peaks->tensor_flops,
                    0.0, 1.0);
}

}  // namespace gpuwhy
