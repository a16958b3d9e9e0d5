#pragma once

#include "model/event_source.hpp"

namespace gpuwhy {

/// How much memory was held over time, in ever finer detail towards an end.
class LevelSeries {
 public:
  /// Only levels in `time` can be the peak.
  explicit LevelSeries(Interval time) : time_{time} {}

  /// In order of time.
  void add(Nanos time, std::uint64_t bytes);

  /// At least the highest level in that time.
  std::uint64_t ceiling(Interval time) const;
  /// The first time at which it held this much.
  Nanos time_of_reaching(double bytes) const;

  Interval time() const { return time_; }
  std::uint64_t peak() const { return peak_; }
  Nanos peak_time() const { return peak_time_; }

 private:
  struct Stretch {
    Interval time;  ///< From its first change to its last.
    std::uint64_t most = 0;
    std::uint64_t last = 0;
  };

  Interval time_;
  std::vector<Stretch> stretches_;
  std::uint64_t peak_ = 0;
  Nanos peak_time_ = 0;
};

/// The job's memory on one GPU.
struct GpuLevels {
  LevelSeries allocated;
  LevelSeries counted;  ///< By the driver.

  /// Allocations are exact, but may lack memory that the job maps for itself.
  const LevelSeries& best() const {
    constexpr std::uint64_t more_than_a_context = std::uint64_t{2} << 30;
    return counted.peak() > 2 * allocated.peak() + more_than_a_context ? counted : allocated;
  }
};

/// By GPU, up to `until`.
std::vector<GpuLevels> read_levels(const EventSource& source, Nanos until);

}  // namespace gpuwhy
