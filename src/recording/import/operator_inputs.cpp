#include "recording/import/operator_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpuwhy::recording {
namespace {

/// No matrix operator has more arguments, or a tensor with more sides.
constexpr std::size_t most_input_items = 32;

template <class ReadItem>
std::vector<std::string> read_input_list(JsonText& text, const ReadItem& read_item) {
  std::vector<std::string> items;
  if (text.peek() != '[') return text.value(), items;
  text.items([&] {
    std::string item = read_item(text);
    if (items.size() < most_input_items) items.push_back(std::move(item));
  });
  return items;
}

std::string read_input_word(JsonText& text) { return std::string{text.value().value_or("")}; }

std::string read_input_sizes(JsonText& text) {
  return fmt::to_string(fmt::join(read_input_list(text, read_input_word), ","));
}

/// Empty for an argument that is no tensor.
std::string_view tensor_type_word(std::string_view type) {
  constexpr std::pair<std::string_view, std::string_view> words[] = {
      {"float", "f32"},          {"double", "f64"},     {"c10::Half", "f16"},
      {"c10::BFloat16", "bf16"}, {"c10::Float8", "f8"}, {"signed char", "i8"}};
  for (const auto& [prefix, word] : words) {
    if (type.starts_with(prefix)) return word;
  }
  // Tensors have the names of C++ types, and the rest such as Scalar, Int and GenericList.
  return type.empty() || (type[0] >= 'A' && type[0] <= 'Z') ? "" : "other";
}

/// "(0,1)" for "[False, True]".
std::string value_word(std::string_view value) {
  std::string word;
  while (!value.empty()) {
    const char letter = value.front();
    const std::size_t length = value.starts_with("True") ? 4 : value.starts_with("False") ? 5 : 1;
    value.remove_prefix(length);
    if (length > 1) {
      word += letter == 'T' ? '1' : '0';
    } else if (letter == '[' || letter == ']') {
      word += letter == '[' ? '(' : ')';
    } else if ((letter >= '0' && letter <= '9') || letter == ',' || letter == '-') {
      word += letter;
    } else if (letter != ' ') {
      return "_";
    }
  }
  return word.empty() ? "_" : word;
}

}  // namespace

void OperatorInputs::read(JsonText& text, std::string_view key) {
  if (key == "Input type") {
    types_ = read_input_list(text, read_input_word);
  } else if (key == "Concrete Inputs") {
    values_ = read_input_list(text, read_input_word);
  } else {
    sizes_ = read_input_list(text, read_input_sizes);
  }
}

std::string OperatorInputs::words() const {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < std::min(sizes_.size(), types_.size()); ++i) {
    const std::string_view type = tensor_type_word(types_[i]);
    words.push_back(type.empty() ? value_word(i < values_.size() ? values_[i] : "")
                                 : fmt::format("{}[{}]", type, sizes_[i]));
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace gpuwhy::recording
