#include "analysis/findings/diagnosis.hpp"

#include <fmt/format.h>

#include "support/units.hpp"

namespace gpuwhy {

std::string time_lost(const Profile& profile, const Cost& cost, double ns) {
  const std::string percent = format_percent(profile.share(ns));
  if (cost.steps == 0)
    return fmt::format("{} ({} of the time)", format_seconds(ns / second), percent);
  return fmt::format("{} a step ({})", format_seconds(ns / second / cost.steps), percent);
}

std::string how_often(const Cost& cost, double count, std::string_view noun) {
  if (cost.steps == 0 || count < 0.9 * cost.steps) return format_count(std::llround(count), noun);
  return format_count(std::llround(count / cost.steps), noun) + " a step";
}

std::string transfer_volume(const Cost& transfers) {
  if (transfers.steps == 0) return format_bytes(transfers.bytes);
  return format_bytes(transfers.bytes / transfers.steps) + " a step";
}

Place forward_place(const Summary& run, const Cost& cost) {
  constexpr double least_forward_share = 0.1;
  const auto is_forward = [&](StackId stack) {
    return !is_under_backward(stack, run.code.catalog());
  };
  const double share = cost.blame.share(is_forward);
  if (share < least_forward_share || share == 1) return run.place_of(cost);
  Blame forward;
  for (const auto& [stack, weight] : cost.blame.stacks()) {
    if (is_forward(stack)) forward.add_stack(stack, weight);
  }
  return run.place_of(forward);
}

}  // namespace gpuwhy
