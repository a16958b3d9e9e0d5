#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

using Rule = std::optional<Diagnosis>(const Summary&);

// Each has a file of its own. Findings that are not about time keep this order, after the others.
#define GPUWHY_RULES                                                                          \
  find_input_stall, find_host_work, find_host_sync, find_launch_bound, find_pageable_copies,  \
      find_copy_bound, find_page_faults, find_allocation_churn, find_small_grids,             \
      find_no_tensor_cores, find_exposed_communication, find_pipeline_bubble, find_straggler, \
      find_uneven_ranks, find_single_stall, find_throttling, find_memory_pressure,            \
      find_unused_gpus, find_invalid_view, find_refused_l2_policy, find_l2_misfit,            \
      find_slow_startup, find_checkpoint_stall, find_gc_pause, find_recompilation,            \
      find_evaluation_stall, find_logging_stall, find_memory_growth, find_unfused_attention,  \
      find_unfused_elementwise, find_unfused_optimizer, find_unaligned_matmul,                \
      find_layout_conversion
Rule GPUWHY_RULES;

namespace {

/// A smaller gain is not worth a change to the job.
constexpr double least_gain = 1.05;
/// A loss this large is worth telling even if only the hopeful assumption gains much.
constexpr double large_loss = 0.1;

/// A few operations that never repeat, in a job that spends its time elsewhere, are no pattern.
bool has_enough_behind_it(const Summary& run) {
  const GpuSummary* lead = run.lead();
  const Nanos start = run.time_range ? run.time_range->start : 0;
  return lead != nullptr && is_well_traced(run) &&
         (lead->steps || !run.end || lead->counted * 20 >= run.end->wall - start);
}

/// If the loss went and nothing else changed.
double plain_gain(const Diagnosis& found) {
  return found.lost ? 1 / (1 - std::min(*found.lost, 0.999)) : 0;
}

Speedup gain_of(const Diagnosis& found) {
  return found.finding.speedup.value_or(Speedup{plain_gain(found), plain_gain(found)});
}

/// A fix may also hide what another cause loses, which must not put it before that cause. But it
/// comes before any whose whole range is lower.
double rank_of_gain(const Diagnosis& found) {
  const Speedup gain = gain_of(found);
  return std::max(gain.low, std::min(std::sqrt(gain.low * gain.high), plain_gain(found)));
}

/// A job that waits for work would not end sooner, but wait longer. So it is promised no gain, and
/// a loss is judged by the time in which it works.
void judge_by_working_time(const Serving& serving, Diagnosis& found) {
  // Nearly every eager model loses some time. Where the job keeps up, less is not worth a change.
  constexpr double least_share_of_work = 0.2;
  found.finding.speedup.reset();
  if (!found.lost || serving.load <= 0) return;
  const double share = std::min(1.0, *found.lost / serving.load);
  found.least = found.most = {};
  found.lost = share >= least_share_of_work ? share : 0;
  if (found.lost > 0) {
    found.finding.evidence +=
        " That is " + format_percent(share) + " of the time in which the job has work.";
  }
}

/// A thread that waits for a core looks like one that computes or launches slowly.
void add_core_wait(const Summary& run, Diagnosis& found) {
  constexpr double least_wait = 0.1;
  constexpr double least_part_of_loss = 0.25;
  const auto is_threads_own = [](const Subject& subject) {
    return subject == Subject{IdleCause::host_work} || subject == Subject{IdleCause::launch} ||
           subject == Subject{IdleCause::sync};
  };
  const double wait = run.core_wait.value().value_or(0);
  if (!found.lost || wait < std::max(least_wait, least_part_of_loss * *found.lost) ||
      std::ranges::none_of(found.subjects, is_threads_own))
    return;
  found.finding.evidence +=
      " For " + format_percent(wait) + " of the time, the main thread waited for a free CPU core.";
  found.finding.fix.insert(
      0,
      "First free a core for it: other processes, the job's own threads or a container's CPU limit "
      "take its time. ");
}

void put_prerequisites_first(std::vector<Diagnosis>& all) {
  for (auto each = all.begin(); each != all.end(); ++each) {
    const auto needed = std::find_if(
        each, all.end(), [&](const Diagnosis& other) { return other.finding.id == each->follows; });
    if (needed != all.end()) std::rotate(each, needed, needed + 1);
  }
}

}  // namespace

std::vector<Diagnosis> find_all(const Summary& run) {
  std::vector<Diagnosis> all;
  for (Rule* rule : {GPUWHY_RULES}) {
    std::optional<Diagnosis> found = rule(run);
    if (!found) continue;
    if (run.serving) judge_by_working_time(*run.serving, *found);
    const bool matters = found->lost >= least_loss && has_enough_behind_it(run);
    if (matters && found->least) {
      const Profile& profile = found->gpu ? run.gpus[*found->gpu].profile : run.profile;
      const GpuSummary& gpu = found->gpu ? run.gpus[*found->gpu] : *run.lead();
      found->finding.speedup =
          predict(run.replay, profile, found->least, found->most, gpu.power_headroom, found->gpu);
    }
    const Speedup gain = gain_of(*found);
    const bool gains = found->needs_cautious_gain
                           ? found->finding.speedup && gain.low >= least_gain
                           : gain.low >= least_gain || (found->lost >= large_loss &&
                                                        gain.high >= least_gain * least_gain);
    if (found->lost && !(matters && gains)) {
      if (!found->stands_without_gain) continue;
      found->lost.reset();
      found->finding.speedup.reset();
    }
    add_core_wait(run, *found);
    all.push_back(std::move(*found));
  }
  std::ranges::stable_sort(all, std::greater{}, rank_of_gain);
  put_prerequisites_first(all);
  return all;
}

}  // namespace gpuwhy
