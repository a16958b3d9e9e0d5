// Filters a signal in managed memory. The host writes and reads it in every step, so its pages
// cross the bus both ways, one fault at a time.
#include <nvtx3/nvToolsExt.h>

#include "step_timer.hpp"

constexpr int samples = 8 << 20;
constexpr size_t signal_bytes = sizeof(float) * samples;
constexpr int samples_per_page = 1024;

__global__ void soften(float* signal) {
  float& sample = signal[blockIdx.x * blockDim.x + threadIdx.x];
  sample = tanhf(sample + 0.5f);
}

void prefetch(const float* signal, cudaMemLocationType place) {
#if CUDART_VERSION >= 13000
  check(cudaMemPrefetchAsync(signal, signal_bytes, cudaMemLocation{place, 0}, 0));
#else
  check(cudaMemPrefetchAsync_v2(signal, signal_bytes, cudaMemLocation{place, 0}, 0));
#endif
}

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  float* signal = nullptr;
  check(cudaMallocManaged(&signal, signal_bytes));
  std::fill(signal, signal + samples, 0.0f);

  for (StepTimer timer{arguments}; timer.running();) {
    nvtxRangePushA("add pulses");
    for (int i = 0; i < samples; i += samples_per_page) signal[i] += 1.0f;
    nvtxRangePop();

    nvtxRangePushA("soften");
    if (arguments.fixed) prefetch(signal, cudaMemLocationTypeDevice);
    soften<<<samples / 256, 256>>>(signal);  // fault: soften
    if (arguments.fixed) prefetch(signal, cudaMemLocationTypeHost);
    check(cudaDeviceSynchronize());
    nvtxRangePop();
  }
  std::printf("first sample: %.3f\n", signal[0]);
}
