#pragma once

#include <array>
#include <optional>

#include "model/readings.hpp"

namespace gpuwhy {

/// The weighted mean of the values that are known.
class Mean {
 public:
  void add(std::optional<double> value, double weight = 1) {
    if (!value) return;
    sum_ += *value * weight;
    weight_ += weight;
  }

  std::optional<double> value() const {
    return weight_ > 0 ? std::optional{sum_ / weight_} : std::nullopt;
  }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

class ActivityMean {
 public:
  void add(const GpuActivity& activity, double weight = 1) {
    for (std::size_t i = 0; i < means_.size(); ++i) means_[i].add(activity.*fields[i], weight);
  }

  GpuActivity value() const {
    GpuActivity activity;
    for (std::size_t i = 0; i < means_.size(); ++i) activity.*fields[i] = means_[i].value();
    return activity;
  }

 private:
  static constexpr std::array fields{&GpuActivity::sm_active,
                                     &GpuActivity::sm_occupancy,
                                     &GpuActivity::tensor_active,
                                     &GpuActivity::fp64_active,
                                     &GpuActivity::fp32_active,
                                     &GpuActivity::fp16_active,
                                     &GpuActivity::dram_active,
                                     &GpuActivity::pcie_rx_bytes_per_s,
                                     &GpuActivity::pcie_tx_bytes_per_s,
                                     &GpuActivity::nvlink_rx_bytes_per_s,
                                     &GpuActivity::nvlink_tx_bytes_per_s};

  std::array<Mean, fields.size()> means_;
};

}  // namespace gpuwhy
