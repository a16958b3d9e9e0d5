#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "recording/import/database.hpp"
#include "recording/import/trace_builder.hpp"

namespace gpuwhy::recording {

/// The host, processes and GPUs of an Nsight Systems export.
class NsightMachine {
 public:
  NsightMachine(Database& database, TraceBuilder& builder);

  /// From a globalPid or a globalTid, which hold a machine, a pid and a thread in 24-bit fields.
  ProcessId process(std::optional<std::int64_t> global_id);
  static ThreadId thread(std::optional<std::int64_t> global_id);

  /// The GPU that a process knows by this number. With CUDA_VISIBLE_DEVICES, each has its own 0.
  std::optional<GpuId> gpu(std::optional<std::int64_t> global_pid,
                           std::optional<std::int64_t> device);

  /// Fills in the catalog, once all rows have been read.
  void describe();

  /// The session's start, since 1970.
  std::optional<Nanos> start_time();

 private:
  void describe_gpus();
  void number_gpus();
  void describe_processes();
  void describe_host();
  void describe_command();

  Database& database_;
  TraceBuilder& builder_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> physical_ids_;  ///< By pid, device.
  std::map<GpuId, std::set<std::int64_t>> device_numbers_;
};

}  // namespace gpuwhy::recording
