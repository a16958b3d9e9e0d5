#include "cuda/l2/candidates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace gpuwhy {
namespace {

constexpr double whole_buffer = std::numeric_limits<double>::infinity();
// With a fill of 0 nothing persists, and the window only marks its buffer as streaming.
constexpr std::array fills{0.0, 0.25, 0.5, 0.625, 0.75, 0.875,
                           1.0, 1.25, 1.5, 2.0,   3.0,  whole_buffer};
constexpr std::array spreads{1.0, 1.5, 2.0, 4.0, whole_buffer};
constexpr std::array misses{AccessProperty::streaming, AccessProperty::normal};

constexpr int exact_fill = 6;
constexpr int half_fill = 2;
constexpr int whole_fill = fills.size() - 1;
constexpr int widest_spread = spreads.size() - 1;
static_assert(fills[exact_fill] == 1 && fills[half_fill] == 0.5);

}  // namespace

CandidateSpace::CandidateSpace(std::vector<MemoryRange> buffers,
                               std::vector<std::size_t> set_asides, const L2Limits& limits)
    : buffers_{std::move(buffers)}, set_asides_{std::move(set_asides)}, limits_{limits} {}

L2Policy CandidateSpace::policy(const Candidate& candidate) const {
  const MemoryRange& buffer = buffers_[candidate.buffer];
  const std::size_t set_aside = set_asides_[candidate.level];
  const auto widest = static_cast<double>(std::min(buffer.num_bytes, limits_.max_window_bytes));
  const auto unit = static_cast<double>(set_aside > 0 ? set_aside : limits_.cache_bytes / 8);
  const double persisting = std::min(widest, std::ceil(fills[candidate.fill] * unit));
  const double extent =
      persisting > 0 ? std::min(widest, std::ceil(persisting * spreads[candidate.spread])) : widest;
  // Where nothing can persist, the share that hits is merely spared from streaming.
  const bool persists = set_aside > 0;
  const bool has_a_choice = persists && persisting > 0 && persisting < extent;
  return {.window = {.base_ptr = const_cast<void*>(buffer.base_ptr),
                     .num_bytes = static_cast<std::size_t>(extent),
                     .hit_ratio = static_cast<float>(persisting / extent),
                     .hit_prop = persists ? AccessProperty::persisting : AccessProperty::normal,
                     .miss_prop = misses[has_a_choice ? candidate.miss : 0]},
          .set_aside_bytes = set_asides_.size() > 1 ? std::optional{set_aside} : std::nullopt};
}

std::vector<Candidate> CandidateSpace::seeds() const {
  // Marking a buffer as streaming, so that it spares the others, is what wins most often.
  constexpr std::array<Candidate, 6> shapes{{
      {.fill = 0},
      {.fill = exact_fill},
      {.fill = exact_fill, .spread = widest_spread},
      {.fill = half_fill},
      {.fill = exact_fill, .spread = widest_spread, .miss = 1},
      {.fill = whole_fill},
  }};
  const auto top_level = static_cast<double>(set_asides_.size() - 1);
  std::vector<Candidate> seeds;
  // Small set-asides first: a large one slows all other traffic, even while nothing persists.
  for (const double share : {0.2, 0.4, 0.0, 0.7, 1.0}) {
    for (Candidate seed : shapes) {
      seed.level = static_cast<int>(std::lround(share * top_level));
      for (seed.buffer = 0; seed.buffer < std::ssize(buffers_); ++seed.buffer) {
        seeds.push_back(seed);
      }
    }
  }
  return seeds;
}

std::vector<Candidate> CandidateSpace::neighbours(const Candidate& candidate) const {
  const std::array<std::pair<int Candidate::*, std::ptrdiff_t>, 5> axes{{
      {&Candidate::level, std::ssize(set_asides_)},
      {&Candidate::fill, std::ssize(fills)},
      {&Candidate::spread, std::ssize(spreads)},
      {&Candidate::miss, std::ssize(misses)},
      {&Candidate::buffer, std::ssize(buffers_)},
  }};
  const L2Policy here = policy(candidate);
  std::vector<Candidate> found;
  for (const auto& [axis, size] : axes) {
    for (const int step : {1, -1}) {
      Candidate next = candidate;
      for (next.*axis += step; next.*axis >= 0 && next.*axis < size; next.*axis += step) {
        if (policy(next) == here) continue;
        found.push_back(next);
        break;
      }
    }
  }
  return found;
}

}  // namespace gpuwhy
