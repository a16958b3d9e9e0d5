#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// The source line of each instruction of a Python code object.
class LineTable {
 public:
  /// `encoded` is co_lnotab in Python 3.9, and co_linetable later.
  LineTable(int minor_version, std::string_view encoded, int first_line);

  /// `offset` is in bytes, and negative before the first instruction. Nothing if past the last.
  std::optional<std::uint32_t> line_at(std::int64_t offset) const;

  std::size_t size() const { return runs_.size(); }

 private:
  struct Run {
    std::int64_t end;
    std::int64_t line;
  };

  void extend(std::int64_t bytes, std::int64_t line);

  std::vector<Run> runs_;
};

}  // namespace gpuwhy
