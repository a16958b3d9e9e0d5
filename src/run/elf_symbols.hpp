#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// The functions of a program or library. A file that is not 64-bit ELF, or is damaged, has none.
class ElfSymbols {
 public:
  explicit ElfSymbols(const std::string& path);

  /// The mangled name of the function at this address in the file, or nothing.
  std::string_view function_at(std::uint64_t address) const;

  /// Whether this is the function that nvcc generates to launch the kernel of the same name.
  bool launches_its_kernel(std::string_view function) const;

 private:
  struct Function {
    std::uint64_t start;
    std::uint64_t size;
    std::uint32_t name;
  };

  std::string names_;
  std::vector<Function> functions_;
};

}  // namespace gpuwhy
