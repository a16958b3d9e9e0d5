#pragma once

#include <cstddef>
#include <vector>

#include "gpuwhy/access_policy.hpp"

namespace gpuwhy {

/// A point of the search. The window is sized relative to the set-aside, because a good policy
/// stays good when the two grow together, and seldom when one grows alone.
struct Candidate {
  int buffer = 0;
  int level = 0;   ///< Which of the set-asides.
  int fill = 0;    ///< How much persists, as a share of the set-aside.
  int spread = 0;  ///< Over how wide a window that is scattered, which gives the hit ratio.
  int miss = 0;    ///< The miss property.
};

class CandidateSpace {
 public:
  /// `set_asides` are those that the driver grants, in rising order. One alone is never requested.
  CandidateSpace(std::vector<MemoryRange> buffers, std::vector<std::size_t> set_asides,
                 const L2Limits& limits);

  L2Policy policy(const Candidate& candidate) const;

  /// A coarse cover of the space, the likeliest first.
  std::vector<Candidate> seeds() const;
  std::size_t buffer_count() const { return buffers_.size(); }

  /// The nearest different policy in each direction.
  std::vector<Candidate> neighbours(const Candidate& candidate) const;

 private:
  std::vector<MemoryRange> buffers_;
  std::vector<std::size_t> set_asides_;
  L2Limits limits_;
};

}  // namespace gpuwhy
