#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analysis/code/code_profile.hpp"
#include "analysis/code/code_times.hpp"
#include "analysis/collectives/collectives.hpp"
#include "analysis/counters.hpp"
#include "analysis/evaluation_time.hpp"
#include "analysis/failures/ending.hpp"
#include "analysis/host/inside.hpp"
#include "analysis/host/loader_workers.hpp"
#include "analysis/means.hpp"
#include "analysis/memory/memory_use.hpp"
#include "analysis/over_time/pace_change.hpp"
#include "analysis/replay/replay.hpp"
#include "analysis/settings/settings.hpp"
#include "analysis/totals.hpp"
#include "analysis/windows/logged_steps.hpp"
#include "model/frameworks/framework.hpp"

namespace gpuwhy {

struct GpuSummary {
  GpuReport report;
  GpuId id = 0;     ///< In its file.
  Profile profile;  ///< Without the slowdown by tracing, where that was measured.
  std::optional<Steps> steps;
  std::optional<double> kernels_per_s;
  Throttling throttling;
  std::optional<double> power_headroom;  ///< As in CounterSummary.
  std::optional<Nanos> startup;
  Nanos suspended_in_startup = 0;
  Nanos before_cuda = 0;  ///< The part of start-up, less those, that has no call or stack.
  std::optional<LongGap> longest_gap;
  Interval span;      ///< From its first operation to its last.
  Nanos counted = 0;  ///< The run after start-up.
  /// From the first operation to the last, or to the end of a hole that follows it.
  Nanos observed = 0;
  Nanos unobserved = 0;
  Nanos untraced_tail = 0;
  std::size_t weight =
      1;  ///< How many GPUs it stands for: itself, and like ones that were skimmed.
};

struct RankSummary {
  RankReport report;
  bool has_rank = false;  ///< Else its number is only its position.
  Profile profile;
  std::size_t gpu = 0;  ///< A position in Summary::gpus.
  bool is_cut = false;
  RankCollectives collectives{};
};

/// A GPU that was the job's, and ran none of its work.
struct UnusedGpu {
  GpuDescription gpu;
  std::optional<std::uint64_t> held_bytes;
};

struct FileSummary {
  std::string name;
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string hostname;
  std::optional<std::int64_t> pid;  ///< Of its first process.
  std::vector<int> inner_ranks;     ///< From a launcher within the recorded command.
  std::string why_no_gpu_work;      ///< These three: as in its Catalog.
  bool complete = true;
  bool is_being_written = false;
  std::optional<Interval> unix_time;  ///< Until the end of its GPU work, by its host's clock.
};

/// The rank that comes last to collectives.
struct Straggler {
  std::size_t position = 0;        ///< In Summary::ranks.
  std::vector<std::size_t> slow;   ///< It and the ranks that are about as late, in order.
  double excess_wait = 0;          ///< The share of their time that the others wait longer.
  double avoidable_wait = 0;       ///< The least of those: after a fix, that rank is the last.
  std::optional<IdleCause> cause;  ///< Absent where it has more GPU work than the others.
};

/// All that is known of a job, from one file or several. Findings are functions of it.
struct Summary {
  std::vector<FileSummary> files;
  RunInfo run;  ///< Of the first file that has a command, if any has.
  std::optional<RunEnd> end;
  bool complete = true;
  std::vector<GpuSummary> gpus;
  std::optional<std::size_t> lead_position;
  std::vector<UnusedGpu> unused_gpus;
  std::vector<RankSummary> ranks;
  Profile profile;  ///< These three: summed over `gpus`, by weight.
  TimeSplit split;
  Replay replay;
  StackTable code;                   ///< What the ids in all profiles refer to.
  std::vector<Activity> activities;  ///< Of its stacks, once all files are added.
  std::vector<Phase> phases;         ///< These three: of the GPU with the most work.
  std::vector<StepKind> step_kinds;
  std::optional<PaceChange> pace_change;
  std::optional<Slowdown> slowdown;  ///< `pace_change`, once it is explained.
  CodeTimes code_times;
  CodeProfile gpu_code;
  Collectives collectives;
  MemoryUse memory;
  std::optional<Serving> serving;
  std::optional<UntracedJob> untraced;  ///< Of the first file that has steps and no operations.
  std::optional<Interval> time_range;   ///< Only of a part of a run.
  std::optional<Straggler> straggler;
  std::optional<double> busy_cores;  ///< After start-up.
  Mean core_wait;                    ///< Of the files' core_wait_share() after start-up.
  std::vector<Ending> endings;       ///< Of each file.
  std::string failure_kind;          ///< As in the report, once all files are added.
  bool runs_python = false;
  bool knows_frameworks = false;
  std::set<const Framework*> frameworks;  ///< Those whose sign the job shows.
  std::vector<JobSetting> job_settings;   ///< These two: of the first file, with the ids of `code`.
  LoaderWorkers loader_workers;
  ByCause<double> stall_counts;  ///< After start-up, summed over `gpus`.
  EvaluationTime evaluations;    ///< Of the GPU with the most work.
  std::uint64_t lost_records = 0;
  std::uint64_t skimmed_ranks = 0;
  std::optional<Extrapolation> extrapolation;
  double marked_items_per_s = 0;     ///< From gpuwhy::step, summed over processes.
  bool marks_fall_short = false;     ///< Some process's marks give no rate, so that sum lacks it.
  bool may_have_lost_marks = false;  ///< A file without marks is cut or untraced.
  Totals totals;
  Settings settings;
  std::vector<Note> notes;

  Place place_of(const Cost& cost) const { return place_of(cost.blame); }
  Place place_of(const Blame& blame) const {
    Place place = blame.place(code.catalog());
    place.inside = inside_of(blame, place.where, code.catalog());
    return place;
  }

  /// The GPU with the most work, or null if none was traced.
  const GpuSummary* lead() const { return lead_position ? &gpus[*lead_position] : nullptr; }
  const Steps* steps() const {
    if (lead() == nullptr) return untraced ? &untraced->steps : nullptr;
    return lead()->steps ? &*lead()->steps : nullptr;
  }
};

/// With under a tenth of the run seen or estimated, what was seen says little of it.
inline bool is_well_traced(const Summary& run) {
  return 10 * run.profile.ns >= double(run.split.total);
}

}  // namespace gpuwhy
