#include "tracer/streams/stream_log.hpp"

#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

/// Stands for the start of a call that began between trace windows.
constexpr Nanos untraced_start = 0;

}  // namespace

StreamLog::StreamLog(const Cupti& cupti, RowQueue& rows) : cupti_{cupti}, rows_{rows} {
  if (cupti_.stream_id) shielded([this] { driver_.emplace(); });
}

void StreamLog::on_call(CUpti_CallbackId driver_call, const CUpti_CallbackData& call,
                        bool is_traced) {
  thread_local Nanos entered = untraced_start;
  if (call.callbackSite == CUPTI_API_ENTER) {
    entered = is_traced ? wire::now() : untraced_start;
    return;
  }
  // Handles are safe to ask about only once the driver has accepted them.
  const auto* result = static_cast<const CUresult*>(call.functionReturnValue);
  if (!driver_ || result == nullptr || *result != CUDA_SUCCESS) return;
  const auto read_copy_of_call = copy_reader(driver_call);
  if (read_copy_of_call != nullptr) {
    add_copy(read_copy_of_call(call.functionParams), call, entered);
  } else if (entered == untraced_start) {
    uploads_.stop_awaiting_downloads();
  } else {
    add_dependency(dependency_reader(driver_call)(call.functionParams), call, entered);
  }
}

void StreamLog::add_dependency(const DependencyArguments& given, const CUpti_CallbackData& call,
                               Nanos start) {
  Dependency row{.start = start,
                 .event = reinterpret_cast<std::uintptr_t>(given.event),
                 .correlation = call.correlationId,
                 .kind = given.kind};
  if (given.stream != nullptr) {
    // A captured call becomes an edge inside a graph, and orders nothing now.
    if (given.kind != DependencyKind::stream_sync && is_being_captured(*driver_, given.stream))
      return;
    const std::optional<std::uint32_t> stream = number_of(given.stream, call.context);
    if (!stream) return uploads_.stop_awaiting_downloads();
    row.stream = *stream;
  }
  rows_.add(row);
  uploads_.on_dependency(row, reinterpret_cast<std::uintptr_t>(call.context));
}

void StreamLog::add_copy(const CopyArguments& given, const CUpti_CallbackData& call, Nanos start) {
  const bool is_large = given.bytes >= Fingerprint::least_bytes;
  const bool may_have_waited =
      given.stream == nullptr || (!is_large && given.direction != CopyDirection::host_to_device);
  if (may_have_waited) uploads_.stop_awaiting_downloads();
  if (!is_large || (given.stream != nullptr && is_being_captured(*driver_, given.stream))) return;

  // Also where the call names its direction: reading managed memory would move its pages.
  const Memory source = memory_at(given.source);
  const Memory destination = memory_at(given.destination);
  const bool is_upload = destination == Memory::not_the_hosts;
  if (is_upload == (source == Memory::not_the_hosts)) return;
  const HostCopy copy{start,
                      {is_upload ? given.source : given.destination, given.bytes},
                      reinterpret_cast<std::uintptr_t>(call.context),
                      start != untraced_start};
  if (is_upload) {
    std::optional<CheckedUpload> row = uploads_.on_upload(copy);
    if (!row) return;
    row->correlation = call.correlationId;
    rows_.add(*row);
  } else if (given.stream == nullptr || destination == Memory::pageable) {
    uploads_.on_download(copy, std::nullopt);
  } else {
    // Between windows there may be no CUPTI to ask.
    const auto stream = copy.is_traced ? number_of(given.stream, call.context) : std::nullopt;
    uploads_.on_download(copy, stream.value_or(UINT32_MAX));
  }
}

std::optional<std::uint32_t> StreamLog::number_of(CUstream stream, CUcontext context) const {
  const bool is_per_thread = stream == CU_STREAM_PER_THREAD;
  const bool is_default = is_per_thread || stream == CU_STREAM_LEGACY;
  std::uint32_t number = 0;
  // Any other stream may belong to a context that is not the thread's current one.
  const CUptiResult result =
      cupti_.stream_id(is_default ? context : nullptr, is_default ? nullptr : stream,
                       static_cast<std::uint8_t>(is_per_thread), &number);
  return result == CUPTI_SUCCESS ? std::optional{number} : std::nullopt;
}

StreamLog::Memory StreamLog::memory_at(std::uintptr_t address) const {
  unsigned type = 0;
  unsigned is_managed = 0;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* values[] = {&type, &is_managed};
  // For an address that the driver does not know, this succeeds with zeros.
  if (driver_->pointer_attributes(2U, wanted, values, address) != CUDA_SUCCESS || is_managed != 0) {
    return Memory::not_the_hosts;
  }
  if (type == 0) return Memory::pageable;
  return type == CU_MEMORYTYPE_HOST ? Memory::pinned : Memory::not_the_hosts;
}

}  // namespace gpuwhy
