#pragma once

#include <vector>

#include "analysis/segment/anchor.hpp"

namespace gpuwhy {

/// A position in a file's list of loops.
using LoopId = int;
constexpr LoopId no_loop = -1;

/// Steps that do the same work, described by a typical one.
struct Loop {
  Anchor anchor;
  OpRange typical;
  std::array<std::uint32_t, 128> symbols{};  ///< How often each occurs, by its hash.
  std::size_t kernels = 0;
  std::size_t attention_kernels = 0;
  std::size_t optimizer_kernels = 0;
  double kernel_ns = 0;
  Nanos longest_gap = 0;
  std::uint8_t traits = 0;
  bool has_one_backward_pass = false;  ///< Some kernel of that pass runs only once.

  Loop(std::span<const OpDigest> ops, OpRange step, Anchor found_by = {});

  bool has(std::uint8_t any_of) const { return (traits & any_of) != 0; }
  bool is_marked() const { return anchor.granularity == Granularity::marks; }
  bool trains() const { return has(trait::optimizer | trait::backward); }
  /// Whether it runs a model, and ends as a user's step does.
  bool is_step_like() const;
  /// One block of a transformer, which is never what a user calls a step.
  bool is_layer() const;
  /// The share of the smaller of the two typical steps that the other has too.
  double overlap(const Loop& other) const;
};

/// Two lists of operations do the same work if they have this share in common.
constexpr double least_overlap = 0.6;

/// Work on either side of a gap this long is told apart, even if neither repeats.
constexpr Nanos parting_gap = 100 * millisecond;

struct Piece {
  enum Kind : std::uint8_t {
    plain,      ///< No part of a loop.
    step,       ///< It lasts until the next step.
    last_step,  ///< Other work follows it, or nothing.
    cut_step,   ///< The edge of a trace window cuts it.
  };

  OpRange ops;
  LoopId loop = no_loop;
  Kind kind = plain;
};

/// Splits the operations of one lane into steps, a block at a time.
class LoopFinder {
 public:
  /// New loops are added to `loops`, unless one there is alike.
  explicit LoopFinder(std::vector<Loop>& loops) : loops_{loops} {}

  /// Pieces that fill `ranges`, in order. Within `marked`, only the job's marks begin steps.
  std::vector<Piece> split(std::span<const OpDigest> ops, const std::vector<OpRange>& ranges,
                           OpRange marked = {}, bool may_search = true);

 private:
  struct Known {
    LoopId id;
    Anchor anchor;
  };

  LoopId register_loop(const Loop& loop);
  void take_steps(const Known& known, std::vector<OpRange>& ranges);
  void add_rest(const OpRange& range);

  std::vector<Loop>& loops_;
  std::vector<Known> known_;
  std::optional<Known> marked_;
  std::span<const OpDigest> ops_;
  std::vector<Piece> pieces_;
};

}  // namespace gpuwhy
