#pragma once

#include "analysis/collectives/collective_sweep.hpp"
#include "analysis/efficiency/kernel_role.hpp"
#include "analysis/sweep/gpu_sweep.hpp"
#include "analysis/sweep/op_classifier.hpp"
#include "analysis/totals.hpp"

namespace gpuwhy {

/// A file, with what is known of it before its sweep.
struct PlannedFile {
  const EventSource& source;
  const Survey& survey;
  const Plans& plans;
};

/// The second pass over a file's operations, which reads the host's records beside them.
struct Sweep {
  /// `watchers` may have one for any GPU. Without any, a long run is swept in two halves at once.
  explicit Sweep(const PlannedFile& file, const SweepWatchers& watchers = {});

  HostHistory host;
  OpClassifier kinds;
  KernelTraitsTable traits{host.catalog()};
  OpTally totals;
  CollectiveSweep collectives;
  LaunchSites sites;
  std::map<GpuId, GpuSweep> gpus;
  std::map<Lane, GpuSweep> shared;

 private:
  /// Of the operations that start in `ops`, whose launches start from `host_start` on.
  struct Part {
    Interval ops = all_time;
    Nanos host_start = -max_time;
  };

  static Part later_half(const PlannedFile& file);
  Sweep(const PlannedFile& file, const SweepWatchers& watchers, Part part);
  void read(const PlannedFile& file, Interval time);
};

}  // namespace gpuwhy
