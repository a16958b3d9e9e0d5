#include "recording/import/gpu_tracks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>

#include "recording/format.hpp"
#include "recording/import/launching_processes.hpp"

namespace gpuwhy::recording {

std::optional<std::uint16_t> GpuTracks::track_of(std::int64_t pid,
                                                 std::optional<std::int64_t> device) {
  if (!device) device = names_.number_in(pid);
  if (!(device >= 0 && device < static_cast<std::int64_t>(max_gpus))) return std::nullopt;
  const auto [entry, is_new] =
      ids_.try_emplace({pid, *device}, static_cast<std::uint16_t>(tracks_.size()));
  if (is_new) tracks_.push_back({pid, *device});
  if (tracks_.size() > max_processes) {
    throw InputError{fmt::format("it has more than the limit of {} processes.", max_processes)};
  }
  return entry->second;
}

bool GpuTracks::add(GpuOp op, std::int64_t pid, std::optional<std::int64_t> device) {
  const std::optional<std::uint16_t> track = track_of(pid, device);
  if (!track) {
    builder_.skip_op();
    return false;
  }
  tracks_[*track].has_kernels |= op.kind == OpKind::kernel;
  op.process = *track;
  op.gpu = static_cast<GpuId>(tracks_[*track].device);
  builder_.add(op);
  return true;
}

void GpuTracks::add(Wait wait, std::int64_t pid, std::optional<std::int64_t> device) {
  const std::optional<std::uint16_t> track = track_of(pid, device);
  if (!track) return;
  wait.process = *track;
  builder_.add(wait);
}

void GpuTracks::find_owners() {
  const std::vector<ProcessInfo>& processes = builder_.catalog().processes;
  const std::vector<HostCall>& calls = builder_.tables().rows<HostCall>();
  std::vector<std::size_t> call_counts(processes.size());
  for (const HostCall& call : calls) ++call_counts[call.process];
  std::map<RankLabel, ProcessId> by_label;
  for (std::size_t id = 0; id < processes.size(); ++id) {
    const auto process = static_cast<ProcessId>(id);
    if (call_counts[id] > call_counts[busiest_]) busiest_ = process;
    if (const std::optional<RankLabel> label = names_.label(processes[id].pid)) {
      ProcessId& owner = by_label.try_emplace(*label, process).first->second;
      if (call_counts[id] > call_counts[owner]) owner = process;
    }
  }
  std::set<RankLabel> labels;
  std::map<std::int64_t, int> tracks_of_device;
  for (const Track& track : tracks_) {
    if (const std::optional<RankLabel> label = names_.label(track.pid)) labels.insert(*label);
    tracks_of_device[track.device] += track.has_kernels ? 1 : 0;
  }
  const bool repeats_device =
      std::ranges::any_of(tracks_of_device, [](const auto& entry) { return entry.second > 1; });
  // Where the host's events were filtered out, the track stands for its process.
  for (Track& track : tracks_) {
    const std::optional<RankLabel> label = names_.label(track.pid);
    if (label && labels.size() > 1) {
      if (!by_label.contains(*label)) by_label[*label] = builder_.process(track.pid);
      track.owner = by_label[*label];
    } else if (calls.empty() && repeats_device) {
      track.owner = builder_.process(track.pid);
    }
  }
  if (processes.empty() && !tracks_.empty()) builder_.process(0);
}

template <class Row>
void GpuTracks::set_processes(std::vector<Row>& rows) {
  const std::vector<ProcessInfo>& processes = builder_.catalog().processes;
  std::vector<TrackRow> unowned;
  for (const Row& row : rows) {
    if (processes.size() > 1 && !tracks_[row.process].owner) {
      unowned.push_back({row.start, row.correlation, row.process});
    }
  }
  const std::vector<std::optional<ProcessId>> found = find_launching_processes(
      unowned, builder_.tables().rows<HostCall>(), std::is_same_v<Row, GpuOp>);
  auto next = found.begin();
  std::vector<std::set<ProcessId>> users(tracks_.size());
  for (Row& row : rows) {
    std::optional<ProcessId> process = tracks_[row.process].owner;
    if (!process && next != found.end()) process = *next++;
    users[row.process].insert(process.value_or(busiest_));
    row.process = process.value_or(busiest_);
  }
  for (std::size_t track = 0; track < tracks_.size(); ++track) {
    if (users[track].size() == 1) tracks_[track].owner = *users[track].begin();
  }
}

std::optional<GpuId> GpuTracks::gpu(ProcessId process, std::int64_t device) {
  return builder_.gpu(device, devices_.size() > 1 ? process : 0);
}

void GpuTracks::number_unlabelled_ranks() {
  // On one node, a rank's GPU has its number.
  std::map<std::int64_t, ProcessId> by_device;
  for (const auto& [process, devices] : devices_) by_device[*devices.begin()] = process.second;
  const bool has_own_devices = by_device.size() == devices_.size();
  std::vector<ProcessInfo>& processes = builder_.catalog().processes;
  int rank = 0;
  if (has_own_devices) {
    for (const auto& entry : by_device) processes[entry.second].rank = rank++;
  } else {
    for (const auto& entry : devices_) processes[entry.first.second].rank = rank++;
  }
  builder_.catalog().notes.push_back(
      {"merged-ranks",
       fmt::format("The trace was merged from {} processes and does not name their ranks, so they "
                   "are numbered in the order of their {}. For the job's own numbers, report on "
                   "the files before merging.",
                   rank, has_own_devices ? "GPUs" : "process ids")});
}

void GpuTracks::set_ranks(const JsonHeader& header) {
  Catalog& catalog = builder_.catalog();
  std::set<RankLabel> labels;
  for (const ProcessInfo& process : catalog.processes) {
    if (const std::optional<RankLabel> label = names_.label(process.pid)) labels.insert(*label);
  }
  // The header of a merged trace is that of its first file.
  if (labels.size() > 1) {
    const std::map<RankLabel, int> ranks = ranks_of(labels);
    for (ProcessInfo& process : catalog.processes) {
      if (const auto label = names_.label(process.pid)) process.rank = ranks.at(*label);
    }
  } else if (devices_.size() > 1) {
    if (header.world_size > 1) number_unlabelled_ranks();
  } else {
    catalog.run.hostname = header.hostname;
    int rank = -1;
    set_count(rank, header.rank);
    if (rank >= 0) catalog.run.rank = rank;
    for (ProcessInfo& process : catalog.processes) {
      if (header.world_size > 1) process.rank = catalog.run.rank;
    }
  }
}

void GpuTracks::finish(const JsonHeader& header) {
  find_owners();
  std::vector<GpuOp>& ops = builder_.tables().rows<GpuOp>();
  set_processes(ops);
  set_processes(builder_.waits());
  const std::vector<ProcessInfo>& processes = builder_.catalog().processes;
  for (const GpuOp& op : ops) devices_[{processes[op.process].pid, op.process}].insert(op.gpu);
  for (const auto& [process, devices] : devices_) {
    for (const std::int64_t device : devices) {
      if (gpu(process.second, device)) continue;
      throw InputError{fmt::format("it has more than the limit of {} GPUs.", max_gpus)};
    }
  }
  for (GpuOp& op : ops) op.gpu = *gpu(op.process, op.gpu);
  set_ranks(header);
  if (devices_.size() > 1 && header.world_size > std::ssize(devices_)) {
    builder_.catalog().notes.push_back(
        {"missing-ranks",
         fmt::format("The merged trace holds {} of the job's {} ranks. Time in collectives may be "
                     "a wait for one of the others.",
                     devices_.size(), *header.world_size)});
  }
}

}  // namespace gpuwhy::recording
