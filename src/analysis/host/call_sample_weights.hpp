#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "model/events.hpp"

namespace gpuwhy {

/// How many calls each sample of a native program stands for. The tracer samples a frequent CUDA
/// function hardly more often than a rare one, so a sample counts for the calls since the last.
class CallSampleWeights {
 public:
  void add(const HostCall& call, bool is_sampled) {
    if (call.name >= calls_since_sample_.size()) calls_since_sample_.resize(call.name + 1);
    std::uint32_t& calls = ++calls_since_sample_[call.name];
    if (!is_sampled) return;
    if (weights_.size() == most_remembered) weights_.clear();
    weights_[call.correlation] = std::exchange(calls, 0);
  }

  double of(const StackSample& sample) const {
    const auto found = weights_.find(sample.correlation);
    return found == weights_.end() ? 1 : found->second;
  }

 private:
  static constexpr std::size_t most_remembered = 1 << 16;

  std::vector<std::uint32_t> calls_since_sample_;  ///< By the call's name.
  std::unordered_map<Correlation, std::uint32_t> weights_;
};

}  // namespace gpuwhy
