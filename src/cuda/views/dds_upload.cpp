#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "cuda/context.hpp"
#include "gpuwhy/dds.hpp"
#include "gpuwhy/error.hpp"
#include "model/array_geometry.hpp"
#include "vendor/cuda_array_api.hpp"

namespace gpuwhy {
namespace {

/// The fewest blocks that cover `texels` and, at each of `levels`, halve evenly or are down to one.
std::size_t halving_blocks(std::size_t texels, std::uint32_t levels) {
  const std::size_t blocks = blocks_for(texels);
  const std::size_t step = std::size_t{1} << (levels - 1);
  return std::min(std::bit_ceil(blocks), (blocks + step - 1) / step * step);
}

/// The array of words on which a view of the image keeps the rule block-levels.
ArrayShape block_array_shape(const ArrayShape& image) {
  const std::size_t side = std::bit_ceil(blocks_for(std::max(image.width, image.height)));
  ArrayShape shape = image;
  shape.format = ArrayFormat::uint32;
  shape.channels = element_bytes(image).value() / sizeof(std::uint32_t);
  shape.levels = std::min<std::uint32_t>(image.levels, std::bit_width(std::max(side, image.depth)));
  shape.width = halving_blocks(image.width, level_count(shape));
  shape.height = halving_blocks(image.height, level_count(shape));
  return shape;
}

/// One level of every layer, with each slice in the top left corner of the array's, amid zeros.
std::string padded_level(const DdsImage& image, const ArrayShape& array, std::uint32_t level) {
  const std::size_t block = element_bytes(array).value();
  const LayerExtent from = layer_extent(image.shape(), level);
  const LayerExtent to = layer_extent(array, level);
  const std::size_t row_bytes = from.columns * block;
  std::string bytes;
  bytes.reserve(to.columns * block * to.rows * to.slices * layer_count(array));
  for (std::uint32_t layer = 0; layer < layer_count(array); ++layer) {
    for (std::uint32_t face = 0; face < face_count(array); ++face) {
      const std::string_view blocks = image.blocks(level, layer, face);
      for (std::size_t row = 0; row * row_bytes < blocks.size(); ++row) {
        bytes += blocks.substr(row * row_bytes, row_bytes);
        std::size_t padding = to.columns - from.columns;
        if ((row + 1) % from.rows == 0) padding += (to.rows - from.rows) * to.columns;
        bytes.append(padding * block, '\0');
      }
    }
  }
  return bytes;
}

Array filled_array(const DdsImage& image, const ArrayShape& shape, CUstream stream) {
  Array array{shape};
  for (std::uint32_t level = 0; level < level_count(shape); ++level) {
    const std::string bytes = padded_level(image, shape, level);
    array.upload(bytes.data(), bytes.size(), {.level = level, .stream = stream});
    check_cuda(array_api().synchronize(stream), "finish the upload");
  }
  return array;
}

}  // namespace

BlockArray DdsImage::upload(CUstream_st* stream) const {
  const ArrayShape shape = block_array_shape(shape_);
  // A direction maps to the whole face, so no coordinate could leave the padding out.
  if (shape.cubemap && shape.width * block_side != shape_.width) {
    throw InputError{fmt::format(
        "a view would pad the cubemap's faces from {} to {} texels; use upload_native()",
        shape_.width, shape.width * block_side)};
  }
  return {filled_array(*this, shape, stream), derive_view(shape, {.format = format_})};
}

Array DdsImage::upload_native(CUstream_st* stream) const {
  return filled_array(*this, shape_, stream);
}

}  // namespace gpuwhy
