#include "gpuwhy/resource_view.hpp"

#include <fmt/format.h>

#include <ostream>

#include "gpuwhy/error.hpp"
#include "model/array_geometry.hpp"
#include "model/texel_formats.hpp"
#include "model/view_rules.hpp"

namespace gpuwhy {
namespace {

/// How many levels or layers a selection takes, once it is known to lie within `available`.
std::uint32_t selected_count(std::string_view noun, std::uint32_t first,
                             std::optional<std::uint32_t> count, std::uint32_t available) {
  if (first < available && count != 0U && count.value_or(1) <= available - first) {
    return count.value_or(available - first);
  }
  throw InputError{fmt::format(
      "invalid view: cannot take {1} of the array's {0}s 0 to {3} from {0} {2} on [{0}-range]",
      noun, count ? std::to_string(*count) : "any", first, available - 1)};
}

}  // namespace

ResourceView derive_view(const ArrayShape& array, const ViewSelection& selection) {
  const std::uint32_t levels =
      selected_count("level", selection.first_level, selection.level_count, level_count(array));
  const std::uint32_t layers =
      selected_count("layer", selection.first_layer, selection.layer_count, layer_count(array));
  const std::size_t scale = is_compressed(selection.format) ? block_side : 1;
  const std::uint32_t first_layer = selection.first_layer * face_count(array);
  const ResourceView view{
      .format = selection.format == ViewFormat::none ? own_view_format(array) : selection.format,
      .width = array.width * scale,
      .height = array.height * scale,
      .depth = driver_depth(array),
      .first_mipmap_level = selection.first_level,
      .last_mipmap_level = selection.first_level + levels - 1,
      .first_layer = first_layer,
      .last_layer = first_layer + layers - 1};
  require_valid_view(array, view);
  return view;
}

std::ostream& operator<<(std::ostream& stream, ViewFormat format) {
  return stream << format_name(format);
}

std::ostream& operator<<(std::ostream& stream, ArrayFormat format) {
  return stream << format_name(format);
}

std::ostream& operator<<(std::ostream& stream, const ResourceView& view) {
  std::string text = fmt::format(
      "ResourceView{{format={}, width={}, height={}, depth={}, levels={}..{}, layers={}..{}",
      format_name(view.format), view.width, view.height, view.depth, view.first_mipmap_level,
      view.last_mipmap_level, view.first_layer, view.last_layer);
  if (view.reserved != ResourceView{}.reserved) {
    text += fmt::format(", reserved=[{}]", fmt::join(view.reserved, ", "));
  }
  return stream << text + '}';
}

std::ostream& operator<<(std::ostream& stream, const ArrayShape& array) {
  return stream << fmt::format(
             "ArrayShape{{format={}, channels={}, width={}, height={}, depth={}, layers={}, "
             "levels={}, cubemap={}}}",
             format_name(array.format), array.channels, array.width, array.height, array.depth,
             array.layers, array.levels, array.cubemap);
}

std::ostream& operator<<(std::ostream& stream, const ViewProblem& problem) {
  return stream << fmt::format("{} [{}]", problem.message, problem.rule);
}

}  // namespace gpuwhy

std::size_t std::hash<gpuwhy::ResourceView>::operator()(
    const gpuwhy::ResourceView& view) const noexcept {
  // Field by field, since the padding after the format holds anything.
  const std::array<std::uint64_t, 8> fields{static_cast<std::uint64_t>(view.format),
                                            view.width,
                                            view.height,
                                            view.depth,
                                            view.first_mipmap_level,
                                            view.last_mipmap_level,
                                            view.first_layer,
                                            view.last_layer};
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(fields.data()), sizeof fields});
}
