#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gpuwhy/array.hpp"
#include "gpuwhy/resource_view.hpp"

namespace gpuwhy {

/// An array of compressed blocks, and the view that decodes all of it.
struct BlockArray {
  Array array;
  ResourceView view;
};

/// A DDS file of BC1 to BC7 blocks. Only the two uploads need a GPU.
class DdsImage {
 public:
  /// Both throw InputError with the cause, for a file that is cut, inconsistent or not compressed.
  static DdsImage parse(std::string_view bytes);
  static DdsImage read(const std::string& path);

  ViewFormat format() const { return format_; }
  bool srgb() const;

  /// The size in texels. One image has no layers, and one level is no mipmap: those counts are 0.
  const ArrayShape& shape() const { return shape_; }

  /// A level of one layer: rows of blocks, for each slice of a volume.
  /// A cubemap's faces run +X, -X, +Y, -Y, +Z, -Z.
  std::string_view blocks(std::uint32_t level, std::uint32_t layer = 0,
                          std::uint32_t face = 0) const;

  /// Copies the image for sampling through a view, and waits for `stream`. The view is larger than
  /// the image where whole blocks would not halve from level to level, and cannot hold the last one
  /// or two levels of a full chain. Throws InputError for a cubemap that would have to grow.
  BlockArray upload(CUstream_st* stream = nullptr) const;

  /// The same into an array of exactly shape(), which is sampled with no view.
  Array upload_native(CUstream_st* stream = nullptr) const;

 private:
  DdsImage(ViewFormat format, const ArrayShape& shape, std::string blocks);

  ViewFormat format_;
  ArrayShape shape_;
  std::string blocks_;
};

}  // namespace gpuwhy
