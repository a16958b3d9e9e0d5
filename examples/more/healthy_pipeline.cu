// Filters a radio signal on three streams, so that its copies and waits hide behind the kernels.
#include <array>

#include "../step_timer.hpp"

constexpr int samples = 1 << 23;
constexpr int taps = 2048;
constexpr int threads = 256;
constexpr size_t input_bytes = sizeof(float) * (samples + taps);
constexpr size_t output_bytes = sizeof(float) * samples;

__global__ void triangle_filter(const float* input, float* output) {
  __shared__ float window[threads + taps];
  const int first = blockIdx.x * threads;
  for (int i = threadIdx.x; i < threads + taps; i += threads) window[i] = input[first + i];
  __syncthreads();
  float sum = 0;
  float weight = -taps / 2;
  for (int tap = 0; tap < taps; ++tap, ++weight) {
    sum += (taps / 2 - fabsf(weight)) * window[threadIdx.x + tap];
  }
  output[first + threadIdx.x] = sum / (taps * taps / 4);
}

class Lane {
 public:
  Lane() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaMallocHost(&received_, input_bytes));
    check(cudaMallocHost(&filtered_, output_bytes));
    check(cudaMalloc(&input_, input_bytes));
    check(cudaMalloc(&output_, output_bytes));
    std::fill_n(received_, samples + taps, 1.0f);
    filtered_[0] = 0;
  }

  void submit() {
    check(cudaMemcpyAsync(input_, received_, input_bytes, cudaMemcpyHostToDevice, stream_));
    triangle_filter<<<samples / threads, threads, 0, stream_>>>(input_, output_);
    check(cudaMemcpyAsync(filtered_, output_, output_bytes, cudaMemcpyDeviceToHost, stream_));
  }

  float wait_for_level() {
    check(cudaStreamSynchronize(stream_));
    return filtered_[0];
  }

 private:
  cudaStream_t stream_ = nullptr;
  float* received_ = nullptr;
  float* filtered_ = nullptr;
  float* input_ = nullptr;
  float* output_ = nullptr;
};

int main(int argc, char** argv) {
  const Arguments arguments = parse_arguments(argc, argv);
  std::array<Lane, 3> lanes;
  size_t chunk = 0;
  float peak = 0;
  for (StepTimer timer{arguments}; timer.running(); ++chunk) {
    Lane& lane = lanes[chunk % lanes.size()];
    peak = std::max(peak, lane.wait_for_level());
    lane.submit();
  }
  std::printf("peak level: %.2f\n", peak);
}
