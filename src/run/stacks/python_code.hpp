#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "model/events.hpp"
#include "run/stacks/line_table.hpp"
#include "run/stacks/process_memory.hpp"
#include "vendor/cpython_layout.hpp"

namespace gpuwhy {

/// A copy of what a Python code object says of its function.
struct PythonCode {
  std::string file;
  std::string name;
  std::string scope;     ///< Empty before Python 3.11.
  std::size_t hash = 0;  ///< Of the three above.
  LineTable lines;
  bool is_generator = false;
  bool is_resumable = false;  ///< A generator or a coroutine of any kind.
  bool is_synthetic = false;  ///< The interpreter's own glue, which tracebacks leave out.
  bool is_module = false;     ///< No function, but the call of a PyTorch module.

  std::size_t hash_of_names() const {
    return std::hash<std::string>{}(file + '\0' + name + '\0' + scope);
  }
};

struct PythonFrame {
  std::shared_ptr<const PythonCode> code;
  std::uint32_t line = 0;
  Address address = 0;  ///< These two hold only until the thread goes on.
  Address code_address = 0;
  Address first_local = 0;  ///< `self` in a method, as it was when the frame was read.
};

/// From the innermost frame outwards.
using PythonStack = std::vector<PythonFrame>;

/// The str object at this address. Throws Unreadable.
std::string read_text(const Memory& memory, const CPythonLayout& layout, Address text);

/// Reads a process's code objects, and remembers them.
class PythonCodeReader {
 public:
  PythonCodeReader(const Memory& memory, const CPythonLayout& layout, Address code_type)
      : memory_{memory}, layout_{layout}, code_type_{code_type} {}

  /// Throws Unreadable if no code object is there.
  std::shared_ptr<const PythonCode> read(Address code);

  /// How many were not yet known.
  std::uint64_t new_count() const { return new_count_; }

 private:
  struct Known {
    std::string fields;  ///< Tells it from a later object at the same address.
    std::shared_ptr<const PythonCode> code;
  };

  std::string constant_fields(Address code) const;
  std::shared_ptr<const PythonCode> describe(std::string_view fields) const;
  std::string read_bytes(Address bytes) const;

  const Memory& memory_;
  const CPythonLayout& layout_;
  Address code_type_;
  std::unordered_map<Address, Known> known_;
  std::size_t known_bytes_ = 0;
  std::uint64_t new_count_ = 0;
};

}  // namespace gpuwhy
