#pragma once

#include <array>
#include <optional>
#include <span>

#include "analysis/segment/op_digest.hpp"

namespace gpuwhy {

/// How finely operations are told apart in the search for a repeating step.
enum class Granularity {
  names,    ///< Kernels by name, and uploads. Holds when shapes vary from step to step.
  context,  ///< Every operation by its shape, by those before it, and by a gap before it.
  marks,    ///< Only by whether the job marked it.
};

/// The features by which the operation at a position can be recognised. Zeros stand for none.
inline std::array<std::uint64_t, 3> features_of(std::span<const OpDigest> ops, std::size_t at,
                                                const OpRange& range, Granularity granularity) {
  const OpDigest& op = ops[at];
  if (granularity == Granularity::marks) return {op.is_marked};
  if (op.is_trial) return {};
  if (granularity == Granularity::names) {
    // Results read back every few steps, for a log, must not make those steps one.
    if (!op.is_kernel && (op.traits & trait::upload) == 0) return {};
    // A graph may repeat one kernel throughout.
    return {op.symbol + 1, (op.traits & trait::begins_graph) != 0 ? hash_with(4, op.symbol) : 0};
  }
  // What precedes these in the trace is not what ran before them.
  if (range.opens_window && at < range.first + 2) return {};
  const std::uint64_t before = at < 2 ? 0 : hash_with(ops[at - 2].symbol, 2) + ops[at - 1].symbol;
  return {hash_with(hash_with(1, op.symbol), op.shape), hash_with(hash_with(2, before), op.symbol),
          op.follows_gap ? hash_with(3, op.symbol) : 0};
}

/// A feature that appears once in each step.
struct Anchor {
  Granularity granularity = Granularity::marks;
  std::uint64_t feature = 1;
  double period_ops = 0;
};

struct Anchors {
  Anchor usual;      ///< Of the outermost period that repeats often enough for statistics.
  Anchor outermost;  ///< However seldom it repeats.
  double ops = 0;    ///< That their granularity counts, in all.
};

/// Finds the period that accounts for the most of the work in `ranges`, if any does for much.
std::optional<Anchors> find_anchors(std::span<const OpDigest> ops, std::span<const OpRange> ranges);

}  // namespace gpuwhy
