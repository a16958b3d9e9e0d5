#pragma once

#include <map>

#include "analysis/settings/l2_fit.hpp"
#include "model/event_source.hpp"
#include "model/setting_uses.hpp"

namespace gpuwhy {

/// A job's L2 policies and resource views, from one file or several.
struct Settings {
  /// Beyond this many of a kind, only uses that break a rule are listed, up to as many again.
  static constexpr std::size_t most_listed = 500;

  SettingUses uses;
  bool lists_are_cut = false;
  std::optional<L2Misfit> misfit;
  Place misfit_place;

  /// `work` has each GPU's time from its first operation to its last.
  void add(const EventSource& source, const std::map<GpuId, Interval>& work);
};

}  // namespace gpuwhy
