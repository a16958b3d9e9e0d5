#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

namespace gpuwhy {

/// A hash map for keys that are looked up for every operation. It remembers where recent keys lie,
/// which saves a division and a walk along a list.
template <class Value>
class CachedMap {
 public:
  using Map = std::unordered_map<std::uint64_t, Value>;

  CachedMap() = default;
  CachedMap(const CachedMap&) = delete;
  CachedMap& operator=(const CachedMap&) = delete;

  Value& operator[](std::uint64_t key) {
    Recent& recent = recent_[key * 0x9E3779B97F4A7C15 >> (64 - cache_bits)];
    if (recent.value == nullptr || recent.key != key) recent = {key, &values_[key]};
    return *recent.value;
  }

  const Map& all() const { return values_; }

 private:
  static constexpr int cache_bits = 10;

  struct Recent {
    std::uint64_t key = 0;
    Value* value = nullptr;
  };

  Map values_;
  std::array<Recent, 1 << cache_bits> recent_;
};

}  // namespace gpuwhy
