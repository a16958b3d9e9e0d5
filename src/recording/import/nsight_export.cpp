#include "recording/import/nsight_export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>
#include <unordered_map>

#include "model/call_kind.hpp"
#include "recording/import/event_names.hpp"
#include "recording/import/nsight_collectives.hpp"
#include "recording/import/nsight_machine.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr std::string_view kernel_table = "CUPTI_ACTIVITY_KIND_KERNEL";
constexpr std::string_view copy_table = "CUPTI_ACTIVITY_KIND_MEMCPY";
constexpr std::string_view memset_table = "CUPTI_ACTIVITY_KIND_MEMSET";
constexpr std::string_view decompression_table = "CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS";
constexpr std::string_view graph_table = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
constexpr std::string_view call_table = "CUPTI_ACTIVITY_KIND_RUNTIME";
constexpr std::string_view range_table = "NVTX_EVENTS";

/// The values of the table ENUM_CUDA_MEM_KIND that are not plain device memory.
struct NsightMemory {
  static constexpr std::int64_t pageable = 0;
  static constexpr std::int64_t pinned = 1;
  static constexpr std::int64_t managed = 4;
  static constexpr std::int64_t managed_static = 6;
};

/// By the values of the table ENUM_CUDA_MEMCPY_OPER.
CopyDirection direction_of_copy_kind(std::optional<std::int64_t> kind) {
  using enum CopyDirection;
  constexpr std::array directions{
      unknown,          host_to_device,   device_to_host,   host_to_device,   device_to_host,
      device_to_device, device_to_device, device_to_device, device_to_device, host_to_host,
      peer_to_peer,     host_to_device,   device_to_host,   peer_to_peer};
  return kind >= 0 && kind < std::ssize(directions) ? directions[*kind] : unknown;
}

/// By the values of ENUM_CUDA_MEMCPY_OPER and ENUM_CUDA_UNIF_MEM_MIGRATION.
Migration migration_of(std::optional<std::int64_t> copy_kind, std::optional<std::int64_t> cause,
                       bool job_prefetches) {
  if (!(copy_kind >= 11 && copy_kind <= 13)) return Migration::none;
  constexpr std::int64_t unknown = 0;
  constexpr std::int64_t page_fault = 2;
  constexpr std::int64_t pages_near_fault = 3;
  if (cause.value_or(unknown) == unknown)
    return job_prefetches ? Migration::other : Migration::fault;
  return cause == page_fault || cause == pages_near_fault ? Migration::fault : Migration::other;
}

/// By the values of the table ENUM_CUPTI_SYNC_TYPE.
std::optional<DependencyKind> kind_of_sync_type(std::optional<std::int64_t> type) {
  using enum DependencyKind;
  constexpr std::array kinds{event_sync, stream_wait, stream_sync, device_sync};
  if (!(type >= 1 && type <= std::ssize(kinds))) return std::nullopt;
  return kinds[*type - 1];
}

/// Push/pop and start/end ranges, live or from a text file. The rest are marks and names.
bool is_nvtx_range(std::int64_t event_type) {
  return event_type == 59 || event_type == 60 || event_type == 70 || event_type == 71;
}

void check_is_export(const Database& database) {
  if (database.has("StringTable") && !database.has("StringIds")) {
    throw InputError{"it is a database of nvprof. Profile with `nsys profile` instead."};
  }
  bool is_known = database.has("StringIds") || database.has("META_DATA_EXPORT");
  for (const std::string_view table :
       {kernel_table, copy_table, memset_table, graph_table, call_table, range_table}) {
    if (!database.has(table)) continue;
    is_known = true;
    if (database.is_damaged() || (database.has(table, "start") && database.has(table, "end"))) {
      continue;
    }
    throw InputError{fmt::format("its table {} lacks the column start or end.", table)};
  }
  if (is_known) return;
  throw InputError{database.is_damaged()
                       ? "its SQLite database is cut or damaged. Export it again."
                       : "it is an SQLite database, but no export of Nsight Systems."};
}

class NsightImporter {
 public:
  explicit NsightImporter(Database& database) : database_{database} {}

  std::unique_ptr<EventSource> run() {
    database_.scan("StringIds", {"id", "value"}, [this](const DatabaseRow& row) {
      builder_.count_event();
      if (row[0]) strings_[*row[0]] = row.text(1);
    });
    read_kernels();
    read_copies();
    read_memsets();
    read_decompressions();
    read_graphs();
    refuse_graphics_work();
    read_calls();
    read_waits();
    read_overhead("PROFILER_OVERHEAD");
    read_overhead("CUPTI_ACTIVITY_KIND_OVERHEAD");
    read_ranges();
    read_memory_events();
    read_diagnostics();
    machine_.describe();
    const std::optional<Nanos> start_time = machine_.start_time();
    // A table may be gone without a trace, so no time is known to be whole.
    if (database_.is_damaged()) builder_.mark_cut(std::nullopt);
    return builder_.finish(start_time);
  }

 private:
  /// A column that refers to StringIds, or else holds the text itself.
  std::string_view string_at(const DatabaseRow& row, int column) const {
    const std::optional<std::int64_t> id = row[column];
    if (!id) return row.text(column);
    const auto found = strings_.find(*id);
    return found == strings_.end() ? std::string_view{} : found->second;
  }

  /// Adds `op` with the columns that every scan of GPU work asks for first.
  void add_op(const DatabaseRow& row, GpuOp op) {
    const std::optional<GpuId> gpu = machine_.gpu(row[2], row[3]);
    if (!row[0] || !row[1] || !gpu) return builder_.skip_op();
    op.start = *row[0];
    op.end = *row[1];
    op.process = machine_.process(row[2]);
    op.gpu = *gpu;
    if (!row[4]) builder_.lack_streams();
    set_count(op.stream, row[4]);
    op.correlation = static_cast<Correlation>(row[5].value_or(0));
    op.in_graph |= row[6].value_or(0) != 0;
    builder_.add(op);
  }

  void read_kernels() {
    const auto add = [this](const DatabaseRow& row) {
      std::string_view name = string_at(row, 7);
      if (name.empty()) name = string_at(row, 8);
      GpuOp op{.name = builder_.name(name.empty() ? "(unnamed kernel)" : name)};
      for (int axis = 0; axis < 3; ++axis) {
        set_count(op.shape.grid[axis], row[9 + axis]);
        set_count(op.shape.block[axis], row[12 + axis]);
      }
      set_count(op.shape.registers_per_thread, row[15]);
      std::uint32_t dynamic_bytes = 0;
      set_count(op.shape.shared_bytes, row[16]);
      set_count(dynamic_bytes, row[17]);
      op.shape.shared_bytes += dynamic_bytes;
      add_op(row, op);
    };
    database_.scan(
        kernel_table,
        {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "graphNodeId",
         "demangledName", "shortName", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
         "registersPerThread", "staticSharedMemory", "dynamicSharedMemory"},
        add);
  }

  void read_copies() {
    const bool job_prefetches = std::ranges::any_of(
        strings_, [](const auto& entry) { return contains(entry.second, "MemPrefetch"); });
    const auto add = [&](const DatabaseRow& row) {
      GpuOp op{.kind = OpKind::copy,
               .direction = direction_of_copy_kind(row[8]),
               .pageable = row[9] == NsightMemory::pageable || row[10] == NsightMemory::pageable};
      op.migration = migration_of(row[8], row[11], job_prefetches);
      op.pageable &= op.migration == Migration::none;
      set_count(op.bytes, row[7]);
      add_op(row, op);
    };
    database_.scan(copy_table,
                   {"start", "end", "globalPid", "deviceId", "streamId", "correlationId",
                    "graphNodeId", "bytes", "copyKind", "srcKind", "dstKind", "migrationCause"},
                   add);
  }

  void read_memsets() {
    const auto add = [this](const DatabaseRow& row) {
      GpuOp op{.kind = OpKind::memset};
      set_count(op.bytes, row[7]);
      add_op(row, op);
    };
    database_.scan(memset_table,
                   {"start", "end", "globalPid", "deviceId", "streamId", "correlationId",
                    "graphNodeId", "bytes"},
                   add);
  }

  /// An engine beside the SMs does these, from memory whose kind the export does not give.
  void read_decompressions() {
    const auto add = [this](const DatabaseRow& row) {
      GpuOp op{.kind = OpKind::copy};
      set_count(op.bytes, row[7]);
      add_op(row, op);
    };
    database_.scan(decompression_table,
                   {"start", "end", "globalPid", "deviceId", "streamId", "correlationId",
                    "graphNodeId", "sourceBytes"},
                   add);
  }

  void refuse_graphics_work() {
    if (!builder_.tables().rows<GpuOp>().empty()) return;
    for (const char* table : {"VULKAN_WORKLOAD", "OPENGL_WORKLOAD", "DX12_WORKLOAD"}) {
      bool has_rows = false;
      database_.scan(table, {"start"}, [&](const DatabaseRow&) { has_rows = true; });
      if (!has_rows) continue;
      throw InputError{fmt::format(
          "its GPU work is that of a graphics API, in {}. gpuwhy reads only CUDA's.", table)};
    }
  }

  /// By default nsys traces a graph as a whole. Without these rows its time would look idle.
  void read_graphs() {
    const std::size_t ops_before = builder_.tables().rows<GpuOp>().size();
    const auto add = [this](const DatabaseRow& row) {
      const NameId name = builder_.name(fmt::format("CUDA graph {}", row[6].value_or(0)));
      add_op(row, {.name = name, .in_graph = true});
    };
    database_.scan(
        graph_table,
        {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "graphId"}, add);
    if (builder_.tables().rows<GpuOp>().size() == ops_before) return;
    builder_.catalog().notes.push_back(
        {"whole-graphs",
         "Each CUDA graph was traced as a whole, and counts as one kernel. To see inside, profile "
         "with `nsys profile --cuda-graph-trace=node`."});
  }

  void read_calls() {
    const auto add = [this](const DatabaseRow& row) {
      if (!row[0] || !row[1]) return builder_.skip_host_event();
      const std::string_view name = plain_call_name(string_at(row, 3));
      builder_.add(HostCall{
          *row[0], *row[1], builder_.name(name), static_cast<Correlation>(row[4].value_or(0)),
          NsightMachine::thread(row[2]), machine_.process(row[2]), classify_call(name)});
    };
    database_.scan(call_table, {"start", "end", "globalTid", "nameId", "correlationId"}, add);
  }

  void read_waits() {
    constexpr std::string_view record_table = "CUPTI_ACTIVITY_KIND_CUDA_EVENT";
    constexpr std::string_view sync_table = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
    const auto add = [this](const DatabaseRow& row, DependencyKind kind, Nanos start) {
      using enum DependencyKind;
      Wait wait{{.start = start,
                 .correlation = static_cast<Correlation>(row[1].value_or(0)),
                 .process = machine_.process(row[0]),
                 .kind = kind}};
      if (kind != event_sync && kind != device_sync) {
        const std::optional<std::uint32_t> stream = stream_number(row[2]);
        if (!stream) return;
        wait.stream = *stream;
      }
      // Since CUDA 12.8 each record has a number of its own, which also holds across contexts.
      if (kind != stream_sync && kind != device_sync) {
        const bool has_sync_id = row[4] > 0 && row[4] < UINT32_MAX;
        set_count(wait.event, has_sync_id ? *row[4] + (std::int64_t{1} << 32) : row[3]);
      }
      builder_.add(wait);
    };
    database_.scan(record_table,
                   {"globalPid", "correlationId", "streamId", "eventId", "eventSyncId"},
                   [&](const DatabaseRow& row) { add(row, DependencyKind::event_record, 0); });
    database_.scan(
        sync_table,
        {"globalPid", "correlationId", "streamId", "eventId", "eventSyncId", "syncType", "start"},
        [&](const DatabaseRow& row) {
          const std::optional<DependencyKind> kind = kind_of_sync_type(row[5]);
          if (kind && row[6]) add(row, *kind, *row[6]);
        });
  }

  void read_overhead(std::string_view table) {
    std::unordered_map<std::int64_t, std::string> types;
    database_.scan("ENUM_CUPTI_OVERHEAD_TYPE", {"id", "name"},
                   [&](const DatabaseRow& row) { types[row[0].value_or(-1)] = row.text(1); });
    const auto add = [&](const DatabaseRow& row) {
      if (!row[0] || !row[1] || !row[2]) return;
      const std::string_view name = string_at(row, 3);
      const auto type = row[4] ? types.find(*row[4]) : types.end();
      builder_.add(HostCall{*row[0], *row[1], builder_.name(name), 0, NsightMachine::thread(row[2]),
                            machine_.process(row[2]),
                            overhead_kind(type == types.end() ? name : type->second)});
    };
    database_.scan(table, {"start", "end", "globalTid", "nameId", "overheadType"}, add);
  }

  void read_ranges() {
    NsightCollectives collectives;
    Nanos last_end = 0;
    for (const GpuOp& op : builder_.tables().rows<GpuOp>()) last_end = std::max(last_end, op.end);
    const auto add = [&](const DatabaseRow& row) {
      if (!row[0] || !(row[3] ? is_nvtx_range(*row[3]) : row[1].has_value())) return;
      const std::string_view text = row.text(4).empty() ? string_at(row, 5) : row.text(4);
      // PyTorch's emit_nvtx numbers each range, which would make every name a new one.
      const std::string_view name =
          text.substr(0, std::min(text.find(", seq = "), text.find(", op_id = ")));
      // A range without an end was still open when the capture stopped.
      const Range range{*row[0],
                        row[1].value_or(std::max(*row[0], last_end)),
                        builder_.name(name),
                        NsightMachine::thread(row[2]),
                        machine_.process(row[2]),
                        name == text ? RangeKind::annotation : pytorch_range_kind(name)};
      builder_.add(range);
      collectives.add(range, name, row.text(6));
    };
    database_.scan(range_table,
                   {"start", "end", "globalTid", "eventType", "text", "textId", "binaryData"}, add);
    collectives.finish(builder_);
  }

  void read_memory_events() {
    const auto add = [this](const DatabaseRow& row) {
      const std::optional<GpuId> gpu = machine_.gpu(row[1], row[2]);
      if (!row[0] || !gpu || !row[4] || !row[5] || row[4] == NsightMemory::pageable) return;
      MemoryEvent event{.start = *row[0],
                        .process = machine_.process(row[1]),
                        .gpu = *gpu,
                        .released = row[5] == 1};
      set_count(event.bytes, row[3]);
      if (row[4] == NsightMemory::pinned) event.kind = MemoryKind::pinned;
      if (row[4] == NsightMemory::managed || row[4] == NsightMemory::managed_static) {
        event.kind = MemoryKind::managed;
      }
      builder_.add(event);
    };
    database_.scan("CUDA_GPU_MEMORY_USAGE_EVENTS",
                   {"start", "globalPid", "deviceId", "bytes", "memKind", "memoryOperationType"},
                   add);
  }

  void read_diagnostics() {
    bool lost_events = false;
    database_.scan("DIAGNOSTIC_EVENT", {"text"}, [&](const DatabaseRow& row) {
      lost_events |= contains(row.text(0), "Not all CUDA events");
    });
    if (!lost_events) return;
    builder_.catalog().notes.push_back(
        {"nsight-lost-events",
         "Nsight Systems warns that it may have missed CUDA events, so idle time may be "
         "overstated."});
  }

  Database& database_;
  TraceBuilder builder_{Origin::nsight_export};
  NsightMachine machine_{database_, builder_};
  std::unordered_map<std::int64_t, std::string> strings_;
};

}  // namespace

std::unique_ptr<EventSource> import_nsight_export(const std::string& path) {
  Database database{path};
  check_is_export(database);
  return NsightImporter{database}.run();
}

}  // namespace gpuwhy::recording
