// Sets L2 policies and makes views through the runtime alone, as an unmodified program would, and
// prints each result. The argument is sound, refused, oversized or overflow.

#include <cuda_runtime.h>

#include <cstdio>
#include <string_view>

namespace {

constexpr std::size_t mib = 1 << 20;

__global__ void touch(float* table) {
  for (const long long start = clock64(); clock64() - start < 1'000'000;) {
  }
  table[threadIdx.x] += 1;
}

void print(const char* what, cudaError_t result) {
  std::printf("%s: %d, then %d\n", what, result, cudaGetLastError());
}

cudaLaunchAttribute window_on(float* table, std::size_t bytes, float ratio) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeAccessPolicyWindow};
  attribute.val.accessPolicyWindow = {table, bytes, ratio, cudaAccessPropertyPersisting,
                                      cudaAccessPropertyStreaming};
  return attribute;
}

}  // namespace

__attribute__((noinline)) void set_window(cudaStream_t stream, cudaLaunchAttribute window) {
  print("stream", cudaStreamSetAttribute(stream, window.id, &window.val));
}

__attribute__((noinline)) void make_view(std::size_t width) {
  const cudaChannelFormatDesc block = cudaCreateChannelDesc<uint2>();
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &block, {16, 8, 2}, 3, cudaArrayLayered);
  const cudaResourceViewDesc view{
      cudaResViewFormatUnsignedBlockCompressed1, width, 32, 2, 0, 2, 0, 1};
  cudaTextureDesc sampler{};
  sampler.normalizedCoords = 1;
  cudaTextureObject_t texture = 0;
  print("view", cudaCreateTextureObject(&texture, &resource, &sampler, &view));
}

void set_windows_in_a_graph(cudaStream_t stream, float* table) {
  cudaLaunchAttribute window = window_on(table, 4 * mib, 1);
  const cudaLaunchConfig_t config{1, 32, 0, stream, &window, 1};
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  print("captured launch", cudaLaunchKernelEx(&config, touch, table));
  print("capture", cudaStreamEndCapture(stream, &graph));
  print("launch", cudaLaunchKernelEx(&config, touch, table));
  cudaGraphNode_t node = nullptr;
  std::size_t count = 1;
  cudaGraphGetNodes(graph, &node, &count);
  print("node", cudaGraphKernelNodeSetAttribute(node, window.id, &window.val));
}

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "sound";
  float* table = nullptr;
  cudaStream_t stream = nullptr;
  cudaDeviceProp device{};
  cudaGetDeviceProperties(&device, 0);
  cudaMalloc(&table, 64 * mib);
  cudaMemset(table, 0, 64 * mib);
  cudaStreamCreate(&stream);
  const auto set_aside = [](std::size_t bytes) {
    print("set-aside", cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, bytes));
  };
  if (mode == "sound") {
    set_windows_in_a_graph(stream, table);
    set_aside(16 * mib);
    set_window(stream, window_on(table, 32 * mib, 0.5));
    make_view(64);
  } else if (mode == "refused") {
    set_window(stream, window_on(table, 8 * mib, 1.5));
    make_view(16);
  } else if (mode == "oversized") {
    set_aside(device.persistingL2CacheMaxSize);
    set_window(stream, window_on(table, 2 * mib, 1));
  } else {
    set_window(stream, window_on(table, 64 * mib, 1));
  }
  for (int i = 0; i < 400; ++i) touch<<<1, 32, 0, stream>>>(table);
  float first = 0;
  print("copy", cudaMemcpy(&first, table, sizeof first, cudaMemcpyDeviceToHost));
  std::printf("%g\n", first);
}
