#include "run/memory/torch_tensor.hpp"

#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view tensor_class = "N3c1010TensorImplE";
constexpr std::string_view storage_class = "N3c1011StorageImplE";
constexpr std::string_view autograd_class_prefix = "N5torch8autograd";
constexpr std::size_t longest_class_name = 64;

// In c10::TensorImpl and c10::StorageImpl, after a virtual table and the reference counts.
constexpr Address tensor_storage = 16;
constexpr Address tensor_autograd = 24;
constexpr Address storage_data = 16;
constexpr Address storage_device = 40;
constexpr Address storage_bytes = 48;
constexpr std::int8_t cuda_device_type = 1;
/// No GPU has as much, and a symbolic size has its highest bit set.
constexpr std::uint64_t impossible_storage_bytes = std::uint64_t{1} << 42;

}  // namespace

const std::string& TorchTensorReader::class_of(Address object) {
  Address table = 0;
  try {
    if (object != 0 && object % sizeof(Address) == 0) table = pages_.at(object);
    const auto [known, is_new] = classes_.try_emplace(table);
    if (!is_new || table == 0) return known->second;
    std::string name;
    Address text = pages_.at(pages_.at(table - sizeof(Address)) + sizeof(Address));
    while (name.size() < longest_class_name && pages_.at<char>(text) != 0) {
      name += pages_.at<char>(text++);
    }
    return known->second = name;
  } catch (const Unreadable&) {
    return classes_[table];
  }
}

std::optional<TorchTensor> TorchTensorReader::from_python(Address fields) {
  // In older releases, a flag for a borrowed tensor comes first.
  const Address first = pages_.at(fields);
  return from_native(class_of(first) == tensor_class ? first : pages_.at(fields + sizeof(Address)));
}

std::optional<TorchTensor> TorchTensorReader::from_native(Address tensor) {
  if (class_of(tensor) != tensor_class) return std::nullopt;
  const Address storage = pages_.at(tensor + tensor_storage);
  if (class_of(storage) != storage_class) return std::nullopt;
  const auto [type, index] = pages_.at<std::array<std::int8_t, 2>>(storage + storage_device);
  const std::uint64_t bytes = pages_.at(storage + storage_bytes);
  // A wrapper, such as a DTensor, has a size but no data.
  if (type != cuda_device_type || index < 0 || bytes >= impossible_storage_bytes ||
      pages_.at(storage + storage_data) == 0) {
    return std::nullopt;
  }
  TorchTensor found{storage, bytes, static_cast<std::uint8_t>(index)};
  add_autograd(pages_.at(tensor + tensor_autograd), found);
  return found;
}

/// The gradient and the graph follow a std::string, which has one word or four.
void TorchTensorReader::add_autograd(Address meta, TorchTensor& tensor) {
  if (!class_of(meta).starts_with(autograd_class_prefix)) return;
  for (const Address word : {5, 2}) {
    const Address gradient = pages_.at(meta + word * sizeof(Address));
    if (!contains(class_of(gradient), "TensorImplE")) continue;
    tensor.gradient = gradient;
    const Address node = pages_.at(meta + (word + 1) * sizeof(Address));
    tensor.has_graph = class_of(node).starts_with(autograd_class_prefix);
    return;
  }
}

}  // namespace gpuwhy
