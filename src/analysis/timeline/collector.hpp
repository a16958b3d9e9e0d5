#pragma once

#include <memory>

#include "analysis/findings/diagnosis.hpp"
#include "analysis/timeline/narrowing.hpp"
#include "analysis/timeline/overview_watcher.hpp"

namespace gpuwhy::timeline {

/// Gathers a job's timeline file by file, in memory that grows neither with the length of the run
/// nor, by much, with the number of files.
class Collector {
 public:
  explicit Collector(const Limits& limits) : limits_{limits} {}

  /// The watchers for the file's main sweep. They live until `add`.
  SweepWatchers begin(const PlannedFile& file);
  /// After that sweep. The file's GPUs are those of `summary` from `first_gpu` on.
  void add(const PlannedFile& file, const Summary& summary, std::size_t first_gpu);

  std::shared_ptr<const Run> finish(const Summary& summary,
                                    const std::vector<Diagnosis>& findings) const;

 private:
  void place_on_common_clock(File& file, std::optional<std::int64_t> started_unix_ns);
  void add_traced_gpu(Overview& gpu, const Summary& summary);
  void add_detail(const PlannedFile& surveyed, File& file, std::size_t first_candidate);
  void coarsen_overviews(std::size_t gpus);

  Limits limits_;
  Run run_;
  std::vector<BookmarkCandidate> candidates_;
  std::vector<std::vector<Focus>> foci_;  ///< Of each file.
  std::optional<std::int64_t> first_started_unix_ns_;
  /// On the first file's clock. Every file has detail here, so that ranks can be compared.
  std::optional<Nanos> anchor_;
  std::map<GpuId, OverviewWatcher> watchers_;
};

}  // namespace gpuwhy::timeline
