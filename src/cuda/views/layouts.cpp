// The public headers repeat NVIDIA's values and layouts, so that they need no CUDA header.

#include <cuda.h>
#include <texture_types.h>

#include <cstddef>
#include <type_traits>
#include <utility>

#include "gpuwhy/texture.hpp"
#include "model/array_geometry.hpp"

namespace gpuwhy {

#define GPUWHY_SAME_FIELD(ours, theirs)                                                     \
  static_assert(offsetof(ResourceView, ours) == offsetof(CUDA_RESOURCE_VIEW_DESC, theirs)); \
  static_assert(offsetof(ResourceView, ours) == offsetof(cudaResourceViewDesc, theirs));    \
  static_assert(sizeof(ResourceView::ours) == sizeof(CUDA_RESOURCE_VIEW_DESC::theirs))
GPUWHY_SAME_FIELD(format, format);
GPUWHY_SAME_FIELD(width, width);
GPUWHY_SAME_FIELD(height, height);
GPUWHY_SAME_FIELD(depth, depth);
GPUWHY_SAME_FIELD(first_mipmap_level, firstMipmapLevel);
GPUWHY_SAME_FIELD(last_mipmap_level, lastMipmapLevel);
GPUWHY_SAME_FIELD(first_layer, firstLayer);
GPUWHY_SAME_FIELD(last_layer, lastLayer);
GPUWHY_SAME_FIELD(reserved, reserved);
#undef GPUWHY_SAME_FIELD
static_assert(sizeof(ResourceView) == sizeof(CUDA_RESOURCE_VIEW_DESC));
static_assert(sizeof(ResourceView) == sizeof(cudaResourceViewDesc));
static_assert(alignof(ResourceView) == alignof(CUDA_RESOURCE_VIEW_DESC));
static_assert(std::is_trivially_copyable_v<ResourceView>);

static_assert(std::is_same_v<decltype(std::declval<Texture>().handle()), CUtexObject>);
static_assert(std::is_same_v<decltype(std::declval<Texture>().handle()), cudaTextureObject_t>);
static_assert(std::is_same_v<decltype(UploadOptions::stream), cudaStream_t>);
static_assert(std::is_convertible_v<cudaArray_t, ArrayRef>);
static_assert(std::is_convertible_v<cudaMipmappedArray_t, ArrayRef>);

#define GPUWHY_SAME_VALUE(ours, theirs) \
  static_assert(static_cast<unsigned>(ours) == static_cast<unsigned>(theirs))
GPUWHY_SAME_VALUE(ViewFormat::none, CU_RES_VIEW_FORMAT_NONE);
GPUWHY_SAME_VALUE(ViewFormat::uint8x1, CU_RES_VIEW_FORMAT_UINT_1X8);
GPUWHY_SAME_VALUE(ViewFormat::uint8x2, CU_RES_VIEW_FORMAT_UINT_2X8);
GPUWHY_SAME_VALUE(ViewFormat::uint8x4, CU_RES_VIEW_FORMAT_UINT_4X8);
GPUWHY_SAME_VALUE(ViewFormat::sint8x1, CU_RES_VIEW_FORMAT_SINT_1X8);
GPUWHY_SAME_VALUE(ViewFormat::sint8x2, CU_RES_VIEW_FORMAT_SINT_2X8);
GPUWHY_SAME_VALUE(ViewFormat::sint8x4, CU_RES_VIEW_FORMAT_SINT_4X8);
GPUWHY_SAME_VALUE(ViewFormat::uint16x1, CU_RES_VIEW_FORMAT_UINT_1X16);
GPUWHY_SAME_VALUE(ViewFormat::uint16x2, CU_RES_VIEW_FORMAT_UINT_2X16);
GPUWHY_SAME_VALUE(ViewFormat::uint16x4, CU_RES_VIEW_FORMAT_UINT_4X16);
GPUWHY_SAME_VALUE(ViewFormat::sint16x1, CU_RES_VIEW_FORMAT_SINT_1X16);
GPUWHY_SAME_VALUE(ViewFormat::sint16x2, CU_RES_VIEW_FORMAT_SINT_2X16);
GPUWHY_SAME_VALUE(ViewFormat::sint16x4, CU_RES_VIEW_FORMAT_SINT_4X16);
GPUWHY_SAME_VALUE(ViewFormat::uint32x1, CU_RES_VIEW_FORMAT_UINT_1X32);
GPUWHY_SAME_VALUE(ViewFormat::uint32x2, CU_RES_VIEW_FORMAT_UINT_2X32);
GPUWHY_SAME_VALUE(ViewFormat::uint32x4, CU_RES_VIEW_FORMAT_UINT_4X32);
GPUWHY_SAME_VALUE(ViewFormat::sint32x1, CU_RES_VIEW_FORMAT_SINT_1X32);
GPUWHY_SAME_VALUE(ViewFormat::sint32x2, CU_RES_VIEW_FORMAT_SINT_2X32);
GPUWHY_SAME_VALUE(ViewFormat::sint32x4, CU_RES_VIEW_FORMAT_SINT_4X32);
GPUWHY_SAME_VALUE(ViewFormat::float16x1, CU_RES_VIEW_FORMAT_FLOAT_1X16);
GPUWHY_SAME_VALUE(ViewFormat::float16x2, CU_RES_VIEW_FORMAT_FLOAT_2X16);
GPUWHY_SAME_VALUE(ViewFormat::float16x4, CU_RES_VIEW_FORMAT_FLOAT_4X16);
GPUWHY_SAME_VALUE(ViewFormat::float32x1, CU_RES_VIEW_FORMAT_FLOAT_1X32);
GPUWHY_SAME_VALUE(ViewFormat::float32x2, CU_RES_VIEW_FORMAT_FLOAT_2X32);
GPUWHY_SAME_VALUE(ViewFormat::float32x4, CU_RES_VIEW_FORMAT_FLOAT_4X32);
GPUWHY_SAME_VALUE(ViewFormat::bc1, CU_RES_VIEW_FORMAT_UNSIGNED_BC1);
GPUWHY_SAME_VALUE(ViewFormat::bc2, CU_RES_VIEW_FORMAT_UNSIGNED_BC2);
GPUWHY_SAME_VALUE(ViewFormat::bc3, CU_RES_VIEW_FORMAT_UNSIGNED_BC3);
GPUWHY_SAME_VALUE(ViewFormat::bc4, CU_RES_VIEW_FORMAT_UNSIGNED_BC4);
GPUWHY_SAME_VALUE(ViewFormat::bc4_signed, CU_RES_VIEW_FORMAT_SIGNED_BC4);
GPUWHY_SAME_VALUE(ViewFormat::bc5, CU_RES_VIEW_FORMAT_UNSIGNED_BC5);
GPUWHY_SAME_VALUE(ViewFormat::bc5_signed, CU_RES_VIEW_FORMAT_SIGNED_BC5);
GPUWHY_SAME_VALUE(ViewFormat::bc6h, CU_RES_VIEW_FORMAT_UNSIGNED_BC6H);
GPUWHY_SAME_VALUE(ViewFormat::bc6h_signed, CU_RES_VIEW_FORMAT_SIGNED_BC6H);
GPUWHY_SAME_VALUE(ViewFormat::bc7, CU_RES_VIEW_FORMAT_UNSIGNED_BC7);

GPUWHY_SAME_VALUE(ArrayFormat::uint8, CU_AD_FORMAT_UNSIGNED_INT8);
GPUWHY_SAME_VALUE(ArrayFormat::uint16, CU_AD_FORMAT_UNSIGNED_INT16);
GPUWHY_SAME_VALUE(ArrayFormat::uint32, CU_AD_FORMAT_UNSIGNED_INT32);
GPUWHY_SAME_VALUE(ArrayFormat::sint8, CU_AD_FORMAT_SIGNED_INT8);
GPUWHY_SAME_VALUE(ArrayFormat::sint16, CU_AD_FORMAT_SIGNED_INT16);
GPUWHY_SAME_VALUE(ArrayFormat::sint32, CU_AD_FORMAT_SIGNED_INT32);
GPUWHY_SAME_VALUE(ArrayFormat::float16, CU_AD_FORMAT_HALF);
GPUWHY_SAME_VALUE(ArrayFormat::float32, CU_AD_FORMAT_FLOAT);
GPUWHY_SAME_VALUE(ArrayFormat::bc1, CU_AD_FORMAT_BC1_UNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc1_srgb, CU_AD_FORMAT_BC1_UNORM_SRGB);
GPUWHY_SAME_VALUE(ArrayFormat::bc2, CU_AD_FORMAT_BC2_UNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc2_srgb, CU_AD_FORMAT_BC2_UNORM_SRGB);
GPUWHY_SAME_VALUE(ArrayFormat::bc3, CU_AD_FORMAT_BC3_UNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc3_srgb, CU_AD_FORMAT_BC3_UNORM_SRGB);
GPUWHY_SAME_VALUE(ArrayFormat::bc4, CU_AD_FORMAT_BC4_UNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc4_signed, CU_AD_FORMAT_BC4_SNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc5, CU_AD_FORMAT_BC5_UNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc5_signed, CU_AD_FORMAT_BC5_SNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc6h, CU_AD_FORMAT_BC6H_UF16);
GPUWHY_SAME_VALUE(ArrayFormat::bc6h_signed, CU_AD_FORMAT_BC6H_SF16);
GPUWHY_SAME_VALUE(ArrayFormat::bc7, CU_AD_FORMAT_BC7_UNORM);
GPUWHY_SAME_VALUE(ArrayFormat::bc7_srgb, CU_AD_FORMAT_BC7_UNORM_SRGB);

GPUWHY_SAME_VALUE(AddressMode::wrap, CU_TR_ADDRESS_MODE_WRAP);
GPUWHY_SAME_VALUE(AddressMode::clamp, CU_TR_ADDRESS_MODE_CLAMP);
GPUWHY_SAME_VALUE(AddressMode::mirror, CU_TR_ADDRESS_MODE_MIRROR);
GPUWHY_SAME_VALUE(AddressMode::border, CU_TR_ADDRESS_MODE_BORDER);
GPUWHY_SAME_VALUE(FilterMode::point, CU_TR_FILTER_MODE_POINT);
GPUWHY_SAME_VALUE(FilterMode::linear, CU_TR_FILTER_MODE_LINEAR);
GPUWHY_SAME_VALUE(layered_array_flag, CUDA_ARRAY3D_LAYERED);
GPUWHY_SAME_VALUE(cubemap_array_flag, CUDA_ARRAY3D_CUBEMAP);
#undef GPUWHY_SAME_VALUE

}  // namespace gpuwhy
