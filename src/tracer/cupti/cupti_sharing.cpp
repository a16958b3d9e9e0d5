#include "tracer/cupti/cupti_sharing.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "tracer/cupti/clock_map.hpp"
#include "tracer/cupti/loaded_binaries.hpp"
#include "tracer/cupti/symbol_hooks.hpp"
#include "tracer/guest.hpp"

namespace gpuwhy::sharing {
namespace {

constexpr std::size_t callback_ids = TracedCalls::beyond_any_id;

struct JobsProfiler {
  const Host host;
  const pid_t pid = ::getpid();
  std::atomic<CUpti_CallbackFunc> callback = nullptr;
  std::atomic<void*> callback_data = nullptr;
  std::array<std::array<std::atomic<bool>, callback_ids>, 16> wants{};
  std::atomic<CUpti_TimestampCallbackFunc> clock = nullptr;
  std::atomic<bool> clock_was_replaced = false;
  std::atomic<CUpti_ActivityThreadIdType> thread_id_type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
  std::atomic<bool> has_cupti_to_itself = false;
  std::atomic<CUpti_BuffersCallbackRequestFunc> request = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> complete = nullptr;
  std::atomic<bool> has_registered_buffers = false;
  std::atomic<int> buffers_in_cupti = 0;
  std::mutex mutex{};
  std::bitset<256> kinds{};
};

/// Never destroyed, since the hooks stay.
std::atomic<JobsProfiler*> jobs_profiler = nullptr;

const Cupti& real() { return jobs_profiler.load()->host.cupti; }

bool has_the_records() {
  return jobs_profiler.load()->host.records.state() == RecordSwitch::State::lent;
}

void lend_records() {
  JobsProfiler& profiler = *jobs_profiler;
  // In the child of a fork our locks may be held, and nothing of ours runs.
  if (::getpid() != profiler.pid) return;
  const bool had_them = has_the_records();
  shielded([&] { profiler.host.records.lend(); });
  if (profiler.clock_was_replaced.exchange(false)) real().register_clock(profiler.clock.load());
  if (!had_them) real().set_thread_id_type(profiler.thread_id_type.load());
}

void restore_defaults() {
  JobsProfiler& profiler = *jobs_profiler;
  real().set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
  if (profiler.clock == nullptr) return;
  real().register_clock(read_real_time);
  profiler.clock_was_replaced = true;
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  JobsProfiler& profiler = *jobs_profiler;
  if (handle == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  if (profiler.callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  profiler.callback_data = data;
  profiler.callback = callback;
  *handle = profiler.host.subscriber;
  return CUPTI_SUCCESS;
}

CUptiResult enable_callback(std::uint32_t enable, CUpti_SubscriberHandle handle,
                            CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  JobsProfiler& profiler = *jobs_profiler;
  if (domain >= profiler.wants.size() || id >= callback_ids) return CUPTI_ERROR_INVALID_PARAMETER;
  profiler.wants[domain][id] = enable != 0;
  if (profiler.host.needs(domain, id)) return CUPTI_SUCCESS;
  return real().enable_callback(enable, handle, domain, id);
}

CUptiResult enable_domain(std::uint32_t enable, CUpti_SubscriberHandle handle,
                          CUpti_CallbackDomain domain) {
  // Switching the whole domain off would take our callbacks with it.
  for (CUpti_CallbackId id = 1; id < callback_ids; ++id)
    enable_callback(enable, handle, domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult enable_all_domains(std::uint32_t enable, CUpti_SubscriberHandle handle) {
  for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; domain < CUPTI_CB_DOMAIN_SIZE; ++domain) {
    enable_domain(enable, handle, static_cast<CUpti_CallbackDomain>(domain));
  }
  return CUPTI_SUCCESS;
}

CUptiResult unsubscribe(CUpti_SubscriberHandle handle) {
  jobs_profiler.load()->callback = nullptr;
  return enable_all_domains(0, handle);
}

CUptiResult register_clock(CUpti_TimestampCallbackFunc clock) {
  jobs_profiler.load()->clock_was_replaced = false;
  lend_records();
  jobs_profiler.load()->clock = clock;
  return real().register_clock(clock);
}

/// It takes effect with the profiler's records, since ours must keep their threads' ids.
CUptiResult set_thread_id_type(CUpti_ActivityThreadIdType type) {
  jobs_profiler.load()->thread_id_type = type;
  return has_the_records() ? real().set_thread_id_type(type) : CUPTI_SUCCESS;
}

void request_jobs_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  JobsProfiler& profiler = *jobs_profiler;
  profiler.request.load()(buffer, size, max_records);
  if (*buffer != nullptr) ++profiler.buffers_in_cupti;
}

void complete_jobs_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                          std::size_t size, std::size_t used) {
  JobsProfiler& profiler = *jobs_profiler;
  profiler.complete.load()(context, stream, buffer, size, used);
  if (buffer != nullptr) --profiler.buffers_in_cupti;
}

CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc request,
                             CUpti_BuffersCallbackCompleteFunc complete) {
  JobsProfiler& profiler = *jobs_profiler;
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  lend_records();
  profiler.request = request;
  profiler.complete = complete;
  profiler.has_registered_buffers = true;
  return real().register_buffer_callbacks(request_jobs_buffer, complete_jobs_buffer);
}

CUptiResult enable_kind(CUpti_ActivityKind kind) {
  JobsProfiler& profiler = *jobs_profiler;
  const bool had_them = has_the_records();
  lend_records();
  // A profiler need not register its buffers again for a second trace.
  if (!had_them && profiler.has_registered_buffers) {
    register_buffers(profiler.request, profiler.complete);
  }
  const CUptiResult result = real().enable(kind);
  const std::lock_guard lock{profiler.mutex};
  if (result == CUPTI_SUCCESS) profiler.kinds[kind % profiler.kinds.size()] = true;
  return result;
}

CUptiResult flush(std::uint32_t flag) {
  JobsProfiler& profiler = *jobs_profiler;
  if (!has_the_records()) return CUPTI_SUCCESS;
  const CUptiResult result = real().flush_all(flag);
  // A forced flush leaves CUPTI none of the profiler's buffers. Another one may.
  const std::lock_guard lock{profiler.mutex};
  const bool is_drained =
      (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0 || profiler.buffers_in_cupti == 0;
  if (is_drained && profiler.kinds.none() && ::getpid() == profiler.pid) {
    shielded([&] { profiler.host.records.reclaim(restore_defaults); });
  }
  return result;
}

CUptiResult disable_kind(CUpti_ActivityKind kind) {
  JobsProfiler& profiler = *jobs_profiler;
  if (!has_the_records()) return CUPTI_SUCCESS;
  std::unique_lock lock{profiler.mutex};
  const bool was_tracing = profiler.kinds.any();
  profiler.kinds[kind % profiler.kinds.size()] = false;
  const CUptiResult result = real().disable(kind);
  const bool has_stopped = was_tracing && profiler.kinds.none();
  lock.unlock();
  // Kineto makes no last flush if CUPTI holds none of its buffers.
  if (has_stopped && profiler.buffers_in_cupti == 0 && ::getpid() == profiler.pid) flush(0);
  return result;
}

/// Ends the profiler's use of CUPTI, which must stay attached for us.
CUptiResult finalize() {
  JobsProfiler& profiler = *jobs_profiler;
  {
    const std::lock_guard lock{profiler.mutex};
    for (std::size_t kind = 0; kind < profiler.kinds.size(); ++kind) {
      if (profiler.kinds[kind]) real().disable(static_cast<CUpti_ActivityKind>(kind));
    }
    profiler.kinds.reset();
  }
  flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  profiler.has_registered_buffers = false;
  return unsubscribe(profiler.host.subscriber);
}

/// XLA answers a refusal with the older calls, which can be shared. But with those, the profiler of
/// JAX's Mosaic cannot run inside XLA's, and raises an error in the job.
bool can_do_with_older_calls(const CUpti_SubscriberParams* parameters) {
  if (parameters == nullptr || parameters->subscriberName == nullptr) return false;
  if (std::string_view{parameters->subscriberName} != "XlaGpuTracer") return false;
  bool has_mosaic = true;
  shielded([&] {
    has_mosaic = std::ranges::any_of(loaded_binaries(), [](const LoadedBinary& binary) {
      return binary.path.ends_with("/_mosaic_gpu_ext.so");
    });
  });
  return !has_mosaic;
}

/// Such a subscriber goes on to calls of its own that cannot be shared.
CUptiResult subscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data,
                         CUpti_SubscriberParams* parameters) {
  JobsProfiler& profiler = *jobs_profiler;
  if (profiler.callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  if (can_do_with_older_calls(parameters)) return CUPTI_ERROR_NOT_SUPPORTED;
  lend_records();
  if (::getpid() == profiler.pid) shielded(profiler.host.step_aside);
  real().unsubscribe(profiler.host.subscriber);
  profiler.has_cupti_to_itself = true;
  return real().subscribe_v2(handle, callback, data, parameters);
}

template <auto replacement>
struct Hooked;

template <class... Arguments, CUptiResult (*replacement)(Arguments...)>
struct Hooked<replacement> {
  static inline decltype(replacement) original = nullptr;

  static CUptiResult call(Arguments... arguments) {
    const JobsProfiler& profiler = *jobs_profiler;
    RecordSwitch& records = profiler.host.records;
    if (::getpid() == profiler.pid) shielded([&] { records.keep_attached(); });
    const bool is_alone = profiler.has_cupti_to_itself || records.is_detached();
    return (is_alone ? original : replacement)(arguments...);
  }
};

template <class Function, Function* replacement>
SymbolHook hook(const char* symbol) {
  Hooked<replacement>::original = reinterpret_cast<Function*>(real().library.find(symbol));
  return {symbol, reinterpret_cast<void*>(Hooked<replacement>::call)};
}

}  // namespace

void start(Host host) {
  jobs_profiler = new JobsProfiler{std::move(host)};
#define GPUWHY_HOOK(name, replacement) hook<decltype(name), replacement>(#name)
  const SymbolHook hooks[] = {
      GPUWHY_HOOK(cuptiSubscribe, subscribe),
      GPUWHY_HOOK(cuptiSubscribe_v2, subscribe_v2),
      GPUWHY_HOOK(cuptiUnsubscribe, unsubscribe),
      GPUWHY_HOOK(cuptiEnableCallback, enable_callback),
      GPUWHY_HOOK(cuptiEnableDomain, enable_domain),
      GPUWHY_HOOK(cuptiEnableAllDomains, enable_all_domains),
      GPUWHY_HOOK(cuptiFinalize, finalize),
      GPUWHY_HOOK(cuptiActivityRegisterTimestampCallback, register_clock),
      GPUWHY_HOOK(cuptiSetThreadIdType, set_thread_id_type),
      GPUWHY_HOOK(cuptiActivityRegisterCallbacks, register_buffers),
      GPUWHY_HOOK(cuptiActivityEnable, enable_kind),
      GPUWHY_HOOK(cuptiActivityDisable, disable_kind),
      GPUWHY_HOOK(cuptiActivityFlushAll, flush),
  };
#undef GPUWHY_HOOK
  hook_imports(real().library.handle(), hooks);
  for (const SymbolHook& each : hooks) {
    hook_export(real().library.find(std::string{each.symbol}.c_str()), each.replacement);
  }
}

void forward(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const JobsProfiler* profiler = jobs_profiler;
  const CUpti_CallbackFunc callback = profiler != nullptr ? profiler->callback.load() : nullptr;
  if (callback != nullptr && domain < profiler->wants.size() && id < callback_ids &&
      profiler->wants[domain][id]) {
    callback(profiler->callback_data, domain, id, data);
  }
}

}  // namespace gpuwhy::sharing
