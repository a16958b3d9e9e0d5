#include "tracer/hooks/driver_hooks.hpp"

#include <cudaTypedefs.h>
#include <pthread.h>

#include <atomic>
#include <optional>
#include <vector>

#include "tracer/hooks/function_patch.hpp"
#include "tracer/hooks/quick_launches.hpp"

namespace gpuwhy {
namespace {

/// Both are null in the child of a fork.
std::atomic<DriverListener*> active_listener = nullptr;
std::atomic<QuickLaunches*> quick_launches = nullptr;

struct HookedThread {
  bool is_in_hook = false;
  /// Its first launch has its stacks sampled from then on.
  bool was_heard = false;
};

/// Not inlined, or the compiler would look it up anew after the driver's call.
[[gnu::noipa]] HookedThread& hooked_thread() {
  thread_local HookedThread thread;
  return thread;
}

/// A kernel's launch that sets no L2 window, or a copy or memset in a stream.
struct PlainLaunch {
  CUfunction function = nullptr;  ///< Null for the latter.
  CUstream stream = nullptr;      ///< Of a kernel, and then never null.
};

struct NoParameters {};

template <class Parameters>
constexpr bool is_one_kernels_launch = requires(Parameters given) {
  given.kernelParams;
};

template <class Parameters>
constexpr bool is_transfer_in_stream = requires(Parameters given) {
  given.hStream;
}
&&(
    requires(Parameters given) { given.ByteCount; } ||
    requires(Parameters given) { given.dstDevice; });

template <class Parameters>
requires is_transfer_in_stream<Parameters> std::optional<PlainLaunch> plain_launch(
    const Parameters&) {
  return PlainLaunch{};
}

template <class Parameters>
requires is_one_kernels_launch<Parameters> std::optional<PlainLaunch> plain_launch(
    const Parameters& given) {
  if (given.f == nullptr) return std::nullopt;
  constexpr bool is_per_thread = std::is_same_v<Parameters, cuLaunchKernel_ptsz_params> ||
                                 std::is_same_v<Parameters, cuLaunchKernelEx_ptsz_params> ||
                                 std::is_same_v<Parameters, cuLaunchCooperativeKernel_ptsz_params>;
  CUstream stream = nullptr;
  if constexpr (requires { given.config; }) {
    if (given.config == nullptr) return std::nullopt;
    const CUlaunchConfig& config = *given.config;
    for (unsigned i = 0; config.attrs != nullptr && i < config.numAttrs; ++i) {
      if (config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) return std::nullopt;
    }
    stream = config.hStream;
  } else {
    stream = given.hStream;
  }
  if (stream == nullptr) stream = is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  return PlainLaunch{given.f, stream};
}

template <CUpti_CallbackId Id, class Parameters, class Function>
struct DriverHook;

template <CUpti_CallbackId Id, class Parameters, class... Arguments>
struct DriverHook<Id, Parameters, CUresult (*)(Arguments...)> {
  static inline void* original = nullptr;
  static constexpr bool is_launch = requires(Parameters given) { plain_launch(given); };

  static CUresult call_driver(Arguments... arguments) {
    return reinterpret_cast<CUresult (*)(Arguments...)>(original)(arguments...);
  }

  /// With a `failure`, the call has been made already.
  [[gnu::noinline]] static CUresult call_heard(Arguments... arguments, const void* caller,
                                               CUresult failure = CUDA_SUCCESS) {
    const auto result = [&] {
      return failure != CUDA_SUCCESS ? failure : call_driver(arguments...);
    };
    DriverListener* listener = active_listener;
    HookedThread& thread = hooked_thread();
    if (listener == nullptr || std::exchange(thread.is_in_hook, true)) return result();
    const Parameters parameters{arguments...};
    HookedCall hooked{Id, &parameters, caller};
    const bool is_heard = listener->enter(hooked);
    hooked.result = result();
    if (is_heard) listener->leave(hooked);
    thread = {.was_heard = thread.was_heard || (is_heard && is_launch)};
    return hooked.result;
  }

  [[gnu::flatten]] static CUresult call(Arguments... arguments) {
    if constexpr (is_launch) {
      QuickLaunches* quick = quick_launches;
      const std::optional<PlainLaunch> launch = plain_launch(Parameters{arguments...});
      HookedThread& thread = hooked_thread();
      if (quick != nullptr && launch && thread.was_heard && !thread.is_in_hook) [[likely]] {
        using Buffer = QuickLaunches::Buffer;
        const std::uintptr_t what =
            launch->function != nullptr ? quick->name_of(launch->function) : Buffer::transfer;
        if (Buffer::Slot* slot = what != 0 ? quick->begin() : nullptr) [[likely]] {
          thread.is_in_hook = true;
          const CUresult result = call_driver(arguments...);
          thread.is_in_hook = false;
          quick->end(*slot, result == CUDA_SUCCESS ? what : Buffer::no_launch, launch->stream);
          if (result == CUDA_SUCCESS) [[likely]]
            return result;
          return call_heard(arguments..., __builtin_return_address(0), result);
        }
      }
    }
    return call_heard(arguments..., __builtin_return_address(0));
  }

  static FunctionPatch patch(void* function) {
    return {function, reinterpret_cast<void*>(call), &original};
  }
};

}  // namespace

// clang-format off
#define GPUWHY_TYPED(name, type) \
  DriverHook<CUPTI_DRIVER_TRACE_CBID_##name, name##_params, type>::patch(driver.find(#name))
#define GPUWHY_ONE(name) GPUWHY_TYPED(name, decltype(&(name)))
// With the twin for a default stream per thread.
#define GPUWHY_PTSZ(name) GPUWHY_ONE(name), GPUWHY_TYPED(name##_ptsz, decltype(&(name)))
#define GPUWHY_PTDS(name) GPUWHY_ONE(name), GPUWHY_TYPED(name##_ptds, decltype(&(name)))
#define GPUWHY_COPY(name) GPUWHY_PTDS(name##_v2), GPUWHY_PTSZ(name##Async_v2)
#define GPUWHY_SET(name) GPUWHY_PTDS(name##_v2), GPUWHY_PTSZ(name##Async)

bool hook_driver(const SharedLibrary& driver, DriverListener& listener, QuickLaunches* quick) {
  const auto activate = [&] { return quick_launches = quick, active_listener = &listener, true; };
  if (active_listener != nullptr) return activate();
  std::vector<FunctionPatch> patches{
      GPUWHY_PTSZ(cuLaunchKernel), GPUWHY_PTSZ(cuLaunchKernelEx),
      GPUWHY_PTSZ(cuLaunchCooperativeKernel), GPUWHY_PTSZ(cuGraphLaunch),

      GPUWHY_PTDS(cuMemcpy), GPUWHY_PTSZ(cuMemcpyAsync), GPUWHY_PTDS(cuMemcpyPeer),
      GPUWHY_PTSZ(cuMemcpyPeerAsync), GPUWHY_PTDS(cuMemcpy3DPeer), GPUWHY_PTSZ(cuMemcpy3DPeerAsync),
      GPUWHY_COPY(cuMemcpyHtoD), GPUWHY_COPY(cuMemcpyDtoH), GPUWHY_COPY(cuMemcpyDtoD),
      GPUWHY_COPY(cuMemcpyHtoA), GPUWHY_COPY(cuMemcpyAtoH), GPUWHY_COPY(cuMemcpy2D),
      GPUWHY_COPY(cuMemcpy3D), GPUWHY_PTDS(cuMemcpy2DUnaligned_v2), GPUWHY_PTDS(cuMemcpyDtoA_v2),
      GPUWHY_PTDS(cuMemcpyAtoD_v2), GPUWHY_PTDS(cuMemcpyAtoA_v2),
      GPUWHY_PTSZ(cuMemcpyBatchAsync_v2), GPUWHY_PTSZ(cuMemcpy3DBatchAsync_v2),
      GPUWHY_TYPED(cuMemcpyBatchAsync, PFN_cuMemcpyBatchAsync_v12080),
      GPUWHY_TYPED(cuMemcpyBatchAsync_ptsz, PFN_cuMemcpyBatchAsync_v12080),
      GPUWHY_TYPED(cuMemcpy3DBatchAsync, PFN_cuMemcpy3DBatchAsync_v12080),
      GPUWHY_TYPED(cuMemcpy3DBatchAsync_ptsz, PFN_cuMemcpy3DBatchAsync_v12080),
      GPUWHY_PTSZ(cuMemBatchDecompressAsync),
      GPUWHY_SET(cuMemsetD8), GPUWHY_SET(cuMemsetD16), GPUWHY_SET(cuMemsetD32),
      GPUWHY_SET(cuMemsetD2D8), GPUWHY_SET(cuMemsetD2D16), GPUWHY_SET(cuMemsetD2D32),

      GPUWHY_ONE(cuMemAlloc_v2), GPUWHY_ONE(cuMemAllocPitch_v2), GPUWHY_ONE(cuMemAllocManaged),
      GPUWHY_PTSZ(cuMemAllocAsync), GPUWHY_PTSZ(cuMemAllocFromPoolAsync), GPUWHY_ONE(cuMemCreate),
      GPUWHY_ONE(cuMemAllocHost_v2), GPUWHY_ONE(cuMemHostAlloc), GPUWHY_ONE(cuMemFree_v2),
      GPUWHY_PTSZ(cuMemFreeAsync), GPUWHY_ONE(cuMemRelease), GPUWHY_ONE(cuMemFreeHost),

      DriverHook<CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NoParameters,
                 decltype(&cuCtxSynchronize)>::patch(driver.find("cuCtxSynchronize")),
      GPUWHY_ONE(cuCtxSynchronize_v2), GPUWHY_PTSZ(cuStreamSynchronize),
      GPUWHY_ONE(cuEventSynchronize), GPUWHY_PTSZ(cuEventRecord),
      GPUWHY_PTSZ(cuEventRecordWithFlags), GPUWHY_PTSZ(cuStreamWaitEvent),
      GPUWHY_PTSZ(cuLaunchHostFunc), GPUWHY_PTSZ(cuStreamAddCallback),
      GPUWHY_PTSZ(cuStreamWaitValue32_v2), GPUWHY_PTSZ(cuStreamWaitValue64_v2),
      GPUWHY_PTSZ(cuStreamBatchMemOp_v2), GPUWHY_PTSZ(cuWaitExternalSemaphoresAsync),

      GPUWHY_PTSZ(cuStreamBeginCapture_v2), GPUWHY_PTSZ(cuStreamBeginCaptureToGraph),
      GPUWHY_PTSZ(cuStreamEndCapture), GPUWHY_ONE(cuGraphInstantiateWithFlags),
      GPUWHY_PTSZ(cuGraphInstantiateWithParams), GPUWHY_ONE(cuModuleUnload),
      GPUWHY_ONE(cuLibraryUnload),

      GPUWHY_ONE(cuCtxSetLimit), GPUWHY_PTSZ(cuStreamSetAttribute),
      GPUWHY_ONE(cuGraphKernelNodeSetAttribute), GPUWHY_ONE(cuTexObjectCreate)};
  // clang-format on
  std::erase_if(patches, [](const FunctionPatch& patch) { return patch.function == nullptr; });
  if (!patch_functions(patches)) return false;
  ::pthread_atfork(nullptr, nullptr, [] { active_listener = nullptr, quick_launches = nullptr; });
  return activate();
}

#undef GPUWHY_TYPED
#undef GPUWHY_ONE
#undef GPUWHY_PTSZ
#undef GPUWHY_PTDS
#undef GPUWHY_COPY
#undef GPUWHY_SET

}  // namespace gpuwhy
