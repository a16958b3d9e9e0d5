#pragma once

#include "analysis/summary.hpp"

namespace gpuwhy {

struct AdviceOptions {
  int workers = 0;         ///< For {workers} in the text. With none, such sentences are left out.
  double times_rarer = 0;  ///< For {to_period}.
};

/// By what factor a stall that takes `share` of the time must become rarer, to take `wanted_share`.
inline double times_rarer_for(double share, double wanted_share) {
  return share / (1 - share) * (1 - wanted_share) / wanted_share;
}

/// Replaces the finding's general fix by that of the framework which drives `cost`'s stacks, and
/// names the setting to change.
void advise(const Summary& run, const Cost& cost, Finding& finding, AdviceOptions options = {});

/// The setting's value on `cost`'s stacks, if it was read.
std::optional<Setting> setting_in_force(const Summary& run, const Cost& cost,
                                        std::string_view name);

}  // namespace gpuwhy
