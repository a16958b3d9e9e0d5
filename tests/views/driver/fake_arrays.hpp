// A CUDA driver that keeps arrays in host memory, and lets a test look inside.
#pragma once

#include <cuda.h>

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

struct CUctx_st {};

struct CUarray_st {
  CUcontext context;
  CUDA_ARRAY3D_DESCRIPTOR descriptor;
  std::size_t row_bytes;
  std::size_t rows;
  std::string bytes;  ///< '?' where nothing was written.
};

struct CUmipmappedArray_st {
  std::vector<CUarray_st> levels;
};

namespace gpuwhy::testing {

struct FakeTexture {
  CUcontext context;
  CUDA_RESOURCE_DESC resource;
  CUDA_TEXTURE_DESC sampler;
  std::optional<CUDA_RESOURCE_VIEW_DESC> view;
};

struct FakeArrays {
  std::list<CUarray_st> plain;
  std::list<CUmipmappedArray_st> mipmapped;
  std::map<CUtexObject, FakeTexture> textures;
  /// A copy reads its source only once its stream is waited for.
  std::multimap<CUstream, CUDA_MEMCPY3D> queued;
  std::map<std::string, CUresult> failures;  ///< By the name of the call, as it is exported.
  int misuses = 0;  ///< Calls in the wrong context, on dead handles or out of bounds.
};

FakeArrays& fake_arrays();

}  // namespace gpuwhy::testing
