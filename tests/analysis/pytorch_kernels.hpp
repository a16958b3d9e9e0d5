#pragma once

#include <string>

// Kernels' names as in libtorch_cuda 2.11 and in public traces, without their parameters.
namespace gpuwhy::testing::kernels {

inline std::string elementwise(const std::string& functor) {
  return "void at::native::vectorized_elementwise_kernel<4, at::native::" + functor +
         ", std::array<char*, 3ul> >()";
}
inline std::string lambda_of(const std::string& function) {
  return elementwise(
      function + "(at::TensorIteratorBase&)::{lambda()#2}::operator()() const::{lambda(float)#1}");
}
inline std::string on_lists(const std::string& functor, const std::string& operation) {
  const std::string own = "at::native::(anonymous namespace)::";
  return "void " + own + "multi_tensor_apply_kernel<" + own + "TensorListMetadata<3>, " + own +
         functor + "<float, 3, 3, 0>, " + operation + "<float> >()";
}
inline std::string warp_softmax(const std::string& pass,
                                const std::string& is_logarithmic = "false") {
  return "void (anonymous namespace)::softmax_warp_" + pass + "<float, float, float, 10, " +
         is_logarithmic + ", false>()";
}

inline const std::string product = "nvjet_sm90_tst_128x256_64x4_2x1_v_bz_coopA_NTN";
inline const std::string unaligned =
    "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1>()";
inline const std::string plain =
    "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize256x64x8_stage3_warpsize2x2x1_ffma_aligna4_"
    "alignc4_execute_kernel__5x_cublas";
inline const std::string convolution =
    "sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize128x128x64";
inline const std::string to_nhwc =
    "void cudnn::engines_precompiled::nchwToNhwcKernel<__nv_bfloat16, __nv_bfloat16, float, false, "
    "true>()";
inline const std::string add = elementwise("CUDAFunctor_add<float>");
inline const std::string narrow_add = elementwise("CUDAFunctor_add<c10::BFloat16>");
inline const std::string multiply = elementwise(
    "BinaryFunctor<float, float, float, at::native::binary_internal::MulFunctor<float> >");

}  // namespace gpuwhy::testing::kernels
