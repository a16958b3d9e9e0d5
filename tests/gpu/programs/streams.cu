// Streams that wait for each other. Usage: streams MODE COUNT.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

__device__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void produce() { spin(1'000'000); }
__global__ void consume() { spin(500'000); }
__global__ void tick() {}

__managed__ int counter[1 << 16];
__global__ void count() { ++counter[threadIdx.x]; }

struct Pair {
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t produced = nullptr;
  cudaEvent_t consumed = nullptr;

  Pair() {
    for (cudaStream_t* stream : {&first, &second}) {
      check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    }
    for (cudaEvent_t* event : {&produced, &consumed}) {
      check(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
    }
  }

  void hand_over() const {
    produce<<<132, 128, 0, first>>>();
    check(cudaEventRecord(produced, first));
    check(cudaStreamWaitEvent(second, produced));
    consume<<<132, 128, 0, second>>>();
    check(cudaEventRecord(consumed, second));
  }
};

template <class Call>
void print_cost(const char* name, int times, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < times; ++i) call();
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%s %.0f\n", name, took.count() / times);
  check(cudaDeviceSynchronize());
}

/// In nanoseconds a call.
void print_costs(const Pair& pair, int times) {
  constexpr size_t bytes = 4 << 20;
  void* host = nullptr;
  void* device = nullptr;
  check(cudaMallocHost(&host, bytes));
  check(cudaMalloc(&device, bytes));
  print_cost("upload", 200,
             [&] { cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, pair.first); });
  print_cost("warm-up", times, [&] { tick<<<1, 1, 0, pair.first>>>(); });
  print_cost("launch", times, [&] { tick<<<1, 1, 0, pair.first>>>(); });
  print_cost("record", times, [&] { cudaEventRecord(pair.produced, pair.first); });
  print_cost("wait", times, [&] { cudaStreamWaitEvent(pair.second, pair.produced); });
  print_cost("sync", times, [&] { cudaStreamSynchronize(pair.second); });
}

int main(int, char** argv) {
  const std::string_view mode = argv[1];
  const int times = std::atoi(argv[2]);
  const Pair pair;
  if (mode == "two") {
    for (int i = 0; i < times; ++i) {
      pair.hand_over();
      check(cudaEventSynchronize(pair.consumed));
    }
  } else if (mode == "defaults") {
    for (cudaStream_t stream : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
      tick<<<1, 1, 0, stream>>>();
      check(cudaEventRecord(pair.produced, stream));
      while (cudaEventQuery(pair.produced) == cudaErrorNotReady) {
      }
      check(cudaStreamSynchronize(stream));
    }
  } else if (mode == "capture") {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamBeginCapture(pair.first, cudaStreamCaptureModeGlobal));
    pair.hand_over();
    check(cudaStreamWaitEvent(pair.first, pair.consumed));
    check(cudaStreamEndCapture(pair.first, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < times; ++i) check(cudaGraphLaunch(executable, pair.first));
  } else if (mode == "variable") {
    for (int i = 0; i < times; ++i) {
      count<<<1, 32>>>();
      check(cudaDeviceSynchronize());
      ++counter[0];
    }
  } else {
    print_costs(pair, times);
  }
  check(cudaDeviceSynchronize());
}
