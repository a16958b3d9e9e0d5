#pragma once

#include <cstdint>
#include <deque>
#include <utility>

namespace gpuwhy {

/// Picks the operation that opens each step of one lane, where the host says which step launched
/// what. That is the step's first, unless it ran on a side stream while a main stream still had
/// earlier steps to do: a prefetching stream keeps the host's pace, not the GPU's.
template <class Opening>
class StepOpenings {
 public:
  /// `step` counts from 1. Calls `open` with each opening that has become certain, in order.
  template <class Open>
  void add(std::uint64_t step, bool on_main_stream, const Opening& opening, const Open& open) {
    if (on_main_stream) {
      while (!unsure_.empty() && unsure_.back().first > step) unsure_.pop_back();
    }
    if (step > latest_ && (unsure_.empty() || step > unsure_.back().first)) {
      unsure_.emplace_back(step, opening);
    }
    settle(on_main_stream ? 0 : most_steps_ahead, open);
  }

  template <class Open>
  void finish(const Open& open) {
    settle(0, open);
  }

 private:
  /// More than a stream's queue holds.
  static constexpr std::size_t most_steps_ahead = 4096;

  template <class Open>
  void settle(std::size_t kept, const Open& open) {
    for (; unsure_.size() > kept; unsure_.pop_front()) {
      latest_ = unsure_.front().first;
      open(unsure_.front().second);
    }
  }

  std::uint64_t latest_ = 0;
  std::deque<std::pair<std::uint64_t, Opening>> unsure_;
};

}  // namespace gpuwhy
