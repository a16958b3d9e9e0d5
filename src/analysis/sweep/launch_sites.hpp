#pragma once

#include <unordered_map>

#include "analysis/cached_map.hpp"
#include "analysis/sweep/gap.hpp"

namespace gpuwhy {

/// Stands for a kernel's name, or for a kind and size class of copy.
using OpSymbol = std::uint64_t;

OpSymbol symbol_of(const GpuOp& op);

/// Remembers from where each kernel and kind of copy is launched. Only some launches are sampled.
class LaunchSites {
 public:
  void add(const GpuOp& op, const Launch& launch, bool is_counted);

  void merge(const LaunchSites& other) {
    for (const auto& [symbol, sites] : other.sites_.all()) sites_[symbol].blame.merge(sites.blame);
  }

  /// Adds the sites of these operations to `blame`, weighted by the time given for each.
  void blame(const std::unordered_map<OpSymbol, double>& costs, Blame& blame) const;

 private:
  struct Sites {
    Blame blame;
    double launches_since_sample = 0;
  };

  CachedMap<Sites> sites_;
};

}  // namespace gpuwhy
