#pragma once

#include "analysis/replay/graph.hpp"
#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// Which part of one process's run to replay.
struct SampleTime {
  Interval gpu;
  Nanos first_launch = 0;
  std::optional<Nanos> next_launch;  ///< Of the step that follows. Given for whole steps.
  ProcessId process = 0;
};

/// The rows of a part of a run.
struct Sample {
  struct Call : HostCall {
    std::ptrdiff_t after = -1;  ///< The call that its thread went on from, or that woke it.
    std::vector<std::pair<IdleCause, Nanos>> work;  ///< The host's time since that one.
    bool is_work_one_off = false;
    std::optional<IdleCause> stall;  ///< Of the save or log that it and that work are part of.
  };
  struct Op : GpuOp {
    CostKind cost_kind = CostKind::compute;
    std::ptrdiff_t call = -1;
    Nanos issued = 0;  ///< Orders it among the calls.
    Waste waste{};
  };

  Interval time;           ///< As measured on the GPU.
  bool is_cyclic = false;  ///< Then the last call is the first of the next round.
  std::vector<Call> calls;
  std::vector<Op> ops;  ///< In the order of their launch.
  std::vector<GpuOp> faults;
  std::vector<Dependency> dependencies;
  std::size_t recorded_operators = 0;  ///< By `run`, whose cost for one is known.
};

/// More operations make no better sample.
constexpr std::size_t most_sample_ops = 100'000;

/// `learned` has read the whole file. Host work in `one_offs` is marked. From a second on it gets
/// no cause either, so that no fix changes it.
Sample read_sample(const EventSource& source, Sweep& sweep, const StretchReader& learned,
                   const SampleTime& time, const IntervalSet& one_offs, const Stalls& stalls);

/// Where the sample lacks a dependency, one is inferred from what ended just before. A long delay
/// before an operation without a launch is left out, so that it shows as the replay's error.
Graph build_graph(const Sample& sample, const Catalog& catalog);

}  // namespace gpuwhy
