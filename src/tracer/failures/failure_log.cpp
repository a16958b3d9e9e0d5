#include "tracer/failures/failure_log.hpp"

#include "tracer/failures/failure_arguments.hpp"
#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

static_assert(out_of_memory_error == CUDA_ERROR_OUT_OF_MEMORY &&
              out_of_memory_error == cudaErrorMemoryAllocation);
static_assert(assert_error == CUDA_ERROR_ASSERT && assert_error == cudaErrorAssert);

constexpr std::size_t max_waiting_failures = 1024;
/// Less than the least limit for a hang, which is 3 s.
constexpr Nanos least_listed_wait = 3 * second / 2;
/// A job may live on failed allocations. So it is held at a few in a row, and then only rarely.
constexpr Nanos time_per_shortage_hold = 60 * second;
constexpr Nanos shortage_holds_in_a_row = 8;

/// Of the thread's last driver call that failed.
thread_local std::pair<Correlation, std::optional<MemoryRequest>> last_request;

/// Pinning and managed memory fail with the same code when the host is short.
bool uses_host_memory(std::string_view function) {
  return function.find("Host") != function.npos || function.ends_with("Managed");
}

}  // namespace

FailureLog::FailureLog(StackSampler& stacks, RowQueue& rows) : stacks_{stacks}, launches_{rows} {
  shielded([this] { driver_.emplace(); });
}

bool FailureLog::on_return(bool is_drivers, const TracedCalls::Call& function, bool is_outermost,
                           const CUpti_CallbackData& call) {
  if (call.functionReturnValue == nullptr) return false;
  const auto error = *static_cast<const std::uint32_t*>(call.functionReturnValue);
  if (error != 0) return on_error(error, is_drivers, function, is_outermost, call);
  launches_.on_success(is_drivers, function, call);
  if (is_short_of_memory_ && launches_kernels(function.kind) &&
      is_short_of_memory_.exchange(false)) {
    keep({.start = wire::now(), .correlation = call.correlationId}, "");
  }
  return false;
}

bool FailureLog::on_error(std::uint32_t error, bool is_drivers, const TracedCalls::Call& function,
                          bool is_outermost, const CUpti_CallbackData& call) {
  const FailedCall row{.start = wire::now(), .error = error, .correlation = call.correlationId};
  if (find_sticky_error(error) != nullptr) return on_fault(row, function.name);
  if (error != out_of_memory_error) return false;
  if (is_drivers)
    last_request = {row.correlation, memory_request(function.id, call.functionParams)};
  // The runtime may yet make room, and try again.
  return is_outermost && on_shortage(row, function);
}

bool FailureLog::on_fault(const FailedCall& row, std::string_view function) {
  if (has_faulted_.exchange(true)) return false;
  stacks_.sample_failure(row.correlation);
  keep_unfinished(row.start);
  keep(row, function);
  return true;
}

bool FailureLog::on_shortage(FailedCall row, const TracedCalls::Call& function) {
  const MemoryRequest request = last_request.first == row.correlation
                                    ? last_request.second.value_or(MemoryRequest{})
                                    : MemoryRequest{};
  if (request.is_for_host || uses_host_memory(function.name)) return false;
  CUdevice device = request.device.value_or(0);
  row.is_gpu_known = request.device || (driver_ && driver_->device(&device) == CUDA_SUCCESS);
  row.gpu = static_cast<GpuId>(device);
  row.bytes = request.bytes;
  stacks_.sample_failure(row.correlation);
  keep(row, function.name);
  const bool is_repeated = is_short_of_memory_.exchange(true);

  const Nanos paid = holds_paid_until_;
  if (paid > row.start) return false;
  holds_paid_until_ = std::max(paid, row.start - shortage_holds_in_a_row * time_per_shortage_hold) +
                      time_per_shortage_hold;
  // PyTorch frees its cache and tries once more before it raises.
  if (is_repeated) stacks_.wait_for_tensor_count();
  return true;
}

void FailureLog::keep(const FailedCall& row, std::string_view function) {
  const std::lock_guard lock{mutex_};
  // The last one tells whether the job went on.
  if (calls_.size() == max_waiting_failures) calls_.pop_back();
  calls_.emplace_back(row, function);
}

void FailureLog::keep_unfinished(Nanos now) {
  std::vector<Named<LoggedLaunch>> rows = launches_.unfinished(now);
  const std::lock_guard lock{mutex_};
  unfinished_ = std::move(rows);
}

void FailureLog::watch_wait(const wire::Progress& progress) {
  const Nanos length = progress.sent - wait_began_;
  if (std::exchange(seen_launches_, progress.launches) != progress.launches || wait_began_ == 0) {
    if (std::exchange(is_wait_listed_, false)) longest_wait_ = length;
    wait_began_ = progress.sent;
    return;
  }
  // A job whose every step waits for seconds needs no list for each.
  const bool is_long = length > std::max(least_listed_wait, longest_wait_);
  if (!is_long || is_wait_listed_ || progress.threads_in_cuda == 0 || has_faulted_) return;
  is_wait_listed_ = true;
  keep_unfinished(progress.sent);
}

void FailureLog::move_to(Outbox& outbox, int device_count) {
  std::unique_lock lock{mutex_};
  std::vector<Named<FailedCall>> calls = std::exchange(calls_, {});
  std::vector<Named<LoggedLaunch>> unfinished = std::exchange(unfinished_, {});
  lock.unlock();
  for (auto& [row, name] : unfinished) {
    row.name = outbox.name(name);
    outbox.add(row);
  }
  for (auto& [row, name] : calls) {
    row.name = outbox.name(name);
    if (row.gpu >= device_count) std::tie(row.gpu, row.is_gpu_known) = std::pair{GpuId{}, false};
    outbox.add(row);
  }
  if (!calls.empty()) outbox.send();
}

}  // namespace gpuwhy
