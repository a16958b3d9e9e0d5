#pragma once

#include <optional>
#include <vector>

#include "analysis/counters.hpp"
#include "analysis/settings/settings.hpp"
#include "analysis/steady_state.hpp"
#include "analysis/totals.hpp"

namespace gpuwhy {

struct GpuSummary {
  GpuReport report;
  GpuId id = 0;  ///< In its file.
  SteadyState steady;
  std::optional<Steps> steps;
  std::optional<double> kernels_per_s;
  Throttling throttling;
  std::optional<Nanos> startup;  ///< From the job's start to the steady state.
  /// Traced time from the first operation to the steady state, and from that to the last.
  Nanos before_steady = 0;
  Nanos after_steady = 0;
  /// From the first operation to the last, or to the end of a hole that follows it.
  Nanos observed = 0;
  Nanos unobserved = 0;
  Nanos untraced_tail = 0;
};

struct RankSummary {
  RankReport report;
  bool has_rank = false;  ///< Else its number is only its position.
  SteadyState steady;
  std::size_t gpu = 0;  ///< A position in Summary::gpus.
};

/// A GPU that was the job's, and ran none of its work.
struct UnusedGpu {
  GpuDescription gpu;
  std::optional<std::uint64_t> held_bytes;
};

struct FileSummary {
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string hostname;
  std::optional<std::int64_t> pid;  ///< Of its first process.
  bool lacks_gpu_work = false;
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
  RunInfo run;  ///< Of the first file.
  std::optional<RunEnd> end;
  bool complete = true;
  std::vector<GpuSummary> gpus;
  std::vector<UnusedGpu> unused_gpus;
  std::vector<RankSummary> ranks;
  SteadyState steady;  ///< Summed over `gpus`.
  std::optional<Straggler> straggler;
  std::optional<double> busy_cores;  ///< During the steady state.
  bool runs_python = false;
  std::uint64_t lost_records = 0;
  std::optional<Extrapolation> extrapolation;
  double marked_items_per_s = 0;     ///< From gpuwhy::step, summed over processes.
  bool marks_fall_short = false;     ///< Some process's marks give no rate, so that sum lacks it.
  bool may_have_lost_marks = false;  ///< A file without marks is cut or untraced.
  Totals totals;
  Settings settings;
  std::vector<Note> notes;

  /// The GPU with the most work, or null if none was traced.
  const GpuSummary* lead() const {
    const GpuSummary* lead = nullptr;
    for (const GpuSummary& gpu : gpus) {
      if (gpu.report.trace && (!lead || gpu.steady.time.busy() > lead->steady.time.busy())) {
        lead = &gpu;
      }
    }
    return lead;
  }
};

}  // namespace gpuwhy
