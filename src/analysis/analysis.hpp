#pragma once

#include <functional>
#include <memory>
#include <string>

#include "analysis/timeline/limits.hpp"
#include "model/event_source.hpp"
#include "model/report.hpp"

namespace gpuwhy {

struct FileSummary;
struct Skim;
struct Summary;

namespace timeline {
class Collector;
}

/// Turns the files of one job into its report. No file is kept, so only one need be open at a time.
class Analysis {
 public:
  /// The options that are set override those that a recording was made with.
  explicit Analysis(StepOptions options = {});
  ~Analysis();

  /// Makes the report hold a timeline, at the cost of one more sweep. Call it before `add`.
  void keep_timeline(const timeline::Limits& limits = {});

  /// Makes the report cover only this time of each file. Call it before `add`. `report` throws
  /// InputError if all files end earlier.
  void narrow_to(Interval time) { range_ = time; }

  /// `name` is what notes call the file.
  void add(const EventSource& source, std::string name = {}) { prepare(source, std::move(name))(); }

  /// The same in two steps. Without a timeline, this one may run on any thread at any time, and is
  /// nearly all the work. Its result adds the file, and needs `source` until then. `weight` is
  /// how many files it stands for: itself, and like ones that were only skimmed.
  std::function<void()> prepare(const EventSource& source, std::string name,
                                std::size_t weight = 1);

  /// Adds a file that another stands for. These come last, since a timeline has no gaps in its
  /// GPUs.
  void add(const Skim& skim, std::string name);

  Report report();

 private:
  void explain_pace_change(const EventSource& source, const StepOptions& options);

  StepOptions options_;
  std::unique_ptr<Summary> summary_;
  std::unique_ptr<timeline::Collector> timeline_;
  std::optional<Interval> range_;
  std::vector<Nanos> early_ends_;  ///< These two: of the files that end before the range.
  std::vector<FileSummary> early_files_;
  bool explains_slowdown_ = true;
};

}  // namespace gpuwhy
