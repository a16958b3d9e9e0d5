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

enum class WorkPart : std::uint8_t { compute, communication, copy };

constexpr WorkPart part_of(CostKind kind) {
  if (kind <= CostKind::small_grid) return WorkPart::compute;
  return kind <= CostKind::point_to_point ? WorkPart::communication : WorkPart::copy;
}

constexpr std::string_view id_of(WorkPart part) {
  if (part == WorkPart::compute) return "compute";
  return part == WorkPart::communication ? "communication" : "copy";
}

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
