#pragma once

#include <optional>

#include "gpuwhy/access_policy.hpp"
#include "gpuwhy/resource_view.hpp"
#include "model/events.hpp"

// Calls by which a job sets an L2 policy or makes a resource view.
namespace gpuwhy {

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

  static constexpr TableNumber table = 9;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.error);
    column(11, row.target);
    column(12, row.handle);
    column(13, row.base);
    column(14, row.bytes);
    column(15, row.hit_ratio_bits);
    column(16, row.hit_prop);
    column(17, row.miss_prop);
    column(18, row.set_aside_before);
    column(19, row.set_aside_after);
  }
  bool make_known() { return target <= L2Target::graph_node; }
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

  static constexpr TableNumber table = 10;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.error);
    column(11, row.resource);
    column(12, row.array.format);
    column(13, row.array.channels);
    column(14, row.array.width);
    column(15, row.array.height);
    column(16, row.array.depth);
    column(17, row.array.layers);
    column(18, row.array.levels);
    column(19, row.array.cubemap);
    column(20, row.view.format);
    column(21, row.view.width);
    column(22, row.view.height);
    column(23, row.view.depth);
    column(24, row.view.first_mipmap_level);
    column(25, row.view.last_mipmap_level);
    column(26, row.view.first_layer);
    column(27, row.view.last_layer);
    column(28, row.view.reserved[0]);
  }
  bool make_known() {
    if (resource > ViewedResource::linear) resource = ViewedResource::unknown;
    return true;
  }
  bool operator==(const ViewCall&) const = default;
};

}  // namespace gpuwhy
