#pragma once

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace gpuwhy {

inline std::optional<int> parse_rank(std::string_view text) {
  int rank = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, rank);
  const bool valid = parsed.ec == std::errc{} && parsed.ptr == end && rank >= 0;
  return valid ? std::optional{rank} : std::nullopt;
}

/// This process's rank under torchrun, MPI or Slurm. The innermost launcher comes first.
inline std::optional<int> rank_from_environment() {
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* value = std::getenv(name);
    if (const auto rank = parse_rank(value != nullptr ? value : "")) return rank;
  }
  return std::nullopt;
}

}  // namespace gpuwhy
