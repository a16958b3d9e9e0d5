#pragma once

#include "analysis/sweep/sweep_watcher.hpp"

namespace gpuwhy::timeline {

/// A time that a finding may come to need. Findings are known only after the last file has gone.
struct BookmarkCandidate {
  Subject subject;
  Interval time;
  double weight = 0;    ///< Tells the GPU that has the most of the subject.
  std::size_t gpu = 0;  ///< A position in Summary::gpus.
};

}  // namespace gpuwhy::timeline
