#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

// Nothing in this header needs a GPU or a driver.

namespace gpuwhy {

// clang-format off
/// How a texture reads an array's elements. The values are those of `CUresourceViewFormat`.
enum class ViewFormat : std::uint32_t {
  none,  ///< The array's own format.
  uint8x1, uint8x2, uint8x4, sint8x1, sint8x2, sint8x4,
  uint16x1, uint16x2, uint16x4, sint16x1, sint16x2, sint16x4,
  uint32x1, uint32x2, uint32x4, sint32x1, sint32x2, sint32x4,
  float16x1, float16x2, float16x4, float32x1, float32x2, float32x4,
  bc1, bc2, bc3, bc4, bc4_signed, bc5, bc5_signed, bc6h, bc6h_signed, bc7,
};

/// What an array stores. The values are those of `CUarray_format`, and its others may be cast.
enum class ArrayFormat : std::uint32_t {
  uint8 = 0x01, uint16, uint32,
  sint8 = 0x08, sint16, sint32,
  float16 = 0x10,
  float32 = 0x20,
  // Arrays that are compressed themselves, and take no view.
  bc1 = 0x91, bc1_srgb, bc2, bc2_srgb, bc3, bc3_srgb, bc4, bc4_signed, bc5, bc5_signed,
  bc6h, bc6h_signed, bc7, bc7_srgb,
};
// clang-format on

/// The part of an array that a texture sees, and in which format.
/// It has the layout of `CUDA_RESOURCE_VIEW_DESC`.
struct ResourceView {
  ViewFormat format = ViewFormat::none;
  std::size_t width = 0;   ///< In texels of the array's level 0, whichever levels are chosen.
  std::size_t height = 0;  ///< 0 for a 1D array.
  std::size_t depth = 0;   ///< Counts the layers and cube faces of an array that has them.
  std::uint32_t first_mipmap_level = 0;
  std::uint32_t last_mipmap_level = 0;
  std::uint32_t first_layer = 0;  ///< Among cubemaps, six times the first cube's index.
  std::uint32_t last_layer = 0;   ///< The view has `last_layer - first_layer + 1` layers or cubes.
  std::array<std::uint32_t, 16> reserved{};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const ResourceView&) const = default;
};

/// An array's elements and size. A dimension that it lacks is 0.
struct ArrayShape {
  ArrayFormat format = ArrayFormat::uint8;
  std::uint32_t channels = 1;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;     ///< Of a 3D array only.
  std::uint32_t layers = 0;  ///< A whole cubemap is one layer. 0: not layered.
  std::uint32_t levels = 0;  ///< Of a mipmapped array. 0: a plain one.
  bool cubemap = false;

  bool operator==(const ArrayShape&) const = default;
};

/// Stands for a linear or pitched resource, in place of an ArrayShape.
struct LinearMemory {};

/// A rule that a view breaks.
struct ViewProblem {
  std::string_view rule{};  ///< An id that never changes. Its text is static and null-terminated.
  std::string message{};    ///< The rule in words, with the values that break it.
  bool driver_accepts = false;  ///< The driver lets it pass, though the view is not what it says.

  bool operator==(const ViewProblem&) const = default;
};

/// The first broken rule, or nothing. Rules that the driver enforces come before the others.
std::optional<ViewProblem> validate_view(const ArrayShape& array, const ResourceView& view);
std::optional<ViewProblem> validate_view(LinearMemory, const ResourceView& view);

/// What to take from an array. By default all of it, in its own format.
struct ViewSelection {
  ViewFormat format = ViewFormat::none;
  std::uint32_t first_level = 0;
  std::optional<std::uint32_t> level_count{};  ///< By default, all from the first on.
  std::uint32_t first_layer = 0;               ///< A whole cubemap is one layer.
  std::optional<std::uint32_t> layer_count{};
};

/// A valid view, never of format `none`. Throws InputError with the rule that `selection` breaks.
ResourceView derive_view(const ArrayShape& array, const ViewSelection& selection = {});

std::ostream& operator<<(std::ostream& stream, ViewFormat format);
std::ostream& operator<<(std::ostream& stream, ArrayFormat format);
std::ostream& operator<<(std::ostream& stream, const ResourceView& view);
std::ostream& operator<<(std::ostream& stream, const ArrayShape& array);
std::ostream& operator<<(std::ostream& stream, const ViewProblem& problem);

}  // namespace gpuwhy

template <>
struct std::hash<gpuwhy::ResourceView> {
  std::size_t operator()(const gpuwhy::ResourceView& view) const noexcept;
};
