// The fake driver's L2 policies and views, with an H100's limits. An array's handle points to its
// descriptor.

#include <atomic>

#include "api_call.hpp"

using namespace fake_cuda;

namespace {

constexpr std::size_t set_aside_step = max_set_aside_bytes / 10;
std::atomic<std::size_t> set_aside_bytes = 3 * set_aside_step;

CUresult verdict_on(const CUaccessPolicyWindow& window) {
  const bool is_valid = window.num_bytes <= max_window_bytes && window.hitRatio <= 1;
  return is_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

extern "C" {

CUresult cuCtxGetLimit(std::size_t* value, CUlimit limit) {
  *value = set_aside_bytes;
  return limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult cuCtxSetLimit(CUlimit limit, std::size_t value) {
  const cuCtxSetLimit_params parameters{limit, value};
  ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit, &parameters);
  if (limit != CU_LIMIT_PERSISTING_L2_CACHE_SIZE) return CUDA_SUCCESS;
  if (value > max_set_aside_bytes) return call.returns(CUDA_ERROR_INVALID_VALUE);
  set_aside_bytes = (value + set_aside_step - 1) / set_aside_step * set_aside_step;
  return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
  const cuStreamSetAttribute_params parameters{stream, id, value};
  ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuStreamSetAttribute, &parameters);
  return call.returns(verdict_on(value->accessPolicyWindow));
}

CUresult fake_cuda_set_window_by_runtime(const CUstreamAttrValue* value) {
  const cudaStreamSetAttribute_v11000_params parameters{
      nullptr, cudaStreamAttributeAccessPolicyWindow,
      reinterpret_cast<const cudaStreamAttrValue*>(value)};
  ApiCall call{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSetAttribute_v11000,
               &parameters};
  return call.returns(
      cuStreamSetAttribute(nullptr, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, value));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  const cuLaunchKernelEx_params parameters{config, function, arguments, extra};
  ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &parameters);
  return call.returns(verdict_on(config->attrs[config->numAttrs - 1].value.accessPolicyWindow));
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
  *descriptor = *reinterpret_cast<const CUDA_ARRAY3D_DESCRIPTOR*>(array);
  return CUDA_SUCCESS;
}

/// Every chain has three levels.
CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray chain, unsigned level) {
  *array = reinterpret_cast<CUarray>(chain);
  return level < 3 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/// Takes compressed views alone.
CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  const cuTexObjectCreate_params parameters{texture, resource, sampler, view};
  ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate, &parameters);
  CUDA_ARRAY3D_DESCRIPTOR array{};
  cuArray3DGetDescriptor(&array, resource->res.array.hArray);
  const bool fits = view == nullptr || view->width == 4 * array.Width;
  return call.returns(fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

}  // extern "C"
