#pragma once

#include <fmt/format.h>

#include <span>
#include <string>

namespace gpuwhy {

/// "rank 2", "ranks 1 and 2" or "ranks 0, 1, 2 and 5 more".
inline std::string rank_words(std::span<const int> ranks) {
  const std::size_t named = ranks.size() > 4 ? 3 : ranks.size();
  std::string text = ranks.size() == 1 ? "rank" : "ranks";
  for (std::size_t i = 0; i < named; ++i) {
    const char* joint = i == 0 ? "" : i + 1 == ranks.size() ? " and" : ",";
    text += fmt::format("{} {}", joint, ranks[i]);
  }
  return named < ranks.size() ? fmt::format("{} and {} more", text, ranks.size() - named) : text;
}

}  // namespace gpuwhy
