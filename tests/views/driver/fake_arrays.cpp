#include "fake_arrays.hpp"

#include <algorithm>

namespace {

gpuwhy::testing::FakeArrays state;
CUctx_st primary_context;
thread_local CUcontext thread_context = nullptr;

CUresult injected(const char* call) {
  const auto found = state.failures.find(call);
  return found == state.failures.end() ? CUDA_SUCCESS : found->second;
}

CUresult misuse() {
  ++state.misuses;
  return CUDA_ERROR_INVALID_VALUE;
}

std::size_t stored_bytes(const CUDA_ARRAY3D_DESCRIPTOR& array) {
  switch (array.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return array.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2 * array.NumChannels;
    case CU_AD_FORMAT_BC1_UNORM:
    case CU_AD_FORMAT_BC1_UNORM_SRGB:
    case CU_AD_FORMAT_BC4_UNORM:
    case CU_AD_FORMAT_BC4_SNORM:
      return 8;
    default:
      return array.Format <= CU_AD_FORMAT_FLOAT ? 4 * array.NumChannels : 16;
  }
}

CUarray_st make_level(CUDA_ARRAY3D_DESCRIPTOR array, unsigned level) {
  const auto halve = [&](std::size_t& size) {
    if (size > 0) size = std::max<std::size_t>(size >> level, 1);
  };
  halve(array.Width);
  halve(array.Height);
  if ((array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) == 0) halve(array.Depth);
  const std::size_t side = array.Format >= CU_AD_FORMAT_BC1_UNORM ? 4 : 1;
  const std::size_t row_bytes = (array.Width + side - 1) / side * stored_bytes(array);
  const std::size_t rows = std::max<std::size_t>((array.Height + side - 1) / side, 1);
  return {thread_context, array, row_bytes, rows,
          std::string(row_bytes * rows * std::max<std::size_t>(array.Depth, 1), '?')};
}

}  // namespace

gpuwhy::testing::FakeArrays& gpuwhy::testing::fake_arrays() { return state; }

CUresult cuInit(unsigned /*flags*/) { return injected(__func__); }

CUresult cuGetErrorName(CUresult error, const char** name) {
  if (error == CUDA_ERROR_INVALID_VALUE) *name = "CUDA_ERROR_INVALID_VALUE";
  if (error == CUDA_ERROR_OUT_OF_MEMORY) *name = "CUDA_ERROR_OUT_OF_MEMORY";
  if (error == CUDA_ERROR_NO_DEVICE) *name = "CUDA_ERROR_NO_DEVICE";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  *context = &primary_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = thread_context;
  return injected(__func__);
}

CUresult cuCtxSetCurrent(CUcontext context) {
  thread_context = context;
  return CUDA_SUCCESS;
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  if (const CUresult result = injected(__func__)) return result;
  if (thread_context == nullptr) return misuse();
  *array = &state.plain.emplace_back(make_level(*descriptor, 0));
  return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
  *descriptor = array->descriptor;
  return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray array) {
  const auto removed = state.plain.remove_if(
      [&](const auto& live) { return &live == array && live.context == thread_context; });
  return removed == 1 ? CUDA_SUCCESS : misuse();
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor,
                                unsigned levels) {
  if (thread_context == nullptr) return misuse();
  *array = &state.mipmapped.emplace_back();
  for (unsigned level = 0; level < levels; ++level) {
    (*array)->levels.push_back(make_level(*descriptor, level));
  }
  return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayGetLevel(CUarray* found, CUmipmappedArray array, unsigned level) {
  if (level >= array->levels.size()) return CUDA_ERROR_INVALID_VALUE;
  *found = &array->levels[level];
  return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) {
  const auto removed = state.mipmapped.remove_if(
      [&](const auto& live) { return &live == array && live.levels[0].context == thread_context; });
  return removed == 1 ? CUDA_SUCCESS : misuse();
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  if (const CUresult result = injected(__func__)) return result;
  const CUarray_st& array = *copy->dstArray;
  if (array.context != thread_context || copy->WidthInBytes != array.row_bytes ||
      copy->srcPitch != array.row_bytes || copy->Height != array.rows ||
      (copy->dstZ + copy->Depth) * array.row_bytes * array.rows > array.bytes.size()) {
    return misuse();
  }
  state.queued.emplace(stream, *copy);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  for (auto [next, end] = state.queued.equal_range(stream); next != end; ++next) {
    const CUDA_MEMCPY3D& copy = next->second;
    const std::size_t slice = copy.WidthInBytes * copy.Height;
    std::copy_n(reinterpret_cast<const char*>(copy.srcDevice), slice * copy.Depth,
                &copy.dstArray->bytes[slice * copy.dstZ]);
  }
  state.queued.erase(stream);
  return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  if (const CUresult result = injected(__func__)) return result;
  static CUtexObject last = 0;
  *texture = ++last;
  state.textures[last] = {thread_context, *resource, *sampler,
                          view != nullptr ? std::optional{*view} : std::nullopt};
  return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  const auto found = state.textures.find(texture);
  if (found == state.textures.end() || found->second.context != thread_context) return misuse();
  state.textures.erase(found);
  return CUDA_SUCCESS;
}
