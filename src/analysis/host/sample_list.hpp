#pragma once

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

 private:
  /// A sample that waited for long was held up by the very code that it then found.
  static Nanos first_moment_told(const StackSample& sample) {
    return std::min(sample.end, sample.start + (sample.end - sample.start) / 2 + 1);
  }

  [[gnu::noinline]] std::span<const StackSample> search(Interval time) const {
    const auto first =
        search_(samples_, [&](const StackSample& sample) { return sample.end < time.start; });
    unsampled_ = {first == samples_.begin() ? -EventSource::max_time : first[-1].end + 1,
                  first == samples_.end() ? EventSource::max_time : first_moment_told(*first)};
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
