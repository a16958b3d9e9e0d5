#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct Dwarf;
struct Elf;

namespace gpuwhy {

struct SourceLine {
  std::string function;  ///< Mangled, where the binary says how.
  std::string file;
  std::uint32_t line = 0;
};

/// What a binary says of its own code. One that cannot be read says nothing.
class DebugInfo {
 public:
  explicit DebugInfo(const std::string& path);

  /// The mangled name, or empty.
  std::string_view function_at(std::uint64_t address) const;

  /// The line at this address, and then the line of each call that was inlined on the way there.
  std::vector<SourceLine> lines_at(std::uint64_t address) const;

  /// Whether it is the host function that nvcc writes for a kernel, under the kernel's name.
  bool launches_its_kernel(std::string_view function) const;

 private:
  struct Function {
    std::uint64_t start;
    std::uint64_t size;
    std::string_view name;
  };
  struct Close {
    void operator()(Elf* elf) const;
    void operator()(Dwarf* dwarf) const;
  };

  void read_symbols();

  std::unique_ptr<Elf, Close> elf_;
  std::unique_ptr<Dwarf, Close> dwarf_;
  std::vector<Function> functions_;
  std::vector<std::string_view> kernel_stubs_;
};

}  // namespace gpuwhy
