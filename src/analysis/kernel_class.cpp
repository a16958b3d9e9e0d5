#include "analysis/kernel_class.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "support/kernel_title.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// " moe a 2 a dispatch " for "moeA2ADispatch" and "moe_a2a_dispatch", mangled or not. Whole words
/// keep "small_reduce" from matching "all_reduce".
std::string words_of_function(std::string_view kernel) {
  const std::string_view name = kernel_function(kernel);
  const auto at = [name](std::size_t i) {
    return static_cast<unsigned char>(i < name.size() ? name[i] : ' ');
  };
  std::string words = " ";
  for (std::size_t i = 0; i <= name.size(); ++i) {
    const bool is_in_word = std::isalnum(at(i)) != 0;
    const bool starts_word = (std::isdigit(at(i)) != 0) != (std::isdigit(at(i - 1)) != 0) ||
                             (std::isupper(at(i)) != 0 &&
                              (std::islower(at(i - 1)) != 0 || std::islower(at(i + 1)) != 0));
    if ((!is_in_word || starts_word) && words.back() != ' ') words += ' ';
    if (is_in_word) words += static_cast<char>(std::tolower(at(i)));
  }
  return words;
}

/// NCCL, and the libraries that copy its interface and names.
bool is_of_nccl(std::string_view words) {
  return words.starts_with(" nccl") ||
         has_any_part(words, {" nccl kernel ", " nccl dev ", " nccl sym", " rccl ", " msccl"});
}

/// Kernels that send a mixture of experts' tokens to other GPUs and back.
bool exchanges_tokens(std::string_view kernel, std::string_view words) {
  // pplx-kernels has nothing else to tell its two from a user's.
  if (has_any_part(kernel, {"namespace)::dispatchKernel<", "namespace)::combineKernel<",
                            "<unnamed>::dispatchKernel<", "<unnamed>::combineKernel<"})) {
    return true;
  }
  const bool is_of_library =
      has_any_part(words, {" deep ep ", " dpsk ep ", " hybrid ep ", " mori ", " ep dispatch ",
                           " ep combine ", " pplx ", " uccl ", " a 2 a "});
  return is_of_library && has_any_part(words, {" dispatch ", " combine ", " notify ", " barrier ",
                                               " clean low latency "});
}

bool is_communication(std::string_view kernel) {
  const std::string words = words_of_function(kernel);
  if (is_of_nccl(words)) return true;
  // Work on one GPU that is named after a collective: around it, fused with a matrix product, or
  // among the threads of a block. Inductor names a kernel after all operators that feed it.
  if (has_any_part(
          words, {" layout ", " prepare ", " epilogue ", " init ", " initialize ", " gemm ",
                  " matmul ", " block all", " warp all", " copy in ", " copy out ", " triton poi ",
                  " triton red ", " triton per ", " triton tem "})) {
    return false;
  }
  const bool names_collective =
      has_any_part(words, {" all reduce ", " allreduce ", " all gather ", " allgather ",
                           " reduce scatter ", " reducescatter ", " all to all ", " alltoall ",
                           " alltoallv ", " all 2 all ", " cross device reduce "});
  // NVSHMEM, PyTorch's symmetric memory and Transformer Engine's user buffers.
  const bool is_of_library =
      has_any_part(words, {" nvshmem", " rocshmem ", " on stream kernel ", " symmetric memory ",
                           " multimem ", "userbuffers "});
  return names_collective || is_of_library || exchanges_tokens(kernel, words);
}

bool is_plain_float_math(std::string_view kernel) {
  const std::string title = kernel_title(kernel);
  const bool is_plain = title.starts_with("sgemm_largek") || title.starts_with("sgemm_32x32x32") ||
                        has_any_part(title, {"_sgemm", "_scudnn", "_ffma", "dgrad_engine<float",
                                             "wgrad_alg0_engine<float", "dgrad2d_alg1_1<float",
                                             "wgrad_alg1_engine<float"});
  if (!is_plain) return false;
  const bool uses_tensor_cores =
      has_any_part(title, {"tensorop", "tf32", "s884", "s1688", "wmma", "gmma"});
  // The "s" of sgemm may be only the type that it sums in, or a name that a template kept.
  const bool has_other_type = has_any_part(
      title, {"half", "Half", "bfloat16", "f16", "fp16", "double", "f64", "_i8", "int8"});
  return !uses_tensor_cores && !has_other_type;
}

}  // namespace

KernelClass classify_kernel(std::string_view name) {
  if (is_communication(name)) return KernelClass::communication;
  return is_plain_float_math(name) ? KernelClass::plain_matrix_math : KernelClass::other;
}

bool is_point_to_point(std::string_view kernel) {
  const std::string words = words_of_function(kernel);
  return is_of_nccl(words) && has_any_part(words, {" send ", " recv ", " sendrecv "});
}

}  // namespace gpuwhy
