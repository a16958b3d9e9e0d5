#include "tracer/operators/torch_layout.hpp"

#include <algorithm>
#include <span>

namespace gpuwhy {
namespace {

/// No matrix operator has more arguments, or a longer list.
constexpr std::size_t most_operator_items = 32;

constexpr std::pair<const char*, std::string_view> torch_type_words[] = {
    {"aoti_torch_dtype_float64", "f64"},        {"aoti_torch_dtype_float32", "f32"},
    {"aoti_torch_dtype_float16", "f16"},        {"aoti_torch_dtype_bfloat16", "bf16"},
    {"aoti_torch_dtype_float8_e4m3fn", "f8"},   {"aoti_torch_dtype_float8_e5m2", "f8"},
    {"aoti_torch_dtype_float8_e4m3fnuz", "f8"}, {"aoti_torch_dtype_float8_e5m2fnuz", "f8"},
    {"aoti_torch_dtype_float8_e8m0fnu", "f8"},  {"aoti_torch_dtype_int8", "i8"}};

template <class Part>
const Part& part_at(std::uintptr_t object, std::size_t offset) {
  return *reinterpret_cast<const Part*>(object + offset);
}

const TorchLayout::Call& call_in(const torch::RecordFunction& record, const TorchLayout& layout) {
  return part_at<TorchLayout::Call>(reinterpret_cast<std::uintptr_t>(&record), layout.call_offset);
}

void add_list_item(std::int64_t item, std::string& text) {
  if (text.back() != '[' && text.back() != '(') text += ',';
  text += std::to_string(item);
}

}  // namespace

OperatorReader::OperatorReader(const torch::Library& library, const TorchLayout& layout)
    : layout_{layout},
      undefined_tensor_{reinterpret_cast<std::uintptr_t>(library.undefined_tensor)} {
  type_words_.fill("other");
  for (const auto& [symbol, word] : torch_type_words) {
    const Optional<std::int32_t()> type{library.library, symbol};
    if (type && static_cast<std::size_t>(type()) < type_words_.size()) type_words_[type()] = word;
  }
}

std::uint32_t OperatorReader::sequence(const torch::RecordFunction& record) const {
  const std::int64_t number = call_in(record, layout_).sequence;
  return number < 0 ? 0 : static_cast<std::uint32_t>(number) + 1;
}

std::string OperatorReader::inputs(const torch::RecordFunction& record) const {
  const TorchLayout::Call& call = call_in(record, layout_);
  std::string text;
  text.reserve(128);
  for (const auto& value : std::span{call.arguments, std::min(call.count, most_operator_items)}) {
    if (!text.empty()) text += ' ';
    const std::size_t before = text.size();
    if (value.tag == layout_.tensor_tag) {
      add_tensor(value.payload, text);
    } else if (value.tag == layout_.list_tag) {
      add_list(value.payload, text);
    } else if (const std::optional<std::int64_t> known = number(value)) {
      text += std::to_string(*known);
    }
    if (text.size() == before) text += '_';
  }
  return text;
}

void OperatorReader::add_tensor(std::uintptr_t tensor, std::string& text) const {
  if (tensor == 0 || tensor == undefined_tensor_) return;
  const auto& shape = part_at<TorchLayout::Shape>(tensor, layout_.shape_offset);
  if (shape.rank > shape.sizes.size() || shape.type >= type_words_.size()) return;
  const auto sizes = std::span{shape.sizes}.first(shape.rank);
  // The sizes of a nested or a symbolic tensor are elsewhere, and these are left over.
  std::uint64_t elements = 1;
  for (const std::int64_t size : sizes) elements *= static_cast<std::uint64_t>(size);
  if (elements != static_cast<std::uint64_t>(shape.elements)) return;
  text.append(type_words_[shape.type]).push_back('[');
  for (const std::int64_t size : sizes) add_list_item(size, text);
  text += ']';
}

void OperatorReader::add_list(std::uintptr_t list, std::string& text) const {
  if (list == 0) return;
  const auto& held = part_at<TorchLayout::Items>(list, layout_.items_offset);
  const std::span items{held.first, held.end};
  const auto is_number = [this](const auto& item) { return number(item).has_value(); };
  if (items.size() > most_operator_items || !std::ranges::all_of(items, is_number)) return;
  text += '(';
  for (const auto& item : items) add_list_item(number(item).value_or(0), text);
  text += ')';
}

std::optional<std::int64_t> OperatorReader::number(const TorchLayout::Value& value) const {
  if (value.tag == layout_.integer_tag) return static_cast<std::int64_t>(value.payload);
  if (value.tag == layout_.truth_tag) return static_cast<std::uint8_t>(value.payload);
  return std::nullopt;
}

}  // namespace gpuwhy
