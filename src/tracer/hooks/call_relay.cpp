#include "tracer/hooks/call_relay.hpp"

#include "tracer/cupti/loaded_binaries.hpp"
#include "tracer/failures/failure_arguments.hpp"
#include "tracer/failures/launch_log.hpp"
#include "tracer/guest.hpp"
#include "tracer/hooks/cupti_entry.hpp"
#include "tracer/scramble.hpp"
#include "tracer/streams/call_arguments.hpp"

namespace gpuwhy {
namespace {

/// The hooked call that a thread is in, as things stood when it began.
struct OpenCall {
  bool is_detached = false;
  bool is_traced = false;
  std::uint64_t mark = 0;  ///< Of the untraced streams.
  CUcontext context = nullptr;
  std::optional<CUstream> launch_stream;
  const char* kernel = nullptr;
  Correlation correlation = 0;
};
thread_local OpenCall open_call;

}  // namespace

/// A kernel whose name is kept and whose stack is no longer wanted.
struct CallRelay::KnownKernel {
  CUfunction function = nullptr;
  const char* name = nullptr;
  std::uint32_t generation = 0;
};

struct CallRelay::LaunchingThread {
  UntracedStreams::LastAdded last_added;
  std::array<KnownKernel, 512> kernels;
};

CallRelay::LaunchingThread& CallRelay::launching_thread() {
  thread_local LaunchingThread thread;
  return thread;
}

CallRelay::CallRelay(const RecordKinds& kinds, RecordSwitch& records, StackSampler& stacks,
                     FailureLog& failures, RowQueue& rows, Receiver receiver)
    : driver_calls_{kinds.driver_calls},
      correlations_{kinds.correlations},
      records_{records},
      stacks_{stacks},
      failures_{failures},
      receiver_{std::move(receiver)},
      cupti_addresses_{segment_around(kinds.cupti.library.find("cuptiGetVersion"))},
      allocations_{rows} {}

void CallRelay::on_callback(const TracedCalls& api, CUpti_CallbackId id, CUpti_CallbackData call) {
  cupti_entry::guard(cupti_addresses_);
  const TracedCalls::Call* traced = api.find(id);
  const bool enters = call.callbackSite == CUPTI_API_ENTER;
  // A call that began while CUPTI came or went is heard by its hook.
  if (enters ? !records_.hold_while_attached()
             : records_.is_detached() || (traced != nullptr && !CallGate::in_call())) {
    return;
  }
  shielded([&] {
    call.correlationId = correlations_.of_cupti(call.correlationId);
    if (enters) correlations_.note(open_call.correlation = call.correlationId);
    if (traced != nullptr && traced->kind == CallKind::launch)
      call.symbolName = names_.of_cupti(call.symbolName);
    receiver_(api, id, call);
  });
  if (enters) records_.gate().release();
}

bool CallRelay::enter(const HookedCall& call) noexcept {
  const auto caller = reinterpret_cast<std::uintptr_t>(call.caller);
  if (CallGate::is_closer() ||
      (caller >= cupti_addresses_.first && caller < cupti_addresses_.second))
    return false;
  shielded([&] {
    records_.gate().hold();
    OpenCall& open = open_call;
    open.is_detached = records_.is_detached();
    open.is_traced = records_.state() == RecordSwitch::State::on;
    if (driver_.context(&open.context) != CUDA_SUCCESS) open.context = nullptr;
    open.launch_stream = stream_of_launch(call.id, call.parameters);
    // A launch between windows vouches for nothing.
    open.mark = open.launch_stream && !open.is_traced ? 0 : untraced_.mark();
    const auto released = open.launch_stream ? std::nullopt : released_address(call);
    if (released) allocations_.release(*released);
    if (!open.is_detached) return;
    open.correlation = correlations_.next();
    open.kernel = names_.of_function(launched_function(call));
    pass_on(call, CUPTI_API_ENTER);
  });
  return true;
}

void CallRelay::leave(const HookedCall& call) noexcept {
  shielded([&] { follow_result(call); });
  if (open_call.is_detached) shielded([&] { pass_on(call, CUPTI_API_EXIT); });
  records_.gate().release();
}

bool CallRelay::learn(KnownKernel& known, CUfunction function) noexcept {
  const std::uint32_t generation = names_.generation();
  shielded([&] {
    const char* name = names_.of_function(function);
    if (name != nullptr && stacks_.skips(name) && failures_.launches().keep_name(name))
      known = {function, name, generation};
  });
  return known.function == function && known.generation == generation;
}

bool CallRelay::describe_quickly(PlainLaunch& launch) noexcept {
  if (*launch.thread_state == nullptr) [[unlikely]] {
    // A thread's first launch has it watched.
    *launch.thread_state = &launching_thread();
    return false;
  }
  if (launch.function == nullptr) return true;
  auto& kernels = static_cast<LaunchingThread*>(*launch.thread_state)->kernels;
  KnownKernel& known =
      kernels[scrambled(reinterpret_cast<std::uintptr_t>(launch.function)) % kernels.size()];
  if (known.function != launch.function || known.generation != names_.generation()) [[unlikely]] {
    if (!learn(known, launch.function)) return false;
  }
  launch.name = known.name;
  // The driver's call takes long enough to fetch what is written after it.
  records_.rhythm().prefetch(reinterpret_cast<std::uintptr_t>(launch.name));
  failures_.launches().prefetch();
  return driver_.context(&launch.context) == CUDA_SUCCESS;
}

bool CallRelay::enter_quickly(PlainLaunch& launch) noexcept {
  if (!records_.enter_quickly()) [[unlikely]]
    return false;
  if (is_capturing() || !failures_.takes_plain_launches() || !describe_quickly(launch))
      [[unlikely]] {
    records_.leave_quickly(0);
    return false;
  }
  launch.correlation = correlations_.next();
  stacks_.mark_call(launch.correlation, true);
  return true;
}

void CallRelay::leave_quickly(const PlainLaunch& launch, bool has_succeeded) noexcept {
  stacks_.mark_call(launch.correlation, false);
  std::uintptr_t what = has_succeeded ? RecordSwitch::any_transfer : 0;
  if (has_succeeded && launch.name != nullptr) [[likely]] {
    const LaunchRing::Stream stream = stream_in_context(launch.stream, launch.context);
    failures_.launches().add_plain_launch(launch.name, launch.correlation, stream);
    untraced_.add(stream, static_cast<LaunchingThread*>(*launch.thread_state)->last_added);
    what = reinterpret_cast<std::uintptr_t>(launch.name);
  }
  records_.leave_quickly(what);
}

void CallRelay::pass_on(const HookedCall& call, CUpti_ApiCallbackSite site) {
  const OpenCall& open = open_call;
  CUresult result = call.result;
  receiver_(driver_calls_, call.id,
            {.callbackSite = site,
             .functionParams = call.parameters,
             .functionReturnValue = &result,
             .symbolName = open.kernel,
             .context = open.context,
             .correlationId = open.correlation});
}

void CallRelay::follow_result(const HookedCall& call) {
  if (call.result == CUDA_SUCCESS) follow_streams(call);
  if (open_call.launch_stream) return;
  if (const int change = change_in_captures(call); change != 0) captures_ += change;
  if (call.result != CUDA_SUCCESS) return;
  if (const std::optional<Allocation> block = allocation_of(call)) {
    CUdevice device = block->device.value_or(0);
    if (!is_captured(block->stream) && (block->device || driver_.device(&device) == CUDA_SUCCESS))
      allocations_.add(*block, device, open_call.correlation);
  } else if (call.id == CUPTI_DRIVER_TRACE_CBID_cuModuleUnload ||
             call.id == CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload) {
    names_.forget_addresses();
  }
}

void CallRelay::follow_streams(const HookedCall& call) {
  const OpenCall& open = open_call;
  const std::optional<CUstream> launched = open.launch_stream;
  if (const std::optional<CUstream> handle = launched ? launched : stream_of_host_wait(call)) {
    if (is_captured(*handle)) return;
    const LaunchRing::Stream stream = stream_in_context(*handle, open.context);
    if (launched && open.is_traced) return untraced_.remove(stream, open.mark);
    untraced_.add(stream, launching_thread().last_added);
  } else if (const auto read = dependency_reader(call.id)) {
    const DependencyArguments given = read(call.parameters);
    if (given.kind == DependencyKind::stream_sync || given.kind == DependencyKind::device_sync) {
      const CUcontext context = named_context(call).value_or(open.context);
      untraced_.remove(stream_in_context(given.stream, context), open.mark);
    }
  }
}

bool CallRelay::is_captured(CUstream stream) const {
  return is_capturing() && is_being_captured(driver_, stream);
}

bool CallRelay::has_untraced_work() {
  // A short kernel that has just been launched is done by then.
  constexpr Nanos longest_hold = 100 * microsecond;
  CUcontext context = nullptr;
  CUevent event = nullptr;
  if (untraced_.is_empty() || driver_.context(&context) != CUDA_SUCCESS ||
      driver_.create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
    return !untraced_.is_empty();
  const std::uint64_t mark = untraced_.mark();
  const Nanos deadline = wire::now() + longest_hold;
  // Unlike a stream's handle, the thread's context cannot have been destroyed.
  if (driver_.record_context(context, event) == CUDA_SUCCESS) {
    CUresult result = driver_.query_event(event);
    while (result == CUDA_ERROR_NOT_READY && wire::now() < deadline)
      result = driver_.query_event(event);
    if (result == CUDA_SUCCESS) untraced_.remove(stream_in_context(nullptr, context), mark);
  }
  driver_.destroy_event(event);
  return !untraced_.is_empty();
}

bool CallRelay::has_room_for_cupti() const {
  // It needs a few MiB and keeps some, and the job must not miss them.
  constexpr std::size_t least_free_bytes = 64 << 20;
  std::size_t free = 0;
  std::size_t total = 0;
  return driver_.memory(&free, &total) == CUDA_SUCCESS && free >= least_free_bytes;
}

void CallRelay::on_detach() {
  correlations_.on_detach();
  names_.forget_addresses();
}

}  // namespace gpuwhy
