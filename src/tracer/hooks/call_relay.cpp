#include "tracer/hooks/call_relay.hpp"

#include "tracer/cupti/loaded_binaries.hpp"
#include "tracer/failures/failure_arguments.hpp"
#include "tracer/failures/launch_log.hpp"
#include "tracer/guest.hpp"
#include "tracer/hooks/cupti_entry.hpp"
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
thread_local UntracedStreams::LastAdded last_untraced;

bool drains_streams(DependencyKind kind) {
  return kind == DependencyKind::stream_sync || kind == DependencyKind::device_sync;
}

}  // namespace

CallRelay::CallRelay(const RecordKinds& kinds, RecordSwitch& records, StackSampler& stacks,
                     FailureLog& failures, RowQueue& rows, wire::LaunchBuffer& buffer,
                     Receiver receiver)
    : driver_calls_{kinds.driver_calls},
      correlations_{kinds.correlations},
      records_{records},
      stacks_{stacks},
      failures_{failures},
      receiver_{std::move(receiver)},
      cupti_addresses_{segment_around(kinds.cupti.library.find("cuptiGetVersion"))},
      allocations_{rows},
      quick_{buffer, driver_, [this](auto calls) { follow_buffered(calls); }} {}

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
    quick_.catch_up();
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
  // Another thread's wait during this call does not cover it, and its launch may be what faulted.
  quick_.catch_up();
  shielded([&] { follow_result(call); });
  if (open_call.is_detached) shielded([&] { pass_on(call, CUPTI_API_EXIT); });
  shielded([&] { offer_quick_way(call); });
  records_.gate().release();
}

void CallRelay::offer_quick_way(const HookedCall& call) {
  if (open_call.is_detached) {
    const char* name = open_call.kernel;
    const auto kernel = reinterpret_cast<std::uintptr_t>(name);
    if (name != nullptr && stacks_.skips(kernel) && failures_.launches().keep_name(name))
      quick_.learn(QuickLaunches::key_of(launched_function(call)), kernel);
    CUgraphExec graph = launched_graph(call);
    const auto subject = reinterpret_cast<std::uintptr_t>(graph);
    if (graph != nullptr && stacks_.skips(subject))
      quick_.learn(QuickLaunches::key_of(graph), subject);
  }
  quick_.allow_if([this] {
    return records_.is_detached() && !is_capturing() && failures_.takes_buffered_launches();
  });
}

void CallRelay::follow_buffered(std::span<const wire::LaunchBuffer::Call> calls) {
  using Kind = wire::LaunchBuffer::Kind;
  LaunchLog& log = failures_.launches();
  Correlation correlation = correlations_.next(Correlation(calls.size()));
  while (!calls.empty()) {
    const std::span launches{calls.begin(),
                             std::ranges::find_if_not(calls, &wire::LaunchBuffer::Call::is_launch)};
    if (launches.empty()) {
      const wire::LaunchBuffer::Call& call = calls.front();
      OpenWait& wait = open_waits_[scrambled(call.thread) % open_waits_.size()];
      if (call.kind == Kind::wait_start) wait = {call.thread, log.position(), untraced_.mark()};
      if (call.kind == Kind::wait_end && wait.thread == call.thread) follow_wait(call, wait);
    } else {
      log.add_buffered(launches, correlation);
      for (const auto& launch : launches) {
        if (launch.runs_kernels()) untraced_.add({launch.context, launch.stream}, last_untraced);
      }
      records_.count_buffered(launches);
    }
    const std::size_t done = std::max<std::size_t>(launches.size(), 1);
    calls = calls.subspan(done);
    correlation += done;
  }
}

void CallRelay::follow_wait(const wire::LaunchBuffer::Call& end, const OpenWait& start) {
  failures_.launches().add_buffered_wait(end, start.position);
  if (drains_streams(end.dependency)) untraced_.remove({end.context, end.stream}, start.mark);
}

void CallRelay::forget_addresses() {
  names_.forget_addresses();
  quick_.forget_kernels();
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
    forget_addresses();
  }
}

void CallRelay::follow_streams(const HookedCall& call) {
  const OpenCall& open = open_call;
  const std::optional<CUstream> launched = open.launch_stream;
  if (const std::optional<CUstream> handle = launched ? launched : stream_of_host_wait(call)) {
    if (is_captured(*handle)) return;
    const LaunchRing::Stream stream = stream_in_context(*handle, open.context);
    if (launched && open.is_traced) return untraced_.remove(stream, open.mark);
    untraced_.add(stream, last_untraced);
  } else if (const auto read = dependency_reader(call.id)) {
    const DependencyArguments given = read(call.parameters);
    if (drains_streams(given.kind)) {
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
  forget_addresses();
}

}  // namespace gpuwhy
