#pragma once

#include "analysis/memory/growth.hpp"
#include "analysis/memory/picture.hpp"
#include "analysis/sweep/sweep.hpp"

namespace gpuwhy {

/// What holds a job's GPU memory, and how that grows.
class MemoryUse {
 public:
  struct Forecast {
    MemoryGrowth growth;
    double left_s = 0;  ///< From the end of the run until the GPU is full.
  };

  void add(const PlannedFile& file);
  void fill(Report& report) const { report.memory = fullest_.parts; }

  /// For the GPU that fills up first.
  const std::optional<Forecast>& forecast() const { return forecast_; }

 private:
  void add_forecast(const EventSource& source, GpuId gpu, const GpuLevels& levels, Nanos steady);

  MemoryPicture fullest_;
  double fullest_share_ = 0;
  std::optional<Forecast> forecast_;
};

}  // namespace gpuwhy
