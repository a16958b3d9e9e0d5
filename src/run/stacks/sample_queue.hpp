#pragma once

#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "run/stacks/python_reader.hpp"

namespace gpuwhy {

/// Samples on their way from a sampler's thread, which must never wait for the recording's file.
template <class Row>
class SampleQueue {
 public:
  using Samples = std::vector<std::pair<Row, PythonStack>>;

  /// Samples are only evidence for a place, so losing some leaves no hole.
  void add(const Row& row, PythonStack stack) {
    const std::lock_guard lock{mutex_};
    if (!stack.empty() && samples_.size() < most) samples_.emplace_back(row, std::move(stack));
  }

  Samples take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(samples_, {});
  }

 private:
  static constexpr std::size_t most = 1 << 13;

  std::mutex mutex_;
  Samples samples_;
};

/// From a half to one and a half times `mean`. A fixed interval could lock onto the job's step.
inline Nanos random_interval(Nanos mean) {
  thread_local std::minstd_rand random{static_cast<std::uint32_t>(wire::now())};
  return mean / 2 + static_cast<Nanos>(random()) % mean;
}

}  // namespace gpuwhy
