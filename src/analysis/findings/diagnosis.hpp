#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

/// What a rule found. docs/findings.md states the assumptions behind each one's edits.
struct Diagnosis {
  Finding finding;
  std::vector<Subject> subjects;  ///< Of which a timeline shows a case.
  std::optional<double> lost;     ///< The share of the time, for a finding about time.
  Edit least;                     ///< The fix, under a cautious and under a hopeful assumption.
  Edit most;
  std::optional<std::size_t> gpu;  ///< Set if it is about one of Summary::gpus.
  bool stands_without_gain = false;
  bool needs_cautious_gain = false;
  std::string_view follows;  ///< The id of a finding whose fix must come first.
};

/// Those worth acting on, largest gain first.
std::vector<Diagnosis> find_all(const Summary& run);

/// A pause between steps cools the host's caches, and slows the launches after it. This gives them
/// the pace of the loop's quickest steps.
inline void warm_launches(Graph& job) { job.scale(job.quickest_launch_share, IdleCause::launch); }

/// The same where those steps may have followed a pause too.
inline void warm_all_launches(Graph& job) {
  // Measured with PyTorch, after 40 ms of sleep or of other work alike.
  constexpr double warm_share = 0.82;
  job.scale(std::min(warm_share, job.quickest_launch_share), IdleCause::launch);
}

/// A loss this small is no cause, even if its fix would remove other losses too.
constexpr double least_loss = 0.05;

/// What happens only once is told from a second and this share of the run on.
constexpr double least_share_of_single_stall = 0.2;

/// Whether a straggler's finding already reports this cause.
inline bool is_stragglers(const Summary& run, IdleCause cause) {
  return run.straggler && run.straggler->cause == cause;
}

/// "33.0 ms a step (74%)", or "2.10 s (74% of the time)" if the cost is not one loop's.
std::string time_lost(const Profile& profile, const Cost& cost, double ns);

/// "12 syncs a step", or "12 syncs" if the cost is not one loop's.
std::string how_often(const Cost& cost, double count, std::string_view noun);

/// "96.0 MiB a step".
std::string transfer_volume(const Cost& transfers);

/// A backward pass launches what its forward pass asked for, so that is the line to change.
Place forward_place(const Summary& run, const Cost& cost);

}  // namespace gpuwhy
