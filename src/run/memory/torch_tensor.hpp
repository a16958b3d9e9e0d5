#pragma once

#include <optional>
#include <unordered_map>

#include "run/stacks/process_memory.hpp"

namespace gpuwhy {

/// A tensor of PyTorch's that lies on a GPU.
struct TorchTensor {
  Address storage = 0;  ///< Its views have the same.
  std::uint64_t bytes = 0;
  std::size_t device = 0;
  Address gradient = 0;  ///< For `TorchTensorReader::from_native`.
  bool has_graph = false;
};

/// Reads PyTorch's C++ objects. Each pointer is believed only if the type information behind it
/// names the expected class, so another layout or a freed object gives nothing.
class TorchTensorReader {
 public:
  explicit TorchTensorReader(const Memory& memory) : pages_{memory} {}

  /// `fields` is where the Python object's header ends. Both throw Unreadable.
  std::optional<TorchTensor> from_python(Address fields);
  std::optional<TorchTensor> from_native(Address tensor);

 private:
  /// Mangled. Empty for what is no object with virtual functions.
  const std::string& class_of(Address object);
  void add_autograd(Address meta, TorchTensor& tensor);

  PageCache pages_;
  std::unordered_map<Address, std::string> classes_;  ///< By virtual table.
};

}  // namespace gpuwhy
