#include <fmt/format.h>

#include "analysis/call_sites.hpp"
#include "analysis/failures/describe_causes.hpp"
#include "analysis/failures/last_places.hpp"
#include "analysis/failures/read_causes.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// The line on which a process spent nearly all of its last seconds, if there is one.
FailedPlace last_place_of_victim(const EventSource& source, const HostKill& kill) {
  constexpr double nearly_all = 0.8;
  const Catalog& catalog = source.catalog();
  const Interval time{kill.start - 2 * second, kill.start};
  FailedPlace last;
  std::map<StackId, double> stacks;
  for (Cursor rows{source.rows<StackSample>(time)}; const StackSample* row = rows.next();) {
    if (catalog.processes[row->process].pid != kill.pid || !row->main_thread) continue;
    last.rank = rank_of(row->process, catalog);
    if (row->correlation == 0) ++stacks[row->stack];
  }
  for (Cursor rows{source.rows<WorkerSample>(time)}; const WorkerSample* row = rows.next();) {
    if (row->pid != kill.pid) continue;
    last.rank = rank_of(row->process, catalog);
    ++stacks[row->stack];
  }
  double all = 0;
  for (const auto& [stack, count] : stacks) all += count;
  std::map<std::string, double> lines;
  for (const auto& [stack, count] : stacks) {
    const Place place = place_of_stack(stack, catalog);
    lines[place.where] += count;
    if (lines[place.where] >= nearly_all * all) last.place = place;
  }
  return last;
}

std::string growth_of_process(const HostKill& row, const std::string& name) {
  if (row.grown_pid == 0) return "";
  const std::string who =
      row.grown_pid == row.pid ? "It" : fmt::format("{} (pid {})", name, row.grown_pid);
  return fmt::format(" {} had grown most, by {} in {}.", who, format_bytes(row.grown_bytes),
                     format_seconds(to_seconds(row.growth_time)));
}

/// The file has no more readings of the host soon after that time.
bool is_cut_at(const EventSource& source, Nanos time) {
  constexpr Nanos longest_unwritten = 3 * second;
  const Catalog& catalog = source.catalog();
  return !catalog.end && !catalog.is_being_written &&
         Cursor{source.rows<HostReading>({time + longest_unwritten, max_time})}.next() == nullptr;
}

}  // namespace

void add_host_kill(const EventSource& source, const LastLaunches& launches, Ending& ending) {
  const std::vector<std::string>& names = source.catalog().names;
  std::optional<HostKill> near_limit;
  std::optional<HostKill> survived;
  for (Cursor rows{source.rows<HostKill>()}; const HostKill* row = rows.next();) {
    if (row->pid == 0) {
      near_limit = *row;
    } else if (launches.end_at(row->start, ending, true)) {
      ending.killed = {*row, names[row->name], names[row->grown_name],
                       last_place_of_victim(source, *row)};
      return;
    } else {
      survived = *row;
    }
  }
  if (survived) {
    ending.notes.push_back(
        {"process-killed",
         fmt::format("At {}, Linux killed {} (pid {}) for lack of memory. The job went on.",
                     format_seconds(to_seconds(survived->start)), names[survived->name],
                     survived->pid)});
  }
  if (!near_limit || !is_cut_at(source, near_limit->start)) return;
  ending.notes.push_back(
      {"at-memory-limit",
       fmt::format("The recording breaks off with its cgroup at {} of {}, so Linux has probably "
                   "killed the job and gpuwhy together.{}",
                   format_bytes(near_limit->bytes), format_bytes(near_limit->limit_bytes),
                   growth_of_process(*near_limit, names[near_limit->grown_name]))});
}

Failure describe_host_kill(const KilledProcess& killed) {
  const HostKill& row = killed.row;
  Failure failure{
      .kind = "host-out-of-memory",
      .title = "The job ran out of host memory",
      .where = killed.last.place.where,
      .source = killed.last.place.source,
      .evidence = fmt::format("At {}, Linux killed {} (pid {}), which held {}.",
                              format_seconds(to_seconds(row.start)), killed.name, row.pid,
                              format_bytes(row.bytes)) +
                  growth_of_process(row, killed.grown_name),
      .fix = "Find what that process keeps, use fewer workers, or ask for more memory."};
  if (row.limit_bytes) {
    failure.evidence +=
        fmt::format(" {} {}, and the job had {}.",
                    row.is_cgroup_limit ? "The cgroup allows" : "The machine has",
                    format_bytes(row.limit_bytes),
                    row.processes == 1 ? "1 process" : fmt::format("{} processes", row.processes));
  }
  if (killed.last.rank || !failure.where.empty())
    failure.ranks.push_back(rank_place(killed.last, "was killed"));
  return failure;
}

}  // namespace gpuwhy
