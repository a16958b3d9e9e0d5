#include "recording/import/launching_processes.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "model/call_kind.hpp"

namespace gpuwhy::recording {
namespace {

using Launches = std::span<const HostCall* const>;

/// For each correlation, one call of each process, in the order of the file.
class CandidateCalls {
 public:
  CandidateCalls(std::span<const HostCall> calls, bool submitted) {
    // A launch may have a name that says nothing, if its trace has no launch with a known one.
    const bool knows_launches = std::ranges::any_of(calls, submits_work, &HostCall::kind);
    for (const HostCall& call : calls) {
      if (call.correlation != 0 && (!knows_launches || submits_work(call.kind) == submitted)) {
        calls_.push_back(&call);
      }
    }
    const auto identity = [](const HostCall* call) {
      return std::pair{call->correlation, call->process};
    };
    std::ranges::stable_sort(calls_, {}, identity);
    calls_.erase(std::ranges::unique(calls_, {}, identity).begin(), calls_.end());
    std::ranges::sort(calls_, {}, [](const HostCall* call) {
      return std::pair{call->correlation, call};
    });
  }

  Launches of(Correlation correlation) const {
    return std::ranges::equal_range(calls_, correlation, {}, &HostCall::correlation);
  }

 private:
  std::vector<const HostCall*> calls_;
};

/// How many of a track's rows each process can have caused.
struct TrackVotes {
  std::size_t rows = 0;
  std::map<ProcessId, std::size_t> by_process;

  /// Most votes first.
  std::vector<std::pair<std::size_t, ProcessId>> ranking() const {
    std::vector<std::pair<std::size_t, ProcessId>> list;
    list.reserve(by_process.size());
    for (const auto& [process, votes] : by_process) list.emplace_back(votes, process);
    std::ranges::stable_sort(list, std::greater{}, [](const auto& item) { return item.first; });
    return list;
  }
};

std::map<std::uint16_t, TrackVotes> count_votes(std::span<const TrackRow> rows,
                                                const CandidateCalls& calls) {
  // A sample keeps the work linear where hundreds of ranks share each correlation.
  constexpr std::size_t rows_sampled = 1 << 16;
  constexpr std::size_t first_rows_of_track = 64;
  const std::size_t stride = 1 + rows.size() / rows_sampled;
  std::map<std::uint16_t, TrackVotes> tracks;
  for (const TrackRow& row : rows) {
    TrackVotes& track = tracks[row.track];
    ++track.rows;
    if (track.rows > first_rows_of_track && track.rows % stride != 0) continue;
    for (const HostCall* call : calls.of(row.correlation)) {
      track.by_process[call->process] += call->start <= row.start ? 1 : 0;
    }
  }
  return tracks;
}

/// Gives each track a process of its own where one fits. The clearest track chooses first, and
/// among equals tracks and processes pair up in their order.
std::map<std::uint16_t, ProcessId> match_tracks(const std::map<std::uint16_t, TrackVotes>& tracks) {
  std::multimap<std::size_t, std::uint16_t, std::greater<>> by_lead;
  for (const auto& [track, votes] : tracks) {
    const auto list = votes.ranking();
    if (!list.empty())
      by_lead.emplace(list[0].first - (list.size() > 1 ? list[1].first : 0), track);
  }
  std::map<std::uint16_t, ProcessId> owners;
  std::set<ProcessId> taken;
  for (const auto& [lead, track] : by_lead) {
    const auto list = tracks.at(track).ranking();
    const auto free = std::ranges::find_if(list, [&](const auto& item) {
      return !taken.contains(item.second) && 2 * item.first >= list[0].first;
    });
    taken.insert(owners[track] = free != list.end() ? free->second : list[0].second);
  }
  return owners;
}

/// `group` holds the positions of the rows with one correlation. Files that were joined end to end
/// keep their order, so the widest gaps between the positions part one file's rows from the next's.
void pair_in_order(std::span<const std::size_t> group, Launches calls,
                   std::vector<std::optional<ProcessId>>& processes) {
  std::vector<std::size_t> cuts(group.size() - 1);
  std::iota(cuts.begin(), cuts.end(), 1);
  std::ranges::stable_sort(cuts, std::greater{},
                           [group](std::size_t at) { return group[at] - group[at - 1]; });
  cuts.resize(calls.size() - 1);
  std::ranges::sort(cuts);
  for (std::size_t at = 0; at < group.size(); ++at) {
    processes[group[at]] = calls[std::ranges::upper_bound(cuts, at) - cuts.begin()]->process;
  }
}

ProcessId last_to_launch(const TrackRow& row, Launches calls) {
  return std::ranges::max(calls, {},
                          [&row](const HostCall* call) {
                            return std::pair{call->start <= row.start, call->start};
                          })
      ->process;
}

void match_rows(std::span<const TrackRow> rows, const CandidateCalls& candidates,
                std::vector<std::optional<ProcessId>>& processes) {
  const auto correlation_at = [rows](std::size_t at) { return rows[at].correlation; };
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, correlation_at);
  for (std::span<const std::size_t> rest = order; !rest.empty();) {
    const Correlation correlation = correlation_at(rest.front());
    const std::span<const std::size_t> group =
        std::ranges::equal_range(rest, correlation, {}, correlation_at);
    rest = rest.subspan(group.size());
    const Launches calls = candidates.of(correlation);
    if (calls.empty()) continue;
    if (group.size() >= calls.size()) {
      pair_in_order(group, calls, processes);
    } else {
      for (const std::size_t at : group) processes[at] = last_to_launch(rows[at], calls);
    }
  }
}

}  // namespace

std::vector<std::optional<ProcessId>> find_launching_processes(std::span<const TrackRow> rows,
                                                               std::span<const HostCall> calls,
                                                               bool submitted) {
  std::vector<std::optional<ProcessId>> processes(rows.size());
  if (rows.empty()) return processes;
  const CandidateCalls candidates{calls, submitted};
  const std::map<std::uint16_t, TrackVotes> tracks = count_votes(rows, candidates);
  const std::map<std::uint16_t, ProcessId> owners = match_tracks(tracks);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto owner = owners.find(rows[at].track);
    if (owner != owners.end()) processes[at] = owner->second;
  }
  std::set<ProcessId> launchers;
  for (const auto& [track, votes] : tracks) {
    for (const auto& entry : votes.by_process) launchers.insert(entry.first);
  }
  // Ranks that each call their GPU 0 share a track.
  if (launchers.size() > owners.size()) match_rows(rows, candidates, processes);
  return processes;
}

}  // namespace gpuwhy::recording
