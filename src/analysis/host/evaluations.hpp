#pragma once

#include "analysis/host/blame.hpp"

namespace gpuwhy {

/// A time in which the launching thread was in an evaluation.
struct Evaluation {
  Interval time;
  double ns = 0;  ///< Without the stalls in it.
  std::uint64_t samples = 0;
  std::uint64_t samples_before = 0;  ///< Since the last one.
  Nanos first_sample = 0;
  bool is_thinned = false;  ///< Then it stands for any number, and `ns` may be far below `time`.
};

/// One process's evaluations, from its stack samples.
class Evaluations {
 public:
  /// `frame` is the sample's entry of evaluating_frames.
  void add(const StackSample& sample, Nanos weight, StackId frame);

  /// Those that reach into `time`, in order.
  std::span<const Evaluation> during(Interval time) const;
  double time_in(Interval time) const;
  /// Over the frames that began them.
  const Blame& blame() const { return blame_; }

 private:
  std::vector<Evaluation> list_;
  Blame blame_;
  std::uint64_t samples_outside_ = 0;  ///< In a row.
};

/// For each stack, the frame that began its evaluation, or 0. Empty if the job has none.
std::vector<StackId> evaluating_frames(const Catalog& catalog);

}  // namespace gpuwhy
