#include "tracer/hooks/cupti_entry.hpp"

#include <unwind.h>

#include <atomic>
#include <thread>

#include "tracer/hooks/function_patch.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy::cupti_entry {
namespace {

/// A thread may have read the function's address just before CUPTI withdrew it. Later ones come for
/// another tool that has attached CUPTI.
constexpr Nanos time_for_late_threads = second;
/// A thread that came before the patch is not counted. It has left after a few of the scheduler's
/// turns, which a first trace window outlasts anyway.
constexpr Nanos time_for_early_threads = 50 * millisecond;
/// Only one that needs a lock of the finalizing thread's could stay so long.
constexpr Nanos longest_wait_for_threads = 10 * second;

/// It takes a few integers and pointers, so six registers hold them all.
using Word = std::uintptr_t;
using Entry = Word (*)(Word, Word, Word, Word, Word, Word);

void* original = nullptr;
std::atomic<bool> is_patched = false;
std::atomic<Nanos> patched_at = 0;
std::atomic<int> visits = 0;
std::atomic<Nanos> shut_until = 0;

struct OwnVisits {
  int count = 0;
  bool finalizes = false;
};
thread_local OwnVisits own_visits;

Word enter_cupti(Word a, Word b, Word c, Word d, Word e, Word f) {
  OwnVisits& own = own_visits;
  ++visits, ++own.count;
  const Nanos until = shut_until;
  const bool is_shut = until != 0 && !own.finalizes && wire::now() < until;
  const auto entry = reinterpret_cast<Entry>(std::atomic_ref{original}.load());
  const Word result = is_shut ? 0 : entry(a, b, c, d, e, f);
  --visits, --own.count;
  return result;
}

struct Search {
  std::pair<std::uintptr_t, std::uintptr_t> addresses;
  std::uintptr_t last_of_cupti = 0;
  std::uintptr_t entry = 0;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* context, void* data) {
  auto& search = *static_cast<Search*>(data);
  const std::uintptr_t function = _Unwind_GetRegionStart(context);
  if (function >= search.addresses.first && function < search.addresses.second) {
    search.last_of_cupti = function;
  } else if (search.last_of_cupti != 0) {
    search.entry = search.last_of_cupti;
    return _URC_END_OF_STACK;
  }
  return _URC_NO_REASON;
}

}  // namespace

void guard(std::pair<std::uintptr_t, std::uintptr_t> cupti_addresses) {
  static std::atomic<bool> was_tried = false;
  if (was_tried || was_tried.exchange(true)) return;
  Search search{cupti_addresses};
  _Unwind_Backtrace(visit_frame, &search);
  const FunctionPatch patch{reinterpret_cast<void*>(search.entry),
                            reinterpret_cast<void*>(enter_cupti), &original};
  if (search.entry == 0 || !patch_functions({&patch, 1})) return;
  patched_at = wire::now();
  is_patched = true;
}

bool is_guarded() { return is_patched; }

void run_alone(const std::function<void()>& finalize) {
  OwnVisits& own = own_visits;
  own.finalizes = true;
  shut_until = INT64_MAX;
  std::this_thread::sleep_for(
      std::chrono::nanoseconds{patched_at + time_for_early_threads - wire::now()});
  const Nanos deadline = wire::now() + longest_wait_for_threads;
  while (visits != own.count && wire::now() < deadline) std::this_thread::yield();
  finalize();
  shut_until = wire::now() + time_for_late_threads;
  own.finalizes = false;
}

void open() { shut_until = 0; }

}  // namespace gpuwhy::cupti_entry
