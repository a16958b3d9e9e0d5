#include "model/view_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "gpuwhy/error.hpp"
#include "model/array_geometry.hpp"
#include "model/texel_formats.hpp"

namespace gpuwhy {
namespace {

using ViewVerdict = std::optional<ViewProblem>;

ViewVerdict format_problem(const ArrayShape& array, const ResourceView& view) {
  if (is_compressed(array.format)) {
    return ViewProblem{
        "compressed-array",
        fmt::format("a {} array takes no view; sample it without one", format_name(array.format))};
  }
  if (view.format == ViewFormat::none) {
    return ViewProblem{"format-none",
                       fmt::format("the driver refuses the format none; name the format in which "
                                   "to read the array's {} elements",
                                   element_name(array))};
  }
  const auto view_bytes = element_bytes(view.format);
  if (!view_bytes) {
    return ViewProblem{"unknown-format", fmt::format("{} is no view format; they end at {:#x}",
                                                     format_name(view.format),
                                                     static_cast<unsigned>(ViewFormat::bc7))};
  }
  if (is_compressed(view.format)) {
    const std::size_t words = *view_bytes / sizeof(std::uint32_t);
    if (array.format == ArrayFormat::uint32 && array.channels == words) return std::nullopt;
    return ViewProblem{"block-array",
                       fmt::format("a {} view needs an array of uint32x{}, not of {}",
                                   format_name(view.format), words, element_name(array))};
  }
  const auto array_bytes = element_bytes(array);
  if (!array_bytes || array_bytes == view_bytes) return std::nullopt;
  return ViewProblem{
      "element-size",
      fmt::format("a {} view has {}-byte texels, but the {} array has {}-byte elements",
                  format_name(view.format), *view_bytes, element_name(array), *array_bytes)};
}

/// Compares only the bits of `mask`.
ViewVerdict size_problem(const ArrayShape& array, const ResourceView& view, std::size_t mask) {
  const auto compare = [&](std::string_view name, std::size_t given, std::size_t elements,
                           bool in_blocks, std::string_view hint) -> ViewVerdict {
    const std::size_t needed = in_blocks ? elements * block_side : elements;
    if ((given & mask) == (needed & mask)) return std::nullopt;
    return ViewProblem{name, fmt::format("the {} view's {} is {}, but must be {}: {}the array's{}",
                                         format_name(view.format), name, given, needed,
                                         in_blocks ? "four times " : "", hint)};
  };
  const bool in_blocks = is_compressed(view.format);
  const std::string_view level = view.first_mipmap_level > 0 ? ", at its level 0" : "";
  if (auto problem = compare("width", view.width, array.width, in_blocks, level)) return problem;
  if (auto problem = compare("height", view.height, array.height, in_blocks, level)) return problem;
  const std::string_view stack = array.cubemap      ? " number of faces"
                                 : array.layers > 0 ? " number of layers"
                                                    : level;
  return compare("depth", view.depth, driver_depth(array), false, stack);
}

ViewVerdict low_size_bits_problem(const ArrayShape& array, const ResourceView& view) {
  return size_problem(array, view, std::numeric_limits<std::uint32_t>::max());
}

ViewVerdict whole_size_problem(const ArrayShape& array, const ResourceView& view) {
  return size_problem(array, view, std::numeric_limits<std::size_t>::max());
}

ViewVerdict level_problem(const ArrayShape& array, const ResourceView& view) {
  const std::uint32_t first = view.first_mipmap_level;
  const std::uint32_t last = view.last_mipmap_level;
  if (array.levels == 0 && (first != 0 || last != 0)) {
    return ViewProblem{
        "not-mipmapped",
        fmt::format("the array is not mipmapped, so the view's levels must be 0 to 0, not {} to {}",
                    first, last)};
  }
  if (first <= last) return std::nullopt;
  return ViewProblem{"level-order",
                     fmt::format("the view's first level, {}, is past its last, {}", first, last)};
}

ViewVerdict layer_problem(const ArrayShape& array, const ResourceView& view) {
  const std::uint32_t first = view.first_layer;
  const std::uint32_t last = view.last_layer;
  if (array.layers == 0 && (first != 0 || last != 0)) {
    return ViewProblem{
        "not-layered",
        fmt::format("the array is not layered, so the view's layers must be 0 to 0, not {} to {}",
                    first, last)};
  }
  if (first <= last) return std::nullopt;
  return ViewProblem{"layer-order",
                     fmt::format("the view's first layer, {}, is past its last, {}", first, last)};
}

ViewVerdict reserved_problem(const ArrayShape& /*array*/, const ResourceView& view) {
  for (std::size_t index = 0; index < view.reserved.size(); ++index) {
    if (view.reserved[index] == 0) continue;
    return ViewProblem{
        "reserved", fmt::format("reserved word {} is {:#x}; zero the whole view before use", index,
                                view.reserved[index])};
  }
  return std::nullopt;
}

ViewVerdict level_range_problem(const ArrayShape& array, const ResourceView& view) {
  if (view.last_mipmap_level < level_count(array)) return std::nullopt;
  return ViewProblem{"level-range",
                     fmt::format("the view's last level is {}, but the array's is {}",
                                 view.last_mipmap_level, level_count(array) - 1)};
}

/// Among cubemaps the driver counts the start in faces, but the length in whole cubes.
ViewVerdict layer_range_problem(const ArrayShape& array, const ResourceView& view) {
  const std::uint32_t faces = face_count(array);
  if (view.first_layer % faces != 0) {
    return ViewProblem{"cubemap-layer",
                       fmt::format("the view's first layer, {}, is inside a cube: it counts faces, "
                                   "so must be six times the cube's index",
                                   view.first_layer)};
  }
  const std::uint32_t last = view.first_layer / faces + (view.last_layer - view.first_layer);
  if (last < layer_count(array)) return std::nullopt;
  if (!array.cubemap) {
    return ViewProblem{"layer-range",
                       fmt::format("the view's last layer is {}, but the array's is {}", last,
                                   layer_count(array) - 1)};
  }
  return ViewProblem{"layer-range",
                     fmt::format("the view's layers {} to {} are cubes {} to {}, but the array's "
                                 "last is {}: only the first layer counts faces",
                                 view.first_layer, view.last_layer, view.first_layer / faces, last,
                                 layer_count(array) - 1)};
}

/// The array halves its blocks, rounding down, while the GPU halves the view's texels and rounds up
/// to blocks. Where they differ, it looks for later levels and layers in the wrong place.
ViewVerdict block_levels_problem(const ArrayShape& array, const ResourceView& view) {
  if (!is_compressed(view.format)) return std::nullopt;
  // Each layer or face follows the whole chain of the one before.
  const bool stacked = layer_count(array) > 1 || array.cubemap;
  const std::uint32_t last =
      std::min<std::uint32_t>(stacked ? level_count(array) - 1 : view.last_mipmap_level,
                              std::numeric_limits<std::size_t>::digits);
  for (std::uint32_t level = 1; level <= last; ++level) {
    const LayerExtent held = layer_extent(array, level);
    const std::size_t columns = blocks_for(at_level(view.width, level));
    const std::size_t rows = blocks_for(at_level(view.height, level));
    if (columns == held.columns && rows == held.rows) continue;
    return ViewProblem{
        "block-levels",
        fmt::format("level {} of the {} view needs {}x{} blocks, but the array's "
                    "holds {}x{}; pad the array until its sides halve evenly",
                    level, format_name(view.format), columns, rows, held.columns, held.rows)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<ViewProblem> validate_view(const ArrayShape& array, const ResourceView& view) {
  for (const auto rule :
       {format_problem, low_size_bits_problem, level_problem, layer_problem, reserved_problem}) {
    if (auto problem = rule(array, view)) return problem;
  }
  for (const auto rule :
       {whole_size_problem, level_range_problem, layer_range_problem, block_levels_problem}) {
    if (auto problem = rule(array, view)) {
      problem->driver_accepts = true;
      return problem;
    }
  }
  return std::nullopt;
}

std::optional<ViewProblem> validate_view(LinearMemory /*memory*/, const ResourceView& view) {
  return ViewProblem{"not-an-array",
                     fmt::format("only arrays take a view, so this {} view does not apply to "
                                 "linear or pitched memory",
                                 format_name(view.format)),
                     true};
}

void require_valid_view(const ArrayShape& array, const ResourceView& view) {
  if (const auto problem = validate_view(array, view)) {
    throw InputError{fmt::format("invalid view: {} [{}]", problem->message, problem->rule)};
  }
}

}  // namespace gpuwhy
