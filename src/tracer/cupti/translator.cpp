#include "tracer/cupti/translator.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_calling_threads = 1 << 14;

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

CopyDirection direction_of(std::uint8_t copy_kind) {
  switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return CopyDirection::host_to_device;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return CopyDirection::device_to_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return CopyDirection::device_to_device;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return CopyDirection::host_to_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return CopyDirection::peer_to_peer;
    default:
      return CopyDirection::unknown;
  }
}

CopyDirection direction_of(CUpti_ActivityUnifiedMemoryCounterKind counter) {
  switch (counter) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      return CopyDirection::host_to_device;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      return CopyDirection::device_to_host;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
      return CopyDirection::peer_to_peer;
    default:
      return CopyDirection::unknown;
  }
}

/// Nothing for a module's static variables, which the job neither allocates nor frees.
std::optional<MemoryKind> memory_kind_of(CUpti_ActivityMemoryKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
      return MemoryKind::device;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
      return MemoryKind::pinned;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
      return MemoryKind::managed;
    default:
      return std::nullopt;
  }
}

std::pair<CallKind, std::string_view> describe_overhead(CUpti_ActivityOverheadKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
      return {CallKind::compile, "JIT compilation"};
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
      return {CallKind::compile, "Module loading"};
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
      return {CallKind::compile, "Lazy function loading"};
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
      return {CallKind::queue_full, "Command buffer full"};
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH:
      return {CallKind::tracer, "CUPTI buffer flush"};
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
      return {CallKind::tracer, "CUPTI instrumentation"};
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
      return {CallKind::tracer, "CUPTI resource"};
    case CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST:
      return {CallKind::tracer, "CUPTI buffer request"};
    default:
      return {CallKind::other, ""};
  }
}

}  // namespace

void Translator::translate(const ActivityBuffer& buffer) {
  buffer_lent_ = buffer.lent;
  CUpti_Activity* record = nullptr;
  CUptiResult result = buffer.used == 0 ? CUPTI_ERROR_MAX_LIMIT_REACHED : CUPTI_SUCCESS;
  while (result == CUPTI_SUCCESS) {
    result = cupti_.next_record(buffer.bytes.get(), buffer.used, &record);
    if (result == CUPTI_SUCCESS) translate(*record);
  }
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) outbox_.lose({buffer.lent, wire::now(), 1});
  outbox_.send_if_large();
}

void Translator::translate(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return add_kernel(as<CUpti_ActivityKernel9>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return add_copy(as<CUpti_ActivityMemcpy5>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return add_copy(as<CUpti_ActivityMemcpyPtoP4>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return add_memset(as<CUpti_ActivityMemset4>(record));
    case CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS: {
      // A copy engine does it. CUPTI gives only the compressed size.
      const auto& batch = as<CUpti_ActivityMemDecompress>(record);
      return add_op(batch, {.bytes = batch.sourceBytes,
                            .kind = OpKind::copy,
                            .direction = CopyDirection::device_to_device});
    }
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return add_migration(as<CUpti_ActivityUnifiedMemoryCounter2>(record));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return add_memory(as<CUpti_ActivityMemory3>(record));
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return add_overhead(as<CUpti_ActivityOverhead>(record));
    default:
      return;
  }
}

void Translator::add_kernel(const CUpti_ActivityKernel9& kernel) {
  const auto wide = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  const auto narrow = [](std::int32_t value) { return static_cast<std::uint16_t>(value); };
  const LaunchShape shape{{wide(kernel.gridX), wide(kernel.gridY), wide(kernel.gridZ)},
                          {narrow(kernel.blockX), narrow(kernel.blockY), narrow(kernel.blockZ)},
                          kernel.registersPerThread,
                          wide(kernel.staticSharedMemory) + wide(kernel.dynamicSharedMemory)};
  const NameId name = kernel.name != nullptr ? outbox_.name(kernel.name) : 0;
  add_op(kernel, {.name = name, .shape = shape, .kind = OpKind::kernel});
}

template <class Copy>
void Translator::add_copy(const Copy& copy) {
  const bool pageable = copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                        copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  add_op(copy, {.bytes = copy.bytes,
                .kind = OpKind::copy,
                .direction = direction_of(copy.copyKind),
                .pageable = pageable});
}

void Translator::add_memset(const CUpti_ActivityMemset4& memset) {
  add_op(memset, {.bytes = memset.bytes, .kind = OpKind::memset});
}

void Translator::add_migration(const CUpti_ActivityUnifiedMemoryCounter2& counter) {
  // To CUPTI a prefetch is the driver's own, of the pages around a fault.
  const bool is_fault = counter.flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE ||
                        counter.flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH;
  GpuOp op{.bytes = counter.value,
           .kind = OpKind::copy,
           .direction = direction_of(counter.counterKind),
           .migration = is_fault ? Migration::fault : Migration::other};
  if (op.direction == CopyDirection::unknown || !set_times(op, counter.start, counter.end)) return;
  // Pages go on moving while their records are being switched on, which takes long.
  for (const Interval& pause : last_pauses_) {
    if (pause.contains(op.start)) return;
  }
  ++migrations_;
  const std::uint32_t device =
      op.direction == CopyDirection::device_to_host ? counter.srcId : counter.dstId;
  if (device >= device_count_) return outbox_.lose(hole_for(op));
  op.gpu = static_cast<GpuId>(device);
  outbox_.add(op);
}

/// False for an operation that is counted as lost instead.
bool Translator::set_times(GpuOp& op, std::uint64_t cupti_start, std::uint64_t cupti_end) {
  const std::optional<Nanos> start = clock_.convert(cupti_start);
  const std::optional<Nanos> end = clock_.convert(cupti_end);
  if (!start || !end || *end < *start) {
    // Still running at the last flush, or CUPTI had no room for its times.
    outbox_.lose({start && !end ? *start : buffer_lent_, wire::now(), 1});
    return false;
  }
  op.start = *start;
  op.end = *end;
  return true;
}

template <class Record>
void Translator::add_op(const Record& record, GpuOp op) {
  if (!set_times(op, record.start, record.end)) return;
  op.correlation = correlations_.of_cupti(record.correlationId);
  op.stream = record.streamId;
  op.gpu = static_cast<GpuId>(record.deviceId);
  if constexpr (requires { record.graphId; }) op.in_graph = record.graphId != 0;
  if (op.in_graph) {
    count_graph_node(op.correlation);
    // It is counted with the pause, and ended no later than its record says.
    if (spoiled_.drop(op.correlation)) return outbox_.lose({op.start, op.end, 0});
  }
  outbox_.add(op);
}

void Translator::count_graph_node(Correlation launch) {
  if (std::exchange(last_graph_launch_, launch) != launch) {
    constexpr double memory = 0.98;
    graph_launches_ = graph_launches_ * memory + 1;
    graph_nodes_ *= memory;
  }
  ++graph_nodes_;
}

void Translator::add_memory(const CUpti_ActivityMemory3& memory) {
  const std::optional<MemoryKind> kind = memory_kind_of(memory.memoryKind);
  // No call announces a `__managed__` variable.
  if (kind == MemoryKind::managed ||
      memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC) {
    optional_.need(OptionalKind::migrations);
  }
  if (!kind || !has_allocations_) return;
  const bool released = memory.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
  outbox_.add(MemoryEvent{clock_.convert(memory.timestamp).value_or(buffer_lent_), memory.bytes, 0,
                          static_cast<std::uint8_t>(memory.deviceId), *kind, released,
                          released ? 0 : memory.correlationId, memory.address});
}

void Translator::add_calls(const CallLog::Harvest& harvest) {
  for (auto [row, function] : harvest.calls) {
    if (calling_threads_.size() == max_calling_threads) calling_threads_.clear();
    calling_threads_.insert(row.thread);
    row.name = outbox_.name(function->name);
    outbox_.add(row);
    outbox_.send_if_large();
  }
  if (harvest.lost) outbox_.lose(*harvest.lost);
}

void Translator::add_overhead(const CUpti_ActivityOverhead& overhead) {
  const auto [kind, name] = describe_overhead(overhead.overheadKind);
  const ThreadId thread = overhead.objectId.pt.threadId;
  const std::optional<Nanos> start = clock_.convert(overhead.start);
  const std::optional<Nanos> end = clock_.convert(overhead.end);
  if (kind == CallKind::other || overhead.objectKind != CUPTI_ACTIVITY_OBJECT_THREAD || !start ||
      !end || *end < *start) {
    return;
  }
  // Buffers are also handled on our thread and on CUPTI's, where that delays nothing.
  const bool of_buffers = overhead.overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH ||
                          overhead.overheadKind == CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST;
  if (of_buffers && !calling_threads_.contains(thread)) return;
  outbox_.add(HostCall{*start, *end, outbox_.name(name), 0, thread, 0, kind});
}

}  // namespace gpuwhy
