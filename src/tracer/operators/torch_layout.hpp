#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "vendor/libtorch.hpp"

namespace gpuwhy {

/// Where the loaded PyTorch keeps an operator's sequence number and arguments.
struct TorchLayout {
  /// c10::IValue.
  struct Value {
    std::uintptr_t payload;
    std::uint32_t tag;
  };

  /// A RecordFunction has its sequence number, then the first argument's address and their count.
  struct Call {
    std::int64_t sequence;
    const Value* arguments;
    std::size_t count;
  };

  /// The part of a TensorImpl that says what it holds. Over five sizes are kept elsewhere.
  struct Shape {
    std::size_t rank;
    std::array<std::int64_t, 5> sizes;
    std::array<std::int64_t, 5> strides;
    std::int64_t storage_offset;
    std::int64_t elements;
    std::uint16_t type;
  };

  struct Items {
    const Value* first;
    const Value* end;
  };

  // In bytes, within a RecordFunction, a TensorImpl and a ListImpl.
  std::size_t call_offset = 0;
  std::size_t shape_offset = 0;
  std::size_t items_offset = 0;

  std::uint32_t tensor_tag = 0;
  std::uint32_t list_tag = 0;
  std::uint32_t integer_tag = 0;
  std::uint32_t truth_tag = 0;

  bool operator==(const TorchLayout&) const = default;
};

/// Runs two operators, and finds the layout by their known arguments. Nothing if anything is not
/// as expected. It changes the calling thread's state in PyTorch, so it needs a thread of its own.
std::optional<TorchLayout> prove_layout(const torch::Library& library);

/// Reads the operator that a start callback was given, and calls nothing in PyTorch for that.
class OperatorReader {
 public:
  OperatorReader(const torch::Library& library, const TorchLayout& layout);

  /// As a Range has it.
  std::uint32_t sequence(const torch::RecordFunction& record) const;

  /// In the form of model/matrix_operators.hpp.
  std::string inputs(const torch::RecordFunction& record) const;

 private:
  void add_tensor(std::uintptr_t tensor, std::string& text) const;
  void add_list(std::uintptr_t list, std::string& text) const;
  std::optional<std::int64_t> number(const TorchLayout::Value& value) const;

  TorchLayout layout_;
  std::uintptr_t undefined_tensor_;
  std::array<std::string_view, 64> type_words_;  ///< By PyTorch's number for the type.
};

}  // namespace gpuwhy
