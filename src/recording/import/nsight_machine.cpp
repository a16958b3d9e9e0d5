#include "recording/import/nsight_machine.hpp"

#include <algorithm>

#include "recording/format.hpp"
#include "recording/import/decimal.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr int global_id_field_bits = 24;
constexpr std::int64_t global_id_field = (1 << global_id_field_bits) - 1;

std::int64_t pid_in(std::optional<std::int64_t> global_id) {
  return global_id.value_or(0) >> global_id_field_bits & global_id_field;
}

/// From "NAME=VALUE;NAME=VALUE".
std::optional<int> rank_in_environment(std::string_view environment) {
  const std::string variables = ";" + std::string{environment};
  for (const std::string_view name :
       {";RANK=", ";OMPI_COMM_WORLD_RANK=", ";PMI_RANK=", ";SLURM_PROCID="}) {
    const std::size_t place = variables.find(name);
    if (place == std::string::npos) continue;
    const std::string_view rest = std::string_view{variables}.substr(place + name.size());
    int rank = -1;
    set_count(rank, parse_decimal(rest.substr(0, rest.find(';'))));
    if (rank >= 0) return rank;
  }
  return std::nullopt;
}

}  // namespace

NsightMachine::NsightMachine(Database& database, TraceBuilder& builder)
    : database_{database}, builder_{builder} {
  database_.scan("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const auto& row) {
    if (row[0] && row[1] && row[2]) physical_ids_[{*row[0], *row[1]}] = *row[2];
  });
}

ProcessId NsightMachine::process(std::optional<std::int64_t> global_id) {
  return builder_.process(global_id.value_or(0) & ~global_id_field);
}

ThreadId NsightMachine::thread(std::optional<std::int64_t> global_id) {
  return static_cast<ThreadId>(global_id.value_or(0) & global_id_field);
}

std::optional<GpuId> NsightMachine::gpu(std::optional<std::int64_t> global_pid,
                                        std::optional<std::int64_t> device) {
  const std::int64_t number = device.value_or(0);
  const auto physical = physical_ids_.find({pid_in(global_pid), number});
  const auto id = builder_.gpu(physical == physical_ids_.end() ? number : physical->second);
  if (id) device_numbers_[*id].insert(number);
  return id;
}

void NsightMachine::describe() {
  describe_gpus();
  number_gpus();
  describe_processes();
  describe_host();
  describe_command();
}

void NsightMachine::describe_gpus() {
  const bool by_cuda_number = physical_ids_.empty() && database_.has("TARGET_INFO_GPU", "cuDevice");
  const auto describe_one = [&](const DatabaseRow& row) {
    for (GpuDescription& gpu : builder_.catalog().gpus) {
      if (row[0] != *gpu.index) continue;
      gpu.model = valid_utf8(row.text(1));
      gpu.uuid = valid_utf8(row.text(2));
      if (!gpu.uuid.empty() && !gpu.uuid.starts_with("GPU-")) gpu.uuid.insert(0, "GPU-");
      gpu.bus_id = lower_case(valid_utf8(row.text(3)));
      set_count(gpu.memory_total_bytes, row[4]);
      set_count(gpu.sm_count, row[5]);
      gpu.compute_capability = compute_capability(row[6], row[7]);
    }
  };
  database_.scan("TARGET_INFO_GPU",
                 {by_cuda_number ? "cuDevice" : "id", "name", "uuid", "busLocation", "totalMemory",
                  "smCount", "computeMajor", "computeMinor"},
                 describe_one);
}

/// Gives the GPUs the numbers of the file's rows, if all processes agree on them.
void NsightMachine::number_gpus() {
  std::set<std::int64_t> taken;
  for (const auto& entry : device_numbers_) {
    if (entry.second.size() > 1 || !taken.insert(*entry.second.begin()).second) return;
  }
  for (const auto& entry : device_numbers_) {
    builder_.catalog().gpus[entry.first].index = static_cast<int>(*entry.second.begin());
  }
}

void NsightMachine::describe_processes() {
  std::map<std::int64_t, ProcessInfo*> by_global_pid;
  for (ProcessInfo& process : builder_.catalog().processes) {
    by_global_pid[process.pid] = &process;
    process.pid = pid_in(process.pid);
  }
  database_.scan("PROCESSES", {"globalPid", "name"}, [&](const DatabaseRow& row) {
    const auto found = by_global_pid.find(row[0].value_or(-1));
    if (found != by_global_pid.end()) found->second->name = valid_utf8(row.text(1));
  });
}

void NsightMachine::describe_host() {
  const std::vector<GpuOp>& ops = builder_.tables().rows<GpuOp>();
  // Under a launcher, nsys sees the rank of the node and not those of its processes.
  const bool is_one_rank = std::all_of(
      ops.begin(), ops.end(), [&](const GpuOp& op) { return op.process == ops.front().process; });
  RunInfo& run = builder_.catalog().run;
  database_.scan("TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](const DatabaseRow& row) {
    if (row.text(0) == "Hostname") run.hostname = valid_utf8(row.text(1));
    if (row.text(0) == "DeviceEnvironment" && is_one_rank) {
      run.rank = rank_in_environment(row.text(1));
    }
  });
}

void NsightMachine::describe_command() {
  constexpr std::string_view argument = "PROCESS_0:ARGUMENT_";
  std::map<std::int64_t, std::string> words;
  std::size_t bytes = 0;
  database_.scan("META_DATA_CAPTURE", {"name", "value"}, [&](const DatabaseRow& row) {
    const std::string_view name = row.text(0);
    std::optional<std::int64_t> place;
    if (name == "PROCESS_0:COMMAND") place = -1;
    if (name.starts_with(argument)) place = parse_decimal(name.substr(argument.size()));
    if (!place) return;
    bytes += row.text(1).size() + 1;
    if (bytes <= max_command_bytes) words[*place] = valid_utf8(row.text(1));
  });
  for (auto& word : words) builder_.catalog().run.command.push_back(std::move(word.second));
}

std::optional<Nanos> NsightMachine::start_time() {
  std::optional<Nanos> time;
  database_.scan("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"},
                 [&](const DatabaseRow& row) { time = row[0]; });
  return time;
}

}  // namespace gpuwhy::recording
