#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/catalog.hpp"

namespace gpuwhy {

/// What a kernel does, by the names that PyTorch, cuBLAS, cuDNN and CUTLASS give.
enum class KernelRole : std::uint8_t {
  other,
  product,
  convolution,
  fused_attention,
  softmax,  ///< Not the logarithmic one of a loss.
  softmax_backward,
  elementwise,  ///< Or a reduction. Only PyTorch's own, which a compiler has not fused.
  normalization,
  many_tensors,  ///< One operation on a list of tensors.
  layout,
};

/// The operations that tell the update of Adam or RMSprop from other element-wise work, in order.
enum class AdamPart : std::uint8_t { none, lerp, addcmul, sqrt, addcdiv };

struct KernelTraits {
  KernelRole role = KernelRole::other;
  AdamPart adam = AdamPart::none;
  bool is_narrow = false;   ///< It names a type of 16 bits or fewer.
  bool is_float32 = false;  ///< It names that type, and no narrower one.
  bool is_unknown = false;  ///< Its name does not tell whether it is matrix work.
  bool needs_nchw = false;  ///< Group normalization, which has no kernel for channels last.
  bool is_plain = false;    ///< Matrix work without tensor cores.
  bool is_nchw = false;     ///< Batch normalization for that layout.
  bool is_copy = false;     ///< Of PyTorch's: from one tensor's strides or type to another's.
  /// For a tensor-core kernel that cannot load 16 bytes at once: how many it does.
  std::uint8_t load_bytes = 0;

  bool is_matrix_work() const {
    return role >= KernelRole::product && role <= KernelRole::fused_attention;
  }
};

KernelTraits traits_of_kernel(std::string_view name);

/// Reads each name of a file once.
class KernelTraitsTable {
 public:
  explicit KernelTraitsTable(const Catalog& catalog) : names_{catalog.names} {}

  KernelTraits operator[](NameId name) {
    if (name >= known_.size()) known_.resize(name + 1);
    if (!known_[name]) known_[name] = traits_of_kernel(names_[name]);
    return *known_[name];
  }

 private:
  const std::vector<std::string>& names_;
  std::vector<std::optional<KernelTraits>> known_;
};

}  // namespace gpuwhy
