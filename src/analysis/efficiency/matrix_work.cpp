#include "analysis/efficiency/matrix_work.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "support/parse_number.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// A tensor's sizes, a list's items or one integer.
struct Argument {
  std::vector<double> values;
  int element_bytes = 0;  ///< 0 for what is no tensor of a known type.

  std::size_t rank() const { return element_bytes > 0 ? values.size() : 0; }
  double product(std::size_t from = 0) const {
    double product = 1;
    for (const double value : values | std::views::drop(from)) product *= value;
    return product;
  }
  /// PyTorch lets one item stand for all sides.
  double of_side(std::size_t side) const { return values[std::min(side, values.size() - 1)]; }
};

Argument parse_argument(std::string_view word) {
  constexpr std::pair<std::string_view, int> types[] = {{"f64[", 8},  {"f32[", 4}, {"f16[", 2},
                                                        {"bf16[", 2}, {"f8[", 1},  {"i8[", 1}};
  Argument argument;
  for (const auto& [prefix, bytes] : types) {
    if (word.starts_with(prefix)) argument.element_bytes = bytes;
  }
  word.remove_prefix(word.find_first_of("[(") + 1);
  word = word.substr(0, word.find_first_of("])"));
  for (const auto item : std::views::split(word, ',')) {
    const auto value = parse_number<std::uint32_t>({item.begin(), item.end()});
    if (!value) return {};
    argument.values.push_back(*value);
  }
  return argument;
}

/// The first of `sides` that keeps rows from starting at multiples of 16 bytes.
std::int64_t first_odd_side(std::initializer_list<double> sides, int element_bytes) {
  const auto odd = std::ranges::find_if(
      sides, [&](double side) { return std::fmod(side * element_bytes, 16) != 0; });
  return odd == sides.end() ? 0 : std::int64_t(*odd);
}

std::optional<MatrixWork> product_work(const Argument& left, const Argument& right) {
  if (left.rank() < 2 || left.rank() > 3 || right.rank() != left.rank()) return std::nullopt;
  const double rows = left.values.end()[-2];
  const double inner = left.values.back();
  const double columns = right.values.back();
  const double outputs = (left.rank() == 3 ? left.values[0] : 1) * rows * columns;
  return MatrixWork{.flops = 2 * outputs * inner,
                    .bytes = (left.product() + right.product() + outputs) * left.element_bytes,
                    .element_bytes = left.element_bytes,
                    .odd_side = first_odd_side({columns, inner, rows}, left.element_bytes),
                    .is_single_product = left.rank() == 2};
}

/// `places` is the number of places in one sample's output, or if it is transposed in its input.
MatrixWork convolution_work(const Argument& input, const Argument& weight, double outputs,
                            double places) {
  return {2 * input.values[0] * places * weight.product(),
          (input.product() + weight.product() + outputs) * input.element_bytes, input.element_bytes,
          first_odd_side({input.values[1], weight.values[0]}, input.element_bytes)};
}

std::optional<MatrixWork> forward_convolution(const std::vector<Argument>& all) {
  const auto is_unknown = [](const Argument& argument) { return argument.values.empty(); };
  const Argument& input = all[0];
  const Argument& weight = all[1];
  if (input.rank() < 3 || weight.rank() != input.rank() ||
      std::any_of(&all[3], &all[9], is_unknown)) {
    return std::nullopt;
  }
  const bool is_transposed = all[6].values[0] != 0;
  double places = 1;
  for (std::size_t side = 0; side + 2 < input.rank(); ++side) {
    const double stride = std::max(1.0, all[3].of_side(side));
    const double margin =
        2 * all[4].of_side(side) - all[5].of_side(side) * (weight.values[side + 2] - 1);
    const double last = input.values[side + 2] - 1;
    places *= 1 + std::max(0.0, is_transposed ? last * stride - margin + all[7].of_side(side)
                                              : std::floor((last + margin) / stride));
  }
  const double channels = is_transposed ? weight.values[1] * all[8].values[0] : weight.values[0];
  return convolution_work(input, weight, input.values[0] * channels * places,
                          is_transposed ? input.product(2) : places);
}

/// The gradients of the input and of the weight each cost what the forward pass does.
std::optional<MatrixWork> backward_convolution(const std::vector<Argument>& all) {
  const Argument& output = all[0];
  const std::vector<double>& wanted = all[10].values;
  if (output.rank() < 3 || all[1].rank() != output.rank() || all[2].rank() != output.rank() ||
      all[7].values.empty() || wanted.size() < 2) {
    return std::nullopt;
  }
  MatrixWork work = convolution_work(all[1], all[2], output.product(),
                                     (all[7].values[0] != 0 ? all[1] : output).product(2));
  const int gradients = int(wanted[0] != 0) + int(wanted[1] != 0);
  work.flops *= gradients;
  work.bytes *= gradients;
  return work;
}

/// Query i sees the first i + 1 keys.
std::optional<double> masked_share(const Argument& is_causal, double queries, double keys) {
  if (is_causal.values.size() != 1) return std::nullopt;
  if (is_causal.values[0] == 0 || queries * keys == 0) return 0;
  const double diagonal = std::min(queries, keys);
  return 1 - (diagonal * (diagonal + 1) / 2 + (queries - diagonal) * keys) / (queries * keys);
}

/// The backward pass computes the scores again, and four products more.
std::optional<MatrixWork> attention_work(std::string_view name, const std::vector<Argument>& all) {
  const bool is_backward = name.ends_with("_backward");
  const Argument& query = all[is_backward ? 1 : 0];
  const Argument& key = all[is_backward ? 2 : 1];
  const Argument& value = all[is_backward ? 3 : 2];
  const Argument& is_causal =
      is_backward ? all[contains(name, "cudnn") ? 14 : 11] : all[contains(name, "flash") ? 4 : 6];
  if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4) return std::nullopt;
  const double queries = query.values[0] * query.values[1] * query.values[2];
  const double depth =
      is_backward ? 3 * query.values[3] + 2 * value.values[3] : query.values[3] + value.values[3];
  const double elements =
      query.product() + key.product() + value.product() + queries * value.values[3];
  return MatrixWork{2 * queries * key.values[2] * depth,
                    (is_backward ? 2 : 1) * elements * query.element_bytes, query.element_bytes, 0,
                    masked_share(is_causal, query.values[2], key.values[2])};
}

}  // namespace

std::optional<MatrixWork> matrix_work(std::string_view name, std::string_view inputs) {
  constexpr std::size_t arguments_read = 15;
  std::vector<Argument> all;
  for (const auto word : std::views::split(inputs, ' ') | std::views::take(arguments_read))
    all.push_back(parse_argument({word.begin(), word.end()}));
  all.resize(arguments_read);
  std::optional<MatrixWork> work;
  if (name.starts_with("aten::convolution")) {
    work = name.ends_with("_backward") ? backward_convolution(all) : forward_convolution(all);
  } else if (name.starts_with("aten::_scaled_dot_product")) {
    work = attention_work(name, all);
  } else {
    // These first name what they add to the product.
    const Argument* left = &all[contains(name, "add") ? 1 : 0];
    work = product_work(left[0], left[1]);
  }
  // No GPU holds such tensors, and sums of them would overflow.
  return work && work->flops < 1e24 && work->bytes < 1e18 ? work : std::nullopt;
}

}  // namespace gpuwhy
