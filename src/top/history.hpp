#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/samples.hpp"

namespace gpuwhy::top {

inline constexpr std::array<std::string_view, 6> plot_titles{"Utilization", "SMs",    "Tensor",
                                                             "DRAM",        "Memory", "Power"};

/// One interval's shares, in the order of `plot_titles`.
using PlotPoint = std::array<std::optional<float>, plot_titles.size()>;

/// The recent past of one GPU, with one point for each interval.
class GpuHistory {
 public:
  struct Xid {
    std::uint64_t count = 0;
    SampleClock::time_point last;
  };

  static constexpr std::size_t most_points = 512;

  explicit GpuHistory(std::chrono::milliseconds interval) : interval_{interval} {}

  void add(const GpuSample& gpu);

  /// The point `age` intervals before `now`. It is empty where the GPU gave no sample.
  PlotPoint at(int age, SampleClock::time_point now) const;

  /// For how long every sample has shown the GPU held but idle.
  std::chrono::seconds held_for() const;

  const std::map<std::uint32_t, Xid>& xids() const { return xids_; }

 private:
  std::chrono::milliseconds interval_;
  std::string uuid_;
  std::deque<PlotPoint> points_;  ///< Newest first.
  SampleClock::time_point newest_;
  std::optional<SampleClock::time_point> held_since_;
  std::map<std::uint32_t, Xid> xids_;
};

/// By the GPU's index.
using Histories = std::map<int, GpuHistory>;

}  // namespace gpuwhy::top
