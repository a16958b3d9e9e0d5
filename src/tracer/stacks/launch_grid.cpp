#include "tracer/stacks/launch_grid.hpp"

#include <type_traits>

namespace gpuwhy {
namespace {

std::uint64_t grid_number(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
  return x << 32 | y << 16 | z;
}

template <class Launch>
std::uint64_t read_grid(const void* parameters) {
  if (parameters == nullptr) return 0;
  const auto& given = *static_cast<const Launch*>(parameters);
  if constexpr (requires { given.config; }) {
    return read_grid<std::remove_cvref_t<decltype(*given.config)>>(given.config);
  } else if constexpr (requires { given.gridDim; }) {
    return grid_number(given.gridDim.x, given.gridDim.y, given.gridDim.z);
  } else {
    return grid_number(given.gridDimX, given.gridDimY, given.gridDimZ);
  }
}

}  // namespace

// clang-format off
#define GPUWHY_GRID(api, name) \
  if (domain == CUPTI_CB_DOMAIN_##api##_API && id == CUPTI_##api##_TRACE_CBID_##name) \
    return read_grid<name##_params>
// clang-format on

GridReader grid_reader(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  GPUWHY_GRID(RUNTIME, cudaLaunchKernel_v7000);
  GPUWHY_GRID(RUNTIME, cudaLaunchKernel_ptsz_v7000);
  GPUWHY_GRID(RUNTIME, cudaLaunchKernelExC_v11060);
  GPUWHY_GRID(RUNTIME, cudaLaunchKernelExC_ptsz_v11060);
  GPUWHY_GRID(DRIVER, cuLaunchKernel);
  GPUWHY_GRID(DRIVER, cuLaunchKernel_ptsz);
  GPUWHY_GRID(DRIVER, cuLaunchKernelEx);
  GPUWHY_GRID(DRIVER, cuLaunchKernelEx_ptsz);
  return nullptr;
}

#undef GPUWHY_GRID

}  // namespace gpuwhy
