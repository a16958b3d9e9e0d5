#include "tracer/hooks/driver_hooks.hpp"

#include <cudaTypedefs.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "tracer/failures/stream_key.hpp"
#include "tracer/guest.hpp"
#include "tracer/hooks/function_patch.hpp"
#include "tracer/hooks/quick_arguments.hpp"

namespace gpuwhy {
namespace {

using BufferedCall = wire::LaunchBuffer::Call;
using BufferedKind = wire::LaunchBuffer::Kind;

struct HookedThread {
  std::atomic<void*> owner = nullptr;
  bool is_in_hook = false;
  /// Its first launch or synchronize has its stacks sampled from then on.
  bool was_heard = false;
};

/// In one place, since each further line of memory costs a launch a miss in the caches.
struct alignas(64) Hooks {
  /// Both are null in the child of a fork.
  std::atomic<DriverListener*> listener = nullptr;
  std::atomic<QuickLaunches*> quick = nullptr;
  /// By a hash of the thread. A library that is loaded late finds a thread-local variable through a
  /// call and three loads.
  std::array<HookedThread, 256> threads;
} hooks;

HookedThread& place_of_thread() {
  const auto thread = reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
  return hooks.threads[scrambled(thread) % hooks.threads.size()];
}

[[gnu::cold, gnu::noinline]] HookedThread& add_hooked_thread() {
  HookedThread& thread = place_of_thread();
  void* none = nullptr;
  if (thread.owner == none &&
      thread.owner.compare_exchange_strong(none, __builtin_thread_pointer()))
    return thread;
  thread_local HookedThread displaced;
  return displaced;
}

HookedThread& hooked_thread() {
  HookedThread& thread = place_of_thread();
  if (thread.owner.load(std::memory_order_relaxed) == __builtin_thread_pointer()) [[likely]]
    return thread;
  return add_hooked_thread();
}

template <CUpti_CallbackId Id, class Parameters, class Function>
struct DriverHook;

template <CUpti_CallbackId Id, class Parameters, class... Arguments>
struct DriverHook<Id, Parameters, CUresult (*)(Arguments...)> {
  static inline void* original = nullptr;
  static constexpr bool is_launch = requires(Parameters given) { plain_launch(given); };
  static constexpr bool is_wait = requires(Parameters given) { dependency_of(given); };

  static CUresult call_driver(Arguments... arguments) {
    return reinterpret_cast<CUresult (*)(Arguments...)>(original)(arguments...);
  }

  static bool has_thread_sampled(const Parameters& parameters) {
    if constexpr (is_wait) {
      const DependencyKind kind = dependency_of(parameters).kind;
      return kind != DependencyKind::event_record && kind != DependencyKind::stream_wait;
    }
    return is_launch;
  }

  /// With a `failure`, the call has been made already.
  [[gnu::cold, gnu::noinline]] static CUresult call_heard(Arguments... arguments,
                                                          const void* caller,
                                                          CUresult failure = CUDA_SUCCESS) {
    const auto result = [&] {
      return failure != CUDA_SUCCESS ? failure : call_driver(arguments...);
    };
    DriverListener* listener = hooks.listener;
    HookedThread& thread = hooked_thread();
    if (listener == nullptr || std::exchange(thread.is_in_hook, true)) return result();
    const Parameters parameters{arguments...};
    HookedCall hooked{Id, &parameters, caller};
    const bool is_heard = listener->enter(hooked);
    hooked.result = result();
    if (is_heard) listener->leave(hooked);
    thread.is_in_hook = false;
    thread.was_heard |= is_heard && has_thread_sampled(parameters);
    return hooked.result;
  }

  static CUresult call_unheard(HookedThread& thread, Arguments... arguments) {
    thread.is_in_hook = true;
    const CUresult result = call_driver(arguments...);
    thread.is_in_hook = false;
    return result;
  }

  /// Nothing if the call has yet to be made.
  static std::optional<CUresult> call_quickly(QuickLaunches& quick, HookedThread& thread,
                                              Arguments... arguments) requires is_launch {
    const std::optional<PlainLaunch> launch = plain_launch(Parameters{arguments...});
    if (!launch) return std::nullopt;
    BufferedCall call{.kind = launch->kind, .subject = wire::LaunchBuffer::any_transfer};
    if (call.runs_kernels()) {
      call.subject = quick.subject_of(launch->key);
      const LaunchRing::Stream stream = stream_in_context(launch->stream, quick.current_context());
      call.context = stream.context;
      call.stream = stream.key;
    }
    wire::LaunchBuffer::Slot* slot = call.subject != 0 ? quick.begin_launch() : nullptr;
    if (slot == nullptr) [[unlikely]]
      return std::nullopt;
    const bool is_timed = quick.is_timed(call.subject);
    const CUresult result = call_unheard(thread, arguments...);
    if (result != CUDA_SUCCESS) call.kind = BufferedKind::nothing;
    if (is_timed) [[unlikely]]
      call.time = wire::now();
    slot->fill(call);
    return result;
  }

  static std::optional<CUresult> call_quickly(QuickLaunches& quick, HookedThread& thread,
                                              Arguments... arguments) requires is_wait {
    const Parameters parameters{arguments...};
    const DependencyArguments given = dependency_of(parameters);
    CUcontext context = nullptr;
    if constexpr (requires { parameters.ctx; }) context = parameters.ctx;
    if (context == nullptr) context = quick.current_context();
    const LaunchRing::Stream stream = stream_in_context(given.stream, context);
    const ThreadId id = this_thread_id();
    if (!quick.begin_wait(id)) return std::nullopt;
    const CUresult result = call_unheard(thread, arguments...);
    quick.end_wait({result == CUDA_SUCCESS ? BufferedKind::wait_end : BufferedKind::nothing,
                    given.kind, id, reinterpret_cast<std::uintptr_t>(given.event), stream.context,
                    stream.key});
    return result;
  }

  /// The job's own code also wipes the branch predictor, so each branch taken here is a miss.
  [[gnu::flatten]] static CUresult call(Arguments... arguments) {
    std::optional<CUresult> result;
    if constexpr (is_launch || is_wait) {
      QuickLaunches* quick = hooks.quick;
      HookedThread& thread = hooked_thread();
      if (quick == nullptr || !thread.was_heard || thread.is_in_hook) [[unlikely]]
        return call_heard(arguments..., __builtin_return_address(0));
      result = call_quickly(*quick, thread, arguments...);
    }
    if (result == CUDA_SUCCESS) [[likely]]
      return CUDA_SUCCESS;
    return call_heard(arguments..., __builtin_return_address(0), result.value_or(CUDA_SUCCESS));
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
  const auto activate = [&] { return hooks.quick = quick, hooks.listener = &listener, true; };
  if (hooks.listener != nullptr) return activate();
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
  ::pthread_atfork(nullptr, nullptr, [] { hooks.listener = nullptr, hooks.quick = nullptr; });
  return activate();
}

#undef GPUWHY_TYPED
#undef GPUWHY_ONE
#undef GPUWHY_PTSZ
#undef GPUWHY_PTDS
#undef GPUWHY_COPY
#undef GPUWHY_SET

}  // namespace gpuwhy
