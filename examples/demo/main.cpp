// Simulates four million populations. Its fault: after each step the GPU waits while the host
// sorts a sample of them to find the median. `--check` only tells whether a GPU can be used.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <span>
#include <string_view>

#include "kernels.hpp"
#include "vendor/shared_library.hpp"

namespace demo {
namespace {

using gpuwhy::Required;

constexpr unsigned populations = 1U << 22;
constexpr unsigned sample_size = 1U << 17;
constexpr unsigned block_size = 256;
constexpr std::chrono::seconds duration{2};

struct Driver {
  gpuwhy::SharedLibrary library{"libcuda.so.1"};
  Required<decltype(cuInit)> init{library, "cuInit"};
  Required<decltype(cuGetErrorString)> error_text{library, "cuGetErrorString"};
  Required<decltype(cuDeviceGet)> device{library, "cuDeviceGet"};
  Required<decltype(cuDevicePrimaryCtxRetain)> context{library, "cuDevicePrimaryCtxRetain"};
  Required<decltype(cuCtxSetCurrent)> use_context{library, "cuCtxSetCurrent"};
  Required<decltype(cuModuleLoadData)> load_module{library, "cuModuleLoadData"};
  Required<decltype(cuModuleGetFunction)> function{library, "cuModuleGetFunction"};
  Required<decltype(cuMemAlloc_v2)> allocate{library, "cuMemAlloc_v2"};
  Required<decltype(cuMemAllocHost_v2)> allocate_pinned{library, "cuMemAllocHost_v2"};
  Required<decltype(cuMemcpyDtoH_v2)> download{library, "cuMemcpyDtoH_v2"};
  Required<decltype(cuLaunchKernel)> launch{library, "cuLaunchKernel"};

  void check(CUresult status) const {
    if (status == CUDA_SUCCESS) return;
    const char* text = nullptr;
    error_text(status, &text);
    throw gpuwhy::DriverError{text != nullptr ? text : "an unknown CUDA error"};
  }
};

class Simulation {
 public:
  Simulation(const Driver& cuda, CUdevice device) : cuda_{cuda} {
    CUcontext context = nullptr;
    cuda.check(cuda.context(&context, device));
    cuda.check(cuda.use_context(context));
    CUmodule code = nullptr;
    cuda.check(cuda.load_module(&code, kernels));
    CUfunction seed = nullptr;
    cuda.check(cuda.function(&seed, code, "seed_populations"));
    cuda.check(cuda.function(&grow_, code, "grow_populations"));
    cuda.check(cuda.allocate(&sizes_, populations * sizeof(float)));
    void* pinned = nullptr;
    cuda.check(cuda.allocate_pinned(&pinned, sample_size * sizeof(float)));
    sample_ = {static_cast<float*>(pinned), sample_size};
    launch(seed, 0);
  }

  void step() {
    nvtxRangePushA("simulate");
    launch(grow_, 8000);
    cuda_.check(cuda_.download(sample_.data(), sizes_, sample_.size_bytes()));
    nvtxRangePop();
  }

  float median() {
    nvtxRangePushA("sort for the median");
    std::sort(sample_.begin(), sample_.end());
    nvtxRangePop();
    return sample_[sample_size / 2];
  }

 private:
  void launch(CUfunction kernel, int generations) {
    std::array<void*, 2> arguments{&sizes_, &generations};
    cuda_.check(cuda_.launch(kernel, populations / block_size, 1, 1, block_size, 1, 1, 0, nullptr,
                             arguments.data(), nullptr));
  }

  const Driver& cuda_;
  CUfunction grow_ = nullptr;
  CUdeviceptr sizes_ = 0;
  std::span<float> sample_;
};

void simulate(const Driver& cuda, CUdevice device) {
  Simulation simulation{cuda, device};
  const auto end = std::chrono::steady_clock::now() + duration;
  int steps = 0;
  float median = 0;
  for (; std::chrono::steady_clock::now() < end; ++steps) {
    simulation.step();
    median = simulation.median();
  }
  std::printf("%d steps; the median population is %.3f\n", steps, median);
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) try {
  const demo::Driver cuda;
  cuda.check(cuda.init(0));
  CUdevice device = 0;
  cuda.check(cuda.device(&device, 0));
  if (argc < 2 || std::string_view{argv[1]} != "--check") demo::simulate(cuda, device);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
