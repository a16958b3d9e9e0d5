#pragma once

#include "model/events.hpp"

namespace gpuwhy {

/// One of the settings that model/frameworks/ lists, as it was seen in force.
struct JobSetting {
  Nanos start = 0;
  NameId name = 0;
  NameId value = 0;   ///< As Python prints it.
  NameId where = 0;   ///< The file:line that sets it, if one clearly does.
  StackId stack = 0;  ///< Where the thread was, which tells two loaders apart.
  ProcessId process = 0;

  static constexpr TableNumber table = 15;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.name);
    column(10, row.value);
    column(11, row.where);
    column(12, row.stack);
  }
  bool operator==(const JobSetting&) const = default;
};

}  // namespace gpuwhy
