#pragma once

#include <cstdint>

namespace gpuwhy {

/// 32 bits that look random, and are the same for the same value in every process.
constexpr std::uint64_t scrambled(std::uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  return (value ^ value >> 32) * 0xD6E8FEB86659FD93 >> 32;
}

}  // namespace gpuwhy
