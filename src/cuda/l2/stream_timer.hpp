#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "cuda/l2/search.hpp"
#include "cuda/l2/stream_cache.hpp"

namespace gpuwhy {

/// Times the caller's work with events on its stream. The callbacks run in the thread's own
/// context and capture mode, as they will after tuning.
class StreamTimer final : public WorkTimer {
 public:
  StreamTimer(StreamRef stream, std::function<void()> work, std::function<void()> reset);
  StreamTimer(const StreamTimer&) = delete;
  StreamTimer& operator=(const StreamTimer&) = delete;
  ~StreamTimer() override;

  double time(const L2Policy& policy, int runs) override;
  double elapsed_s() const override;

 private:
  void reset_data(const AccessPolicyWindow& candidate) const;
  void mark();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  StreamRef stream_;
  CUcontext context_;
  std::function<void()> work_;
  std::function<void()> reset_;
  AccessPolicyWindow own_window_;
  std::vector<CUevent> events_;
  std::size_t marks_ = 0;
};

}  // namespace gpuwhy
