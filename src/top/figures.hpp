#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "top/line.hpp"

namespace gpuwhy::top {

/// A figure's cell, which is faint where the figure is "n/a".
Line figure(const std::string& text, Ink ink = Ink::plain);

/// "12.3/140", in GiB.
std::string gibibytes_of(std::optional<double> used, std::optional<double> total);

/// "45 s", "12 min", "3 h".
std::string rough_time(std::chrono::milliseconds time);

}  // namespace gpuwhy::top
