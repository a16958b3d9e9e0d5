#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "model/samples.hpp"
#include "top/history.hpp"

namespace gpuwhy::top {

using PidAndStart = std::pair<std::int64_t, std::uint64_t>;
using CommandsByProcess = std::map<PidAndStart, std::string>;
using FindingsByProcess = std::map<PidAndStart, std::string>;

/// All that is known of the machine at one moment.
struct Frame {
  MachineSample machine;
  CommandsByProcess commands;
  FindingsByProcess findings;  ///< Of the user's jobs that run under gpuwhy.
  Histories histories;
  std::chrono::milliseconds interval{1000};
  std::string host_name;
  std::string clock;
};

}  // namespace gpuwhy::top
