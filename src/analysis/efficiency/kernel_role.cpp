#include "analysis/efficiency/kernel_role.hpp"

#include <algorithm>

#include "analysis/kernel_class.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// The fifth template argument of softmax_warp_forward and its backward kernel says so.
bool is_logarithmic_softmax(std::string_view title) {
  if (!title.starts_with("softmax_warp_")) return contains(title, "LogSoftMax");
  for (int skipped = 0; skipped < 4; ++skipped) {
    // A name without its arguments may be either.
    if (!contains(title, ",")) return true;
    title.remove_prefix(title.find(',') + 1);
  }
  return !trim(title).starts_with("false") && !trim(title).starts_with("(bool)0");
}

KernelRole role_of_kernel(std::string_view name, std::string_view title) {
  using enum KernelRole;
  const std::string_view function = title.substr(0, title.find('<'));
  if (has_any_part(function, {"nchwToNhwc", "nhwcToNchw"})) return layout;
  if (function.starts_with("softmax_warp_") || function.starts_with("cunn_SoftMax")) {
    if (is_logarithmic_softmax(title)) return other;
    return has_any_part(function, {"backward", "Backward"}) ? softmax_backward : softmax;
  }
  if (function == "multi_tensor_apply_kernel")
    return contains(title, "Fused") ? other : many_tensors;
  // Inductor names a kernel after the operators that feed it. Only its templates hold a product.
  if (function.starts_with("triton_")) return function.starts_with("triton_tem") ? product : other;
  if (has_any_part(function, {"batch_norm", "bn_fw", "bn_bw", "batchnorm", "layer_norm",
                              "LayerNorm", "GroupNorm", "GammaBeta", "RowwiseMoments"})) {
    return normalization;
  }
  if (contains(name, "at::native::")) {
    const bool is_fusable = function.starts_with("vectorized_elementwise") ||
                            function.starts_with("unrolled_elementwise") ||
                            function == "elementwise_kernel" || function == "reduce_kernel" ||
                            function.starts_with("CatArrayBatchedCopy") ||
                            function.starts_with("fused_dropout");
    return is_fusable ? elementwise : other;
  }
  if (has_any_part(title, {"flash_fwd", "flash_bwd", "FlashAttn", "fmha", "_sdpa_", "_attn_fwd",
                           "_attn_bwd", "paged_attention", "KVCacheKernel"}))
    return fused_attention;
  if (has_any_part(title, {"fprop", "dgrad", "wgrad", "Wgrad", "Convolution", "convolve", "_scudnn",
                           "884cudnn", "1688cudnn", "winograd"})) {
    return convolution;
  }
  return has_any_part(title, {"gemm", "Gemm", "gemv", "nvjet_", "splitKreduce", "matmul", "Marlin",
                              "fused_moe"})
             ? product
             : other;
}

/// cuDNN's, or PyTorch's own, which it uses for bfloat16.
bool is_channels_first_norm(std::string_view title) {
  return has_any_part(
      title, {"_1C11_", "batch_norm_backward_kernel", "batch_norm_collect_statistics_kernel",
              "batch_norm_transform_input_kernel"});
}

/// These libraries and compilers name their matrix work as such.
bool has_known_maker(std::string_view name, std::string_view title) {
  constexpr std::string_view prefixes[] = {"triton_poi", "triton_red", "triton_per", "triton_for",
                                           "loop_",      "input_",     "wrapped_"};
  return has_any_part(name, {"at::", "cub::", "cudnn", "cublas", "softmax_warp_"}) ||
         std::ranges::any_of(prefixes,
                             [&](std::string_view each) { return title.starts_with(each); });
}

AdamPart adam_part_of(std::string_view name) {
  const bool is_pointwise = contains(name, "PointwiseOpScalar");
  if (contains(name, is_pointwise ? "divides" : "addcdiv")) return AdamPart::addcdiv;
  if (is_pointwise || contains(name, "addcmul")) return AdamPart::addcmul;
  if (has_any_part(name, {"::Sqrt<", "::sqrt_kernel"})) return AdamPart::sqrt;
  return has_any_part(name, {"LerpFunctor", "lerp_scalar"}) ? AdamPart::lerp : AdamPart::none;
}

/// CUTLASS ends a name with the elements of one load. Its kernels without tensor cores all say 1.
std::uint8_t narrow_load_bytes(std::string_view title, bool is_narrow) {
  constexpr std::string_view mark = "_align";
  const std::size_t at = title.rfind(mark);
  const bool has_floats = !has_any_part(title, {"_d884", "_z884", "_c1688", "_i8", "_i16", "_s8"});
  if (at == std::string_view::npos || !contains(title, "tensorop") || !has_floats) return 0;
  std::string_view count = title.substr(at + mark.size());
  count = count.substr(0, count.find_first_not_of("0123456789"));
  const int elements = count == "1" ? 1 : count == "2" ? 2 : count == "4" ? 4 : 0;
  // These round float32 to 16 bits once it is loaded.
  const bool rounds = has_any_part(title, {"s1688bf16gemm", "s1688f16gemm"});
  const int bytes = elements * (is_narrow && !rounds ? 2 : 4);
  return static_cast<std::uint8_t>(bytes < 16 ? bytes : 0);
}

}  // namespace

KernelTraits traits_of_kernel(std::string_view name) {
  const KernelClass kind = classify_kernel(name);
  if (kind == KernelClass::communication) return {};
  const std::string title = kernel_title(name);
  KernelTraits traits{.role = role_of_kernel(name, title),
                      .needs_nchw = contains(name, "GroupNorm"),
                      .is_plain = kind == KernelClass::plain_matrix_math,
                      .is_nchw = is_channels_first_norm(title),
                      .is_copy = contains(name, "direct_copy_kernel")};
  // nvjet has a letter for each type, and "s" for float32.
  traits.is_narrow =
      has_any_part(name, {"half", "Half", "loat16", "f16", "fp16", "_h884", "_h1688", "_h16816",
                          "_h161616", "hgemm", "e4m3", "int8", "OpaqueType<2u"}) ||
      (title.starts_with("nvjet_") && !contains(title, "_sss_"));
  traits.is_float32 =
      !traits.is_narrow && has_any_part(name, {"float", "f32", "_sss_", "OpaqueType<4u"});
  traits.is_unknown = traits.role == KernelRole::other && !has_known_maker(name, title);
  if (traits.role == KernelRole::elementwise || traits.role == KernelRole::many_tensors)
    traits.adam = adam_part_of(name);
  if (traits.role == KernelRole::product || traits.role == KernelRole::convolution)
    traits.load_bytes = narrow_load_bytes(title, traits.is_narrow);
  return traits;
}

}  // namespace gpuwhy
