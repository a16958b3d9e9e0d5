#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/host/track.hpp"
#include "model/event_source.hpp"

namespace gpuwhy {

/// One thread's recent stack samples.
class SampleList {
 public:
  void add(const StackSample& sample) {
    if (samples_.empty() || samples_.back().end <= sample.end) samples_.push_back(sample);
    forget_oldest(samples_);
    unsampled_ = {};
  }

  /// The samples that tell where the thread was at some moment of `time`.
  std::span<const StackSample> during(Interval time) const {
    if (unsampled_.contains(time.start) && unsampled_.contains(time.end)) return {};
    return search(time);
  }

  /// For samples that are exact intervals, as an imported trace's are. 0 if none holds `time`.
  StackId stack_at(Nanos time) const {
    const auto found = std::ranges::upper_bound(samples_, time, {}, &StackSample::end);
    return found != samples_.end() && found->start <= time ? found->stack : 0;
  }

 private:
  /// A sample that waited for long was held up by the very code that it then found.
  static Nanos first_moment_told(const StackSample& sample) {
    return std::min(sample.end, sample.start + (sample.end - sample.start) / 2 + 1);
  }

  [[gnu::noinline]] std::span<const StackSample> search(Interval time) const {
    const auto first =
        search_(samples_, [&](const StackSample& sample) { return sample.end < time.start; });
    unsampled_ = {first == samples_.begin() ? -max_time : first[-1].end + 1,
                  first == samples_.end() ? max_time : first_moment_told(*first)};
    auto last = first;
    while (last != samples_.end() && last->end <= time.end) ++last;
    if (last != samples_.end() && first_moment_told(*last) <= time.end) ++last;
    return {first, last};
  }

  std::vector<StackSample> samples_;
  mutable NearbySearch search_;
  mutable Interval unsampled_;  ///< Around the last search. Most questions fall into it.
};

}  // namespace gpuwhy
