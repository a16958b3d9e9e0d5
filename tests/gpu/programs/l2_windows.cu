// Uses the L2 library on the card, and prints what it saw as lines of NAME, a tab and a value.

#include <cuda.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <sstream>
#include <vector>

#include "l2_probe.hpp"

using namespace gpuwhy;

__device__ unsigned global_table[1024];

void check(CUresult result) { check(static_cast<cudaError_t>(result)); }

template <class Observe>
void show(const std::string& name, const Observe& observe) {
  std::ostringstream value;
  try {
    value << std::boolalpha << observe();
  } catch (const Error& error) {
    value << error.what();
    cudaGetLastError();
  }
  std::cout << name << '\t' << value.str() << std::endl;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

cudaGraph_t capture(cudaStream_t stream, const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, graph));
  return ready;
}

void launch(cudaGraph_t graph, cudaStream_t stream = new_stream()) {
  check(cudaGraphLaunch(instantiate(graph), stream));
}

void touch_with(const Probe& probe, cudaStream_t stream, const AccessPolicyWindow& window) {
  auto attribute = launch_attribute<cudaLaunchAttribute>(stream, window);
  const cudaLaunchConfig_t config{probe.hot.blocks(), Zeros::block, 0, stream, &attribute, 1};
  check(cudaLaunchKernelEx(&config, read_all, probe.hot.words, probe.result.words));
}

/// Shows the latency of the hot buffer after `use` has read it on a new stream, and a flood.
void after_flood(const Probe& probe, const char* name,
                 const std::function<void(cudaStream_t)>& use) {
  show(std::string{"cycles "} + name, [&] {
    check(cudaCtxResetPersistingL2Cache());
    probe.evict(4);
    use(new_stream());
    probe.evict();
    return probe.cycles();
  });
}

void show_streams_and_launches(const Probe& probe) {
  const AccessPolicyWindow hot = probe.hot.window();
  after_flood(probe, "no window", [&](auto stream) { probe.touch(stream); });
  show("cycles cached", [&] { return probe.cycles(); });
  after_flood(probe, "without gpuwhy", [&](auto stream) {
    cudaStreamAttrValue value{};
    value.accessPolicyWindow = {probe.hot.words, probe.hot.bytes, 1, cudaAccessPropertyPersisting,
                                cudaAccessPropertyStreaming};
    check(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
    probe.touch(stream);
  });
  after_flood(probe, "stream", [&](auto stream) {
    set_stream_window(stream, hot);
    probe.touch(stream);
    set_stream_window(stream, {});
  });
  after_flood(probe, "cleared stream", [&](auto stream) {
    set_stream_window(stream, hot);
    set_stream_window(stream, {});
    probe.touch(stream);
  });
  after_flood(probe, "runtime launch", [&](auto stream) { touch_with(probe, stream, hot); });
  after_flood(probe, "driver launch", [&](auto stream) {
    auto attribute = launch_attribute<CUlaunchAttribute>(stream, hot);
    const CUlaunchConfig config{probe.hot.blocks(), 1, 1, Zeros::block, 1, 1, 0, stream,
                                &attribute,         1};
    cudaFunction_t function = nullptr;
    check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(read_all)));
    const void* arguments[]{&probe.hot.words, &probe.result.words};
    check(cuLaunchKernelEx(&config, function, const_cast<void**>(arguments), nullptr));
  });
  after_flood(probe, "next launch", [&](auto stream) {
    touch_with(probe, stream, hot);
    check(cudaStreamSynchronize(stream));
    check(cudaCtxResetPersistingL2Cache());
    probe.touch(stream);
  });
  for (const bool empty : {false, true}) {
    after_flood(probe, empty ? "stream under empty launch window" : "stream under launch window",
                [&](auto stream) {
                  set_stream_window(stream, hot);
                  touch_with(probe, stream, empty ? AccessPolicyWindow{} : probe.other.window());
                });
  }
  after_flood(probe, "launch over stream window", [&](auto stream) {
    set_stream_window(stream, probe.other.window());
    touch_with(probe, stream, hot);
  });
}

void show_graphs(const Probe& probe) {
  const AccessPolicyWindow hot = probe.hot.window();
  const auto touching = [&](cudaStream_t stream) {
    return capture(stream, [&] { probe.touch(stream); });
  };
  after_flood(probe, "graph", [&](auto stream) {
    cudaGraph_t graph = touching(stream);
    set_graph_window(graph, hot);
    launch(graph);
  });
  after_flood(probe, "node", [&](auto stream) {
    cudaGraph_t graph = touching(stream);
    cudaGraphNode_t node = nullptr;
    std::size_t count = 1;
    check(cudaGraphGetNodes(graph, &node, &count));
    set_node_window(node, hot);
    launch(graph);
  });
  after_flood(probe, "child graph", [&](auto stream) {
    cudaGraph_t parent = capture(stream, [&] { cudaMemsetAsync(probe.other.words, 0, 4, stream); });
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, touching(stream)));
    show("kernel nodes", [&] { return set_graph_window(parent, hot); });
    launch(parent);
  });
  for (const bool update : {false, true}) {
    after_flood(probe, update ? "updated instance" : "earlier instance", [&](auto stream) {
      cudaGraph_t graph = touching(stream);
      cudaGraphExec_t ready = instantiate(graph);
      set_graph_window(graph, hot);
      cudaGraphExecUpdateResultInfo info{};
      if (update) check(cudaGraphExecUpdate(ready, graph, &info));
      check(cudaGraphLaunch(ready, stream));
    });
  }
  after_flood(probe, "graph launched on a stream with a window", [&](auto stream) {
    set_stream_window(stream, hot);
    launch(touching(new_stream()), stream);
  });
  after_flood(probe, "captured from a stream with a window", [&](auto stream) {
    set_stream_window(stream, hot);
    cudaGraph_t graph = touching(stream);
    set_stream_window(stream, {});
    launch(graph);
  });
  after_flood(probe, "captured launch", [&](auto stream) {
    launch(capture(stream, [&] { touch_with(probe, stream, hot); }));
  });
  after_flood(probe, "captured on a forked stream", [&](auto stream) {
    cudaStream_t fork = new_stream();
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    set_stream_window(stream, hot);
    launch(capture(stream, [&] {
      check(cudaEventRecord(event, stream));
      check(cudaStreamWaitEvent(fork, event));
      probe.touch(fork);
      check(cudaEventRecord(event, fork));
      check(cudaStreamWaitEvent(stream, event));
    }));
  });
  after_flood(probe, "window set during capture", [&](auto stream) {
    launch(capture(stream, [&] {
      set_stream_window(stream, hot);
      probe.touch(stream);
    }));
  });
}

void show_scopes(const Probe& probe) {
  const L2Policy policy{probe.hot.window(), 5 << 20};
  after_flood(probe, "after a scope", [&](auto stream) {
    const ScopedL2Policy scope{stream, {.window = policy.window}};
    probe.touch(stream);
  });
  for (const auto& [name, stream] :
       {std::pair{"own", new_stream()}, {"legacy", nullptr}, {"per-thread", cudaStreamPerThread}}) {
    show(std::string{"nested on "} + name, [&] {
      const L2Policy before = current_l2_policy(stream);
      bool restored = false;
      {
        const ScopedL2Policy outer{stream, policy};
        try {
          const ScopedL2Policy inner{stream, {probe.other.window(), 0}};
          if (current_l2_policy(stream) != L2Policy{probe.other.window(), 0}) return false;
          throw 0;
        } catch (int) {
          restored = current_l2_policy(stream) == outer.granted();
        }
      }
      return restored && current_l2_policy(stream) == before;
    });
  }
  show("granted for 5 MiB", [&] {
    return *ScopedL2Policy{new_stream(), policy}.granted().set_aside_bytes;
  });
  show("granted window is the one asked for", [&] {
    return ScopedL2Policy{new_stream(), policy}.granted().window == policy.window;
  });
  show("another context", [&] {
    CUcontext primary = nullptr, own = nullptr, after = nullptr;
    check(cuCtxGetCurrent(&primary));
    const L2Policy before = current_l2_policy(nullptr);
    check(cuCtxCreate(&own, nullptr, 0, 0));
    CUstream stream = nullptr;
    CUdeviceptr memory = 0;
    check(cuStreamCreate(&stream, 0));
    check(cuMemAlloc(&memory, 4096));
    check(cuCtxPopCurrent(nullptr));
    ScopedL2Policy scope{stream, {{reinterpret_cast<void*>(memory), 4096, 1}, 0}};
    check(cuCtxGetCurrent(&after));
    const bool held = current_l2_policy(stream) == scope.granted();
    scope.restore();
    check(cuCtxDestroy(own));
    return held && after == primary && current_l2_policy(nullptr) == before;
  });
  after_flood(probe, "scope during capture", [&](auto stream) {
    launch(capture(stream, [&] {
      ScopedL2Policy scope{stream, policy};
      probe.touch(stream);
      scope.restore();
    }));
  });
  show("scope beside a capture", [&] {
    cudaStream_t capturing = new_stream(), stream = new_stream();
    return capture(capturing, [&] {
             probe.touch(capturing);
             ScopedL2Policy{stream, policy}.restore();
           }) != nullptr;
  });
}

/// What the driver and the pure check say of the same values.
void show_verdicts(const Probe& probe, const L2Limits& limits) {
  cudaStream_t stream = new_stream();
  const std::size_t widest = limits.max_window_bytes;
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{1}, widest, widest + 1}) {
    for (const float ratio : {-0.5F, 0.0F, 0.3F, 1.0F, 1.001F, NAN}) {
      for (unsigned properties = 0; properties < 16; ++properties) {
        const AccessPolicyWindow window{probe.flood.words + 1, bytes, ratio,
                                        AccessProperty{properties / 4},
                                        AccessProperty{properties % 4}};
        CUstreamAttrValue value{};
        std::memcpy(&value.accessPolicyWindow, &window, sizeof window);
        std::cout << "verdict " << bytes << ' ' << ratio << ' ' << properties / 4 << ' '
                  << properties % 4 << '\t'
                  << cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value)
                  << ' ' << check_window(window, limits).value_or(L2Problem{"ok"}).rule << '\n';
      }
    }
  }
  show("driver on too large a set-aside", [&] {
    return cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, limits.max_set_aside_bytes + 1);
  });
}

void show_allocations(const Probe& probe) {
  const auto show_window = [](const std::string& name, void* base, std::size_t bytes) {
    show("window on " + name, [&] {
      validate_window(nullptr, {base, bytes, 1});
      return "ok";
    });
  };
  std::vector<char> host(4096);
  void *pinned = nullptr, *pooled = nullptr, *symbol = nullptr;
  check(cudaMallocHost(&pinned, 4096));
  check(cudaMallocAsync(&pooled, 4096, nullptr));
  check(cudaGetSymbolAddress(&symbol, global_table));
  show_window("a tail", probe.hot.words + 1, probe.hot.bytes - 4);
  show_window("a tail and a byte", probe.hot.words + 1, probe.hot.bytes - 3);
  show_window("pinned memory", pinned, 4096);
  show_window("pooled memory", pooled, 4096);
  show_window("a symbol", symbol, sizeof global_table);
  show_window("the heap", host.data(), host.size());
  void* freed = Zeros{64 << 20}.words;
  show_window("freed memory", freed, 4096);

  constexpr std::size_t piece = 2 << 20;
  const CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range = 0;
  check(cuMemAddressReserve(&range, 2 * piece, 0, 0, 0));
  for (const CUdeviceptr start : {range, range + piece}) {
    CUmemGenericAllocationHandle handle{};
    check(cuMemCreate(&handle, piece, &kind, 0));
    check(cuMemMap(start, piece, 0, handle, 0));
  }
  check(cuMemSetAccess(range, 2 * piece, &access, 1));
  show_window("two mapped pieces", reinterpret_cast<void*>(range), 2 * piece);
}

__global__ void count_up(unsigned* words) { ++words[blockIdx.x * blockDim.x + threadIdx.x]; }

void show_tuning(const L2Limits& limits) {
  const Zeros counts{limits.cache_bytes};
  cudaStream_t stream = new_stream();
  const auto work = [&] { count_up<<<counts.blocks(), Zeros::block, 0, stream>>>(counts.words); };
  const auto reset = [&] { check(cudaMemsetAsync(counts.words, 0, counts.bytes, stream)); };
  const L2Policy before = current_l2_policy(stream);
  show("tuning", [&] {
    return tune_l2(stream, {{counts.words, counts.bytes}}, work, {.budget_ms = 400, .reset = reset})
        .summary;
  });
  show("tuning left the policy", [&] { return current_l2_policy(stream) == before; });
  show("count after tuning", [&] {
    unsigned count = 1;
    check(cudaStreamSynchronize(stream));
    check(cudaMemcpy(&count, counts.words, sizeof count, cudaMemcpyDeviceToHost));
    return count;
  });
}

int main() {
  const L2Limits limits = l2_limits(nullptr);
  show("support", [&] { return limits.support; });
  if (limits.support != L2Support::full) return 0;
  show("limits", [&] {
    return "L2 " + std::to_string(limits.cache_bytes) + ", window " +
           std::to_string(limits.max_window_bytes) + ", set-aside " +
           std::to_string(*current_l2_policy(nullptr).set_aside_bytes) + " of " +
           std::to_string(limits.max_set_aside_bytes);
  });
  const Probe probe;
  show_tuning(limits);
  const ScopedL2Policy room{nullptr, {.set_aside_bytes = limits.max_set_aside_bytes / 2}};
  show_streams_and_launches(probe);
  show_graphs(probe);
  show_verdicts(probe, limits);
  show_allocations(probe);
  show_scopes(probe);
}
