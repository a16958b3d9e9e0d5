#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "run/elf_symbols.hpp"

namespace gpuwhy {

/// A frame as a report names it.
struct ResolvedFrame {
  std::string file;
  std::string function;
  std::string source;
  bool users_own = false;
};

/// Looks one process's frames up in its files while they exist, so that a recording needs none.
class FrameResolver {
 public:
  explicit FrameResolver(std::int64_t pid) : pid_{pid} {}

  ResolvedFrame python_frame(const std::string& file, const std::string& function,
                             std::uint64_t line, bool is_outermost);
  ResolvedFrame native_frame(const std::string& binary, std::uint64_t address);

 private:
  std::filesystem::path located(const std::string& file) const;
  std::string source_line(const std::string& file, std::uint64_t line);

  std::int64_t pid_;
  std::map<std::string, std::string> sources_;
  std::map<std::string, ElfSymbols> binaries_;
};

}  // namespace gpuwhy
