#pragma once

#include <functional>
#include <string_view>

#include "gpuwhy/metrics_options.hpp"
#include "model/samples.hpp"

namespace gpuwhy::top {

struct CsvSink {
  /// Told once how the driver's start went. False ends the stream before it begins.
  std::function<bool(const DriverState&)> on_start;
  /// Gets the header, and then each interval's rows. False ends the stream.
  std::function<bool(std::string_view)> write;
};

/// Writes rows for `rounds` intervals, or without end if that is 0.
void stream_csv(const MetricsOptions& options, std::uint64_t rounds, const CsvSink& sink);

}  // namespace gpuwhy::top
