// A fake CUPTI. Version 12 is an early one, which cannot switch single calls on.
// FAKE_CUPTI_REFUSE_KIND names an activity kind, by number, that cannot be enabled.
// FAKE_CUPTI_BUSY_PAGES=1 moves a page while the records of that are being switched on.
// FAKE_CUPTI_WSL=1 gives it the clock that it has there. A kernel named `fatal` shuts it down.
// With FAKE_CUPTI_TELLS=1 it prints `finalized` when it is. It then forgets its names, starts its
// ids again, drops one record, and makes no more records of single calls. It gives migrations only
// once it has seen managed memory since it was attached.

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "call_names.hpp"
#include "driver.hpp"
#include "record_buffers.hpp"

using namespace fake_cuda;

namespace {

constexpr std::size_t id_count = 2048;
using IdSwitches = std::array<std::array<std::atomic<bool>, id_count>, CUPTI_CB_DOMAIN_SIZE>;

RecordBuffers& buffers = *new RecordBuffers;
std::atomic<CUpti_CallbackFunc> subscriber = nullptr;
void* subscriber_data = nullptr;
std::atomic<pid_t> initialised_in = 0;
std::atomic<bool> is_finalized = false;
std::atomic<bool> was_finalized = false;
std::atomic<int> own_dropped_records = 0;
std::atomic<int> threads_inside = 0;
std::atomic<bool> has_replayed_untraced_graph = false;
thread_local bool in_exit_callback = false;

/// What lasts from one finalization to the next.
struct Life {
  std::atomic<int> launching = 0;
  std::atomic<bool> has_seen_managed_memory = false;
  std::mutex mutex;
  std::map<const char*, std::string> names;

  const char* copy_of(const char* name) {
    const std::lock_guard lock{mutex};
    return name != nullptr ? names.try_emplace(name, name).first->second.c_str() : nullptr;
  }
};
std::atomic<Life*> life = new Life;
std::atomic<bool> uses_system_thread_ids = false;
std::atomic<CUpti_TimestampCallbackFunc> clients_clock = nullptr;
std::array<std::atomic<bool>, CUPTI_ACTIVITY_KIND_COUNT> kind_enabled{};
std::array<std::atomic<bool>, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT> counter_enabled{};
IdSwitches callback_enabled{};
IdSwitches call_enabled{};

void switch_off(IdSwitches& switches) {
  for (auto& domain : switches) std::fill(domain.begin(), domain.end(), false);
}

std::uint32_t thread_id() {
  return static_cast<std::uint32_t>(uses_system_thread_ids ? gettid() : pthread_self());
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackFunc callback = subscriber;
  if (callback != nullptr && callback_enabled.at(domain).at(id)) {
    callback(subscriber_data, domain, id, data);
  }
}

void on_resource(CUpti_CallbackIdResource id) {
  const CUpti_ResourceData data{};
  notify(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void hear_call(const Call& call, CUpti_ApiCallbackSite site) {
  // Null for a call that began unseen. A thread may pass CUPTI by at either end of a call.
  thread_local std::map<const Call*, Life*> open_calls;
  const bool is_seen = !is_finalized && callback_enabled.at(call.domain).at(call.id);
  if (site == CUPTI_API_ENTER) open_calls[&call] = is_seen ? life.load() : nullptr;
  Life* const began_in = open_calls[&call];
  if (site == CUPTI_API_EXIT) open_calls.erase(&call);
  CUdevice device = 0;
  cuCtxGetDevice(&device);
  const CUpti_CallbackData data{.callbackSite = site,
                                .functionName = name_of(call.domain, call.id),
                                .functionParams = call.parameters,
                                .functionReturnValue = const_cast<CUresult*>(&call.result),
                                .symbolName = life.load()->copy_of(call.symbol),
                                .context = reinterpret_cast<CUcontext>(std::uintptr_t{1} + device),
                                .correlationId = call.correlation};
  const bool launches =
      began_in != nullptr &&
      call.id == (call.domain == CUPTI_CB_DOMAIN_DRIVER_API
                      ? CUpti_CallbackId{CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel}
                      : CUpti_CallbackId{CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000});
  if (launches && site == CUPTI_API_EXIT) --began_in->launching;
  const bool was_in_exit = std::exchange(in_exit_callback, site == CUPTI_API_EXIT);
  notify(call.domain, call.id, &data);
  in_exit_callback = was_in_exit;
  if (launches && site == CUPTI_API_ENTER) ++began_in->launching;
  if (call.domain == CUPTI_CB_DOMAIN_DRIVER_API && site == CUPTI_API_EXIT && !is_finalized &&
      call.id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged && call.result == CUDA_SUCCESS)
    life.load()->has_seen_managed_memory = true;
  if (call.nested) return;
  const auto kind = call.domain == CUPTI_CB_DOMAIN_RUNTIME_API ? CUPTI_ACTIVITY_KIND_RUNTIME
                                                               : CUPTI_ACTIVITY_KIND_DRIVER;
  if (site == CUPTI_API_EXIT &&
      (kind_enabled.at(kind) || (call_enabled[call.domain][call.id] && !was_finalized))) {
    const CUpti_ActivityAPI record{
        kind,        call.id,         call.start, now(), static_cast<std::uint32_t>(getpid()),
        thread_id(), call.correlation};
    buffers.add(&record);
  }
}

void on_call(const Call& call, CUpti_ApiCallbackSite site) {
  ++threads_inside;
  hear_call(call, site);
  --threads_inside;
}

template <class Record>
void add_work(Record record, const Work& work) {
  record.kind = work.kind;
  record.start = work.start;
  record.end = work.end;
  record.deviceId = work.device;
  record.streamId = work.stream;
  record.correlationId = work.correlation;
  if constexpr (requires { record.graphId; }) record.graphId = work.graph;
  buffers.add(&record, work.end, offsetof(Record, start), work.graph != 0 ? &work : nullptr);
}

template <class Record>
void add_copy(const Work& work) {
  const auto memory = [](bool on_host) -> std::uint8_t {
    return on_host ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  };
  add_work(Record{.copyKind = static_cast<std::uint8_t>(work.direction),
                  .srcKind = memory(work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD),
                  .dstKind = memory(work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH),
                  .bytes = work.bytes},
           work);
}

void add_migration(const Work& work) {
  if (!counter_enabled.at(work.counter) || !life.load()->has_seen_managed_memory) return;
  constexpr std::uint32_t host = UINT32_MAX;
  const bool to_host =
      work.counter == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
  const CUpti_ActivityUnifiedMemoryCounter3 record{.kind = work.kind,
                                                   .counterKind = work.counter,
                                                   .value = work.bytes,
                                                   .start = work.start,
                                                   .end = work.end,
                                                   .srcId = to_host ? work.device : host,
                                                   .dstId = to_host ? host : work.device,
                                                   .flags = work.cause};
  buffers.add(&record);
}

void stop_everything() {
  subscriber = nullptr;
  switch_off(call_enabled);
  for (std::atomic<bool>& kind : kind_enabled) kind = false;
}

void shut_down() {
  CUpti_StateData data{};
  data.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "no room"};
  notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
  stop_everything();
}

void expect_attached() { expect(!is_finalized, "a call would have attached CUPTI again"); }

void expect_migrations_read() {
  expect(!kind_enabled[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] ||
             life.load()->has_seen_managed_memory,
         "ending the records of migrations would take 2 s");
}

void on_work(const Work& work) {
  if (work.name != nullptr && std::string_view{work.name} == "fatal") return shut_down();
  if (work.memory == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED && !is_finalized)
    life.load()->has_seen_managed_memory = true;
  if (!kind_enabled.at(work.kind)) {
    if (work.graph != 0 && !is_finalized) {
      buffers.overwrite_ends(work);
      has_replayed_untraced_graph = true;
    }
    return;
  }
  if (work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    add_work(CUpti_ActivityKernel10{.registersPerThread = 32,
                                    .gridX = 264,
                                    .gridY = 2,
                                    .gridZ = 1,
                                    .blockX = 128,
                                    .blockY = 1,
                                    .blockZ = 1,
                                    .staticSharedMemory = 1024,
                                    .dynamicSharedMemory = 512,
                                    .name = life.load()->copy_of(work.name)},
             work);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    add_copy<CUpti_ActivityMemcpy6>(work);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    add_copy<CUpti_ActivityMemcpyPtoP4>(work);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add_work(CUpti_ActivityMemset4{.bytes = work.bytes}, work);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS) {
    add_work(CUpti_ActivityMemDecompress{.sourceBytes = work.bytes}, work);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) {
    add_migration(work);
  } else {
    const CUpti_ActivityMemory4 record{
        .kind = work.kind,
        .memoryOperationType = work.released ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                             : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        .memoryKind = work.memory,
        .correlationId = work.correlation,
        .address = work.address,
        .bytes = work.bytes,
        .timestamp = now(),
        .deviceId = work.device};
    buffers.add(&record);
  }
}

void on_overhead(CUpti_ActivityOverheadKind kind, std::uint64_t start) {
  if (!kind_enabled[CUPTI_ACTIVITY_KIND_OVERHEAD]) return;
  CUpti_ActivityOverhead3 record{CUPTI_ACTIVITY_KIND_OVERHEAD, kind, CUPTI_ACTIVITY_OBJECT_THREAD};
  record.objectId.pt.threadId = thread_id();
  record.start = start;
  record.end = now();
  buffers.add(&record);
}

bool initialise() {
  static const Observer observer{on_resource, on_call, on_work, on_overhead};
  if (setting("FAKE_CUDA_VERSION", 13000) / 1000 < FAKE_CUPTI_MAJOR) return false;
  expect_attached();
  const pid_t earlier = initialised_in.exchange(getpid());
  expect(earlier == 0 || earlier == getpid(), "CUPTI was used in the child of a fork");
  fake_cuda_observe(&observer);
  return true;
}

CUptiResult switch_kind(CUpti_ActivityKind kind, bool on) {
  if (!initialise()) return CUPTI_ERROR_NOT_INITIALIZED;
  if (record_size(kind) == 0) return CUPTI_ERROR_INVALID_KIND;
  if (setting("FAKE_CUPTI_REFUSE_KIND", 0) == kind) return CUPTI_ERROR_NOT_COMPATIBLE;
  expect(kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || life.load()->launching == 0,
         "kernel records were switched during a launch");
  if (!on && kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) expect_migrations_read();
  kind_enabled.at(kind) = on;
  if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER &&
      setting("FAKE_CUPTI_BUSY_PAGES", 0) != 0) {
    fake_cuda_migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                      CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE, 4096);
  }
  return CUPTI_SUCCESS;
}

}  // namespace

extern "C" {

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = FAKE_CUPTI_MAJOR >= 13 ? 130001 : 20;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : nullptr;
  return *text != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* timestamp) {
  expect_attached();
  const CUpti_TimestampCallbackFunc clock = clients_clock;
  const clockid_t own = setting("FAKE_CUPTI_WSL", 0) != 0 ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME;
  *timestamp = clock != nullptr ? clock() : now(own);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  clients_clock = clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  uses_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                           void* data) {
  if (is_finalized.exchange(false)) {
    expect(!fake_cuda_is_capturing(), "attached during a capture");
    expect(fake_cuda_is_idle(), "attaching would wait for the GPU");
  }
  if (!initialise()) return CUPTI_ERROR_NOT_INITIALIZED;
  if (subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber_data = data;
  subscriber = callback;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&subscriber);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  if (static_cast<void*>(handle) != &subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
  subscriber = nullptr;
  switch_off(callback_enabled);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (static_cast<void*>(handle) != &subscriber) return CUPTI_ERROR_INVALID_PARAMETER;
  callback_enabled.at(domain).at(id) = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
  *name = name_of(domain, id);
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  buffers.set_callbacks(request, complete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return switch_kind(kind, true); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return switch_kind(kind, false); }

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* counters, std::uint32_t count) {
  int devices = 0;
  if (cuDeviceGetCount(&devices) != CUDA_SUCCESS) return CUPTI_ERROR_NOT_INITIALIZED;
  for (std::uint32_t i = 0; i < count; ++i) {
    counter_enabled.at(counters[i].kind) = counters[i].enable != 0;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, std::uint8_t per_thread,
                               std::uint32_t* number) {
  expect_attached();
  *number =
      fake_cuda_stream_number(stream == nullptr && per_thread != 0 ? CU_STREAM_PER_THREAD : stream);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  expect(setting("GPUWHY_DETACH", 0) == 1, "CUPTI was finalized under the tracer");
  expect(in_exit_callback, "finalized outside the exit of a call");
  expect(fake_cuda_is_idle(), "finalizing would wait for the GPU");
  expect(!fake_cuda_is_capturing(), "finalized during a capture");
  expect(!has_replayed_untraced_graph, "a graph that ran with records off would now fail");
  expect(threads_inside == 1, "finalizing would free the state of another thread");
  expect_migrations_read();
  is_finalized = was_finalized = true;
  ++own_dropped_records;
  stop_everything();
  switch_off(callback_enabled);
  clients_clock = nullptr;
  buffers.abandon();
  Life& past = *life.exchange(new Life);
  const std::lock_guard lock{past.mutex};
  for (auto& [kernel, name] : past.names) std::ranges::fill(name, '?');
  fake_cuda_restart_correlations();
  if (setting("FAKE_CUPTI_TELLS", 0) != 0) std::puts("finalized");
  return CUPTI_SUCCESS;
}

#if FAKE_CUPTI_MAJOR >= 13
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                              void* data, CUpti_SubscriberParams*) {
  return cuptiSubscribe(handle, callback, data);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t enable) {
  call_enabled[CUPTI_CB_DOMAIN_RUNTIME_API].at(id) = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, std::uint8_t enable) {
  call_enabled[CUPTI_CB_DOMAIN_DRIVER_API].at(id) = enable != 0;
  return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
  if (!initialise()) return CUPTI_ERROR_NOT_INITIALIZED;
  const std::uint64_t start = now();
  const CUptiResult result = buffers.flush((flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
  // Nothing says that each flush leaves a record.
  static std::atomic<unsigned> flushes = 0;
  if (!in_exit_callback || ++flushes % 2 == 0)
    on_overhead(CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH, start);
  return result;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                       CUpti_Activity** record) {
  expect_attached();
  std::uint8_t* next = buffer;
  if (*record != nullptr) {
    next = reinterpret_cast<std::uint8_t*>(*record) + record_size((*record)->kind);
  }
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  *dropped = buffers.take_dropped() + own_dropped_records.exchange(0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
