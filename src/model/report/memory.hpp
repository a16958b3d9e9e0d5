#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/fields.hpp"

namespace gpuwhy {

/// Some of what fills a GPU. The parts of a report do not overlap.
struct MemoryPart {
  std::string kind;
  std::string name;
  std::uint64_t bytes = 0;
  std::optional<double> share;
  std::optional<std::uint64_t> count;
  std::string where;
  std::string source;

  static constexpr std::string_view class_name = "MemoryPart";
  static void fields(auto& self, auto& field) {
    field("kind", self.kind, {"One of those in failures.md"});
    field("name", self.name, {"In words, such as: optimizer state"});
    field("bytes", self.bytes);
    field("share", self.share, {.description = "Of the GPU's memory", .most = 1});
    field("count", self.count, {"Of allocations, or of tensors"});
    field("where", self.where, {.description = "The line that allocated it", .or_null = true});
    field("source", self.source, {.or_null = true});
  }
};

}  // namespace gpuwhy
