#include "analysis/kernel_class.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace gpuwhy {

KernelClass classify_kernel(std::string_view name) {
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](std::string_view part) { return contains(name, part); });
  };
  if (name.starts_with("void ")) name.remove_prefix(5);
  if (name.starts_with("nccl") || has_any({"ncclKernel", "ncclDevKernel"})) {
    return KernelClass::communication;
  }
  const bool is_plain_float =
      has_any({"_sgemm", "_scudnn", "_ffma", "dgrad_engine<float", "wgrad_alg0_engine<float",
               "dgrad2d_alg1_1<float", "wgrad_alg1_engine<float"});
  const bool uses_tensor_cores = has_any({"tensorop", "tf32", "s884", "s1688", "wmma", "gmma"});
  return is_plain_float && !uses_tensor_cores ? KernelClass::plain_matrix_math : KernelClass::other;
}

}  // namespace gpuwhy
