#pragma once

#include <map>
#include <optional>

#include "analysis/intervals.hpp"
#include "model/settings.hpp"

namespace gpuwhy {

/// A set-aside and windows that do not suit each other, for much of the job.
struct L2Misfit {
  std::uint64_t set_aside_bytes = 0;
  /// Of the window that overflows, or else of all the job's windows together.
  std::uint64_t persisting_bytes = 0;
  L2Call call;  ///< That set the window, or else the set-aside.

  bool overflows() const { return persisting_bytes > set_aside_bytes; }
};

/// Follows one process's L2 policy on one GPU, so that a tuner's brief trials draw no warning.
class L2Fit {
 public:
  /// `work` runs from the GPU's first operation to its last.
  explicit L2Fit(Interval work) : work_{work}, since_{work.start} {}

  /// Calls come in order.
  void add(const L2Call& call);

  std::optional<L2Misfit> finish();

 private:
  struct Held {
    Nanos time = 0;
    L2Misfit misfit;
  };

  void advance(Nanos time);
  void add_window(const L2Call& call);
  bool overflows(const L2Call& window) const;

  Interval work_;
  Nanos since_;
  std::optional<std::uint64_t> default_set_aside_;
  std::optional<std::uint64_t> set_aside_;
  std::optional<L2Call> set_aside_call_;
  std::map<std::pair<L2Target, std::uint64_t>, L2Call> windows_;  ///< By handle.
  std::map<std::uint64_t, std::uint64_t> most_by_base_;
  std::map<std::uint64_t, Held> raised_set_asides_;  ///< By size.
  std::map<std::uint64_t, Held> overflows_;          ///< By persisting bytes.
  std::uint64_t launches_ = 0;
  std::uint64_t overflowing_launches_ = 0;
  std::optional<L2Misfit> launch_overflow_;
};

}  // namespace gpuwhy
