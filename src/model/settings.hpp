#pragma once

#include <optional>

#include "gpuwhy/access_policy.hpp"
#include "gpuwhy/resource_view.hpp"
#include "model/events.hpp"

// Calls by which a job sets an L2 policy or makes a resource view.
namespace gpuwhy {

/// The id of the note which says that some of these calls were not recorded.
constexpr std::string_view lost_settings_note = "lost-settings";

enum class L2Target : std::uint8_t { set_aside, stream, launch, graph_node };

struct L2Call {
  Nanos start = 0;
  std::uint64_t handle = 0;  ///< Of the stream or node.
  std::uint64_t base = 0;
  std::uint64_t bytes = 0;           ///< Of the window, or of the set-aside that was asked for.
  std::uint32_t hit_ratio_bits = 0;  ///< A float's, so that a NaN is kept too.
  AccessProperty hit_prop = AccessProperty::normal;
  AccessProperty miss_prop = AccessProperty::normal;
  /// The driver's set-aside around the call. Windows give it only the first time.
  std::optional<std::uint64_t> set_aside_before;
  std::optional<std::uint64_t> set_aside_after;
  std::uint32_t error = 0;  ///< CUDA's result.
  Correlation correlation = 0;
  ProcessId process = 0;
  GpuId gpu = 0;
  L2Target target = L2Target::set_aside;

  bool operator==(const L2Call&) const = default;
};

enum class ViewedResource : std::uint8_t { unknown, array, linear };

/// The creation of a texture with a resource view.
struct ViewCall {
  Nanos start = 0;
  ArrayShape array;
  ResourceView view;  ///< Its first reserved word holds the bits of all.
  std::uint32_t error = 0;
  Correlation correlation = 0;
  ProcessId process = 0;
  GpuId gpu = 0;
  ViewedResource resource = ViewedResource::unknown;

  bool operator==(const ViewCall&) const = default;
};

}  // namespace gpuwhy
