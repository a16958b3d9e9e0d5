#pragma once

#include <algorithm>
#include <string_view>

// The range of one of these operators may name its `inputs`: one word for each argument, in order,
// with spaces between.
//
//   bf16[8,512,768]   a tensor: f64, f32, f16, bf16, f8, i8 or other, and its sizes
//   (2,2)             a list of integers
//   1                 an integer, or a truth value as 0 or 1
//   _                 anything else
namespace gpuwhy {

/// PyTorch's innermost operators for matrix products, convolutions and fused attention.
constexpr std::string_view matrix_operators[] = {
    "aten::mm",
    "aten::addmm",
    "aten::_addmm_activation",
    "aten::bmm",
    "aten::baddbmm",
    "aten::_scaled_mm",
    "aten::convolution",
    "aten::convolution_backward",
    "aten::_scaled_dot_product_flash_attention",
    "aten::_scaled_dot_product_flash_attention_backward",
    "aten::_scaled_dot_product_efficient_attention",
    "aten::_scaled_dot_product_efficient_attention_backward",
    "aten::_scaled_dot_product_cudnn_attention",
    "aten::_scaled_dot_product_cudnn_attention_backward",
};

constexpr bool is_matrix_operator(std::string_view name) {
  return std::ranges::find(matrix_operators, name) != std::end(matrix_operators);
}

}  // namespace gpuwhy
