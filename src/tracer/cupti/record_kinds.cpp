#include "tracer/cupti/record_kinds.hpp"

#include <array>

namespace gpuwhy {
namespace {

struct FirstFailure {
  const Cupti& cupti;
  bool on;
  CUptiResult result = CUPTI_SUCCESS;

  void note(CUptiResult next) {
    if (result == CUPTI_SUCCESS) result = next;
  }
  void switch_kinds(std::initializer_list<CUpti_ActivityKind> kinds) {
    for (const auto kind : kinds) note(on ? cupti.enable(kind) : cupti.disable(kind));
  }
};

CUptiResult switch_migrations(const Cupti& cupti, bool on) {
  constexpr auto kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
  if (!on) return cupti.disable(kind);
  if (!cupti.configure_unified_memory) return CUPTI_ERROR_NOT_SUPPORTED;
  const auto counter = [](CUpti_ActivityUnifiedMemoryCounterKind which) {
    return CUpti_ActivityUnifiedMemoryCounterConfig{
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, which, 0, 1};
  };
  std::array counters{counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD)};
  const CUptiResult result =
      cupti.configure_unified_memory(counters.data(), std::uint32_t{counters.size()});
  return result != CUPTI_SUCCESS ? result : cupti.enable(kind);
}

CUptiResult switch_optional(const Cupti& cupti, OptionalKind kind, bool on) {
  if (kind == OptionalKind::migrations) return switch_migrations(cupti, on);
  constexpr auto decompression = CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS;
  return on ? cupti.enable(decompression) : cupti.disable(decompression);
}

CUptiResult switch_rare_records(const RecordKinds& kinds, bool on) {
  FirstFailure all{kinds.cupti, on};
  all.switch_kinds({CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_OVERHEAD});
  // Early releases of CUPTI 12 record every call or none.
  if (kinds.cupti.enable_driver_api) {
    all.note(kinds.cupti.enable_driver_api(RecordKinds::probe_call, on));
  } else {
    all.switch_kinds({CUPTI_ACTIVITY_KIND_DRIVER});
  }
  return all.result;
}

}  // namespace

CUptiResult RecordKinds::claim() const {
  const CUptiResult result = cupti.register_buffer_callbacks(lend_buffer, take_buffer_back);
  return result != CUPTI_SUCCESS ? result : switch_rare_records(*this, true);
}

CUptiResult RecordKinds::release() const { return switch_rare_records(*this, false); }

void RecordKinds::flush(bool is_forced) const {
  if (buffers.is_any_lent_before(wire::now()))
    cupti.flush_all(is_forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

CUptiResult RecordKinds::add(OptionalKind kind) const {
  const CUptiResult result = switch_optional(cupti, kind, true);
  optional.settle(kind, result == CUPTI_SUCCESS);
  return result;
}

CUptiResult RecordKinds::switch_work(bool on) const {
  FirstFailure all{cupti, on};
  all.switch_kinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                    CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET});
  for (const OptionalKind kind : OptionalRecords::all) {
    // A refusal must not end all tracing. Asking again leads to its note.
    if (optional.is_granted(kind) && switch_optional(cupti, kind, on) != CUPTI_SUCCESS && on) {
      optional.ask_again(kind);
    }
  }
  return all.result;
}

}  // namespace gpuwhy
