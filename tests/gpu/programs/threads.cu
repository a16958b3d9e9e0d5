// Threads that use CUDA and pause, so that CUPTI is often detached while others arrive.
// Arguments: threads, seconds, and any third to have one capture graphs. Exits 1 on a wrong result.

#include <cuda_runtime.h>

#include <chrono>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

__global__ void increment(long* count) { ++*count; }

void check(cudaError_t error) {
  if (error != cudaSuccess) std::_Exit(1);
}

cudaGraphExec_t graph_of_increments(int nodes, long* count, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (int i = 0; i < nodes; ++i) increment<<<1, 1, 0, stream>>>(count);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph, 0));
  check(cudaGraphDestroy(graph));
  return ready;
}

void count_up(unsigned seed, unsigned longest_pause_us, bool uses_graphs, Clock::time_point end) {
  std::minstd_rand random{seed};
  long* count = nullptr;
  long* seen = nullptr;
  check(cudaMalloc(&count, sizeof *count));
  check(cudaMallocHost(&seen, sizeof *seen));
  check(cudaMemset(count, 0, sizeof *count));
  check(cudaStreamSynchronize(nullptr));
  for (long expected = 3; Clock::now() < end; expected += 3) {
    // No hook keeps a thread out of the calls that make and destroy these.
    cudaStream_t stream = nullptr;
    cudaEvent_t done = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaEventCreate(&done));
    const cudaGraphExec_t graph = uses_graphs ? graph_of_increments(3, count, stream) : nullptr;
    if (graph != nullptr) check(cudaGraphLaunch(graph, stream));
    for (int i = 0; i < 3 && graph == nullptr; ++i) increment<<<1, 1, 0, stream>>>(count);
    check(cudaEventRecord(done, stream));
    check(cudaMemcpyAsync(seen, count, sizeof *count, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    if (*seen != expected) std::_Exit(1);
    std::this_thread::sleep_for(std::chrono::microseconds{random() % longest_pause_us});
    check(cudaEventQuery(done));
    if (graph != nullptr) check(cudaGraphExecDestroy(graph));
    check(cudaEventDestroy(done));
    check(cudaStreamDestroy(stream));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const unsigned count = std::stoul(argv[1]);
  check(cudaFree(nullptr));
  const Clock::time_point end = Clock::now() + std::chrono::seconds{std::stoi(argv[2])};
  std::vector<std::thread> threads;
  for (unsigned i = 0; i < count; ++i)
    threads.emplace_back(count_up, i + 1, 3000 * count, argc > 3 && i == 0, end);
  for (std::thread& thread : threads) thread.join();
}
