#include "analysis/segment/op_digest.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "support/text.hpp"

namespace gpuwhy {

std::uint8_t kernel_traits(std::string_view name) {
  constexpr std::pair<std::string_view, std::uint8_t> parts[] = {
      {"multi_tensor_apply", trait::optimizer},
      {"adam", trait::optimizer},
      {"sgd", trait::optimizer},
      {"optimizer", trait::optimizer},
      {"backward", trait::backward},
      {"bwd", trait::backward},
      {"dgrad", trait::backward},
      {"wgrad", trait::backward},
      {"attention", trait::attention},
      {"attn", trait::attention},
      {"flash", trait::attention},
      {"fmha", trait::attention},
      {"sdpa", trait::attention},
      {"softmax", trait::attention},
      {"norm", trait::norm},
      {"gemm", trait::matmul},
      {"gemv", trait::matmul},
      {"nvjet", trait::matmul},
      {"matmul", trait::matmul},
      {"conv", trait::matmul}};
  std::string lower{name};
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  std::uint8_t traits = 0;
  for (const auto& [part, trait] : parts) traits |= contains(lower, part) ? trait : 0;
  return traits;
}

}  // namespace gpuwhy
