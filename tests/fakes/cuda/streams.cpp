// The fake driver's streams and events. Streams run side by side.

#include "streams.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "api_call.hpp"

using namespace fake_cuda;

struct CUstream_st {
  std::array<std::uint64_t, 8> busy_until{};  ///< By device.
  std::atomic<bool> is_capturing = false;
};

extern "C" decltype(cuStreamSynchronize) cuStreamSynchronize_ptsz;

struct CUevent_st {
  std::uint64_t done = 0;
};

namespace {

std::mutex streams_mutex;
std::array<CUstream_st, 8> streams;  // The default one, the per-thread one, and the job's.
std::array<CUevent_st, 8> events;
thread_local int chosen_stream = 0;

bool is_per_thread() { return chosen_stream == 1; }

CUstream_st& stream_of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return streams[0];
  if (handle == CU_STREAM_PER_THREAD) return streams[1];
  expect(handle >= streams.data() && handle <= &streams.back(), "a wild stream was used");
  return *handle;
}

std::uint64_t& busy_until() {
  return streams.at(chosen_stream).busy_until.at(current_device_number());
}

std::uint64_t device_busy_until() {
  std::uint64_t idle = 0;
  for (const CUstream_st& stream : streams)
    idle = std::max(idle, stream.busy_until.at(current_device_number()));
  return idle;
}

template <class Read>
void wait_until(const Read& read_time) {
  std::unique_lock lock{streams_mutex};
  const std::uint64_t end = read_time();
  lock.unlock();
  for (std::uint64_t time = now(); time < end; time = now()) {
    std::this_thread::sleep_for(std::chrono::nanoseconds{end - time});
  }
  deliver_downloads();
}

}  // namespace

CUstream fake_cuda::current_stream() {
  return chosen_stream < 2 ? nullptr : &streams.at(chosen_stream);
}

CUstream fake_cuda::launch_stream() {
  return is_per_thread() ? CU_STREAM_PER_THREAD : current_stream();
}

bool fake_cuda::enqueue(Work& work, int microseconds) {
  const std::lock_guard lock{streams_mutex};
  if (streams.at(chosen_stream).is_capturing) return false;
  work.stream = fake_cuda_stream_number(&streams.at(chosen_stream));
  work.start = std::max(now(), busy_until());
  busy_until() = work.end = work.start + microseconds * std::uint64_t{1000};
  return true;
}

void fake_cuda::wait_for_stream() { wait_until(busy_until); }

void fake_cuda::wait_for_device() { wait_until(device_busy_until); }

extern "C" {

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = stream_of(stream).is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                           : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) { return *event = new CUevent_st, CUDA_SUCCESS; }
CUresult cuEventDestroy_v2(CUevent event) { return delete event, CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent event) {
  return event->done <= now() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuCtxRecordEvent(CUcontext, CUevent event) {
  expect(!fake_cuda_is_capturing(), "a context's event would end a capture");
  const std::lock_guard lock{streams_mutex};
  event->done = device_busy_until();
  return CUDA_SUCCESS;
}

std::uint32_t fake_cuda_stream_number(CUstream stream) {
  return static_cast<std::uint32_t>(7 + 10 * (&stream_of(stream) - streams.data()));
}

void fake_cuda_set_stream(int stream) { chosen_stream = stream; }

void fake_cuda_set_capturing(int on) {
  next_entry_does([=] { streams.at(chosen_stream).is_capturing = on != 0; });
  on != 0 ? cuStreamBeginCapture(current_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL)
          : cuStreamEndCapture(current_stream(), nullptr);
}

bool fake_cuda_is_capturing() {
  return std::ranges::any_of(streams, [](auto& stream) { return stream.is_capturing.load(); });
}

bool fake_cuda_is_idle() {
  const std::lock_guard lock{streams_mutex};
  return std::ranges::all_of(
      streams, [](auto& stream) { return std::ranges::max(stream.busy_until) <= now(); });
}

void fake_cuda_record_event(int event) {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaEventRecord_v3020);
  next_entry_does([=] {
    const std::lock_guard lock{streams_mutex};
    events.at(event).done = busy_until();
  });
  (is_per_thread() ? cuEventRecord_ptsz : cuEventRecord)(&events.at(event), current_stream());
}

void fake_cuda_record_in_wild_stream() {
  const cuEventRecord_params parameters{events.data(), reinterpret_cast<CUstream>(0xBAD0)};
  driver_call(CUPTI_DRIVER_TRACE_CBID_cuEventRecord, &parameters)
      .returns(CUDA_ERROR_INVALID_HANDLE);
}

void fake_cuda_wait_for_event(int event) {
  next_entry_does([=] {
    const std::lock_guard lock{streams_mutex};
    busy_until() = std::max(busy_until(), events.at(event).done);
  });
  (is_per_thread() ? cuStreamWaitEvent_ptsz : cuStreamWaitEvent)(current_stream(),
                                                                 &events.at(event), 0);
}

void fake_cuda_synchronize_event(int event) {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaEventSynchronize_v3020);
  next_entry_does([=] { wait_until([=] { return events.at(event).done; }); });
  cuEventSynchronize(&events.at(event));
}

void fake_cuda_poll_event(int event) {
  const cuEventQuery_params parameters{&events.at(event)};
  const ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuEventQuery, &parameters);
  wait_until([&] { return parameters.hEvent->done; });
}

void fake_cuda_synchronize_stream() {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020);
  next_entry_does(wait_for_stream);
  (is_per_thread() ? cuStreamSynchronize_ptsz : cuStreamSynchronize)(current_stream());
}

}  // extern "C"
