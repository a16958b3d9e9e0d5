#pragma once

#include <cmath>

#include "analysis/ratio_estimate.hpp"
#include "analysis/replay/sample.hpp"

namespace gpuwhy {

constexpr double most_replay_error = ReplayQuality::most_error;

/// The graphs of a run's samples, without the tracer's cost. Those of several GPUs add up.
struct Replay {
  /// Parts of the run that do the same work in about the same time.
  struct Stratum {
    double ns = 0;
    bool has_tracing_cost = false;                  ///< That of this tracer, which is known.
    std::vector<std::pair<Graph, double>> samples;  ///< Each with its replayed time.
    std::size_t gpu = 0;                            ///< A position in Summary::gpus.
    LoopId loop = no_loop;
  };

  std::vector<Stratum> strata;
  /// Of the GPUs beyond those, that which waits least for other ranks: it may be a straggler's.
  std::vector<Stratum> straggler_strata;
  double least_waiting = HUGE_VAL;
  double unchanged_ns = 0;  ///< Time that no graph stands for, and no fix can shorten.
  double measured_ns = 0;
  double unedited_ns = 0;
  double kernel_excess_ns = 0;  ///< What tracing added to kernels.

  std::optional<double> error() const {
    return measured_ns > 0 ? std::optional{unedited_ns / measured_ns - 1} : std::nullopt;
  }
  /// Makes it stand for so many GPUs.
  void multiply(double gpus);
  /// With enough graphs, only the other's error counts. `waiting` is its share in collectives.
  void merge(Replay other, std::size_t gpu, double waiting);
};

Replay replay_gpu(const PlannedFile& file, GpuId gpu, Sweep& sweep, const SweptGpu& swept);

/// The gain of a fix, between the least under `least` in any sample and the most under `most`.
/// Nothing where the replay is not true enough to tell. `gpu` limits it to that GPU's samples.
std::optional<Speedup> predict(const Replay& replay, const Profile& profile, const Edit& least,
                               const Edit& most, std::optional<double> power_headroom,
                               std::optional<std::size_t> gpu = {});

}  // namespace gpuwhy
