#pragma once

#include <variant>

#include "model/idle_cause.hpp"

namespace gpuwhy {

/// What an operation is, as far as a finding may blame it.
enum class CostKind : std::uint8_t {
  compute,
  plain_matrix_math,
  small_grid,
  communication,
  point_to_point,
  device_copy,
  small_readback,
  pinned_transfer,
  pageable_transfer,
  page_fault,
};
constexpr std::size_t cost_kinds = static_cast<std::size_t>(CostKind::page_fault) + 1;

/// Moments of a run that a finding may point to.
enum class Landmark : std::uint8_t {
  typical_step,
  slow_step,
  startup,
  peak_memory,
  throttling,
  refused_l2_call,
  refused_view,
};

using Subject = std::variant<IdleCause, CostKind, Landmark>;

}  // namespace gpuwhy
