#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

namespace gpuwhy::recording {

/// Turns one column's values into bytes.
class ColumnWriter {
 public:
  template <class Integer>
  void put(Integer value) {
    auto bits = static_cast<std::uint64_t>(value);
    for (; bits >= 0x80; bits >>= 7) bytes_.push_back(static_cast<char>(bits | 0x80));
    bytes_.push_back(static_cast<char>(bits));
  }

  void put(double value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }

  template <class Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  void put_difference(std::int64_t value) { put(protozero::encode_zigzag64(value)); }

  /// Without the zeros at the end, so a column that holds only defaults is empty.
  std::string_view bytes() const {
    return std::string_view{bytes_}.substr(0, bytes_.find_last_not_of('\0') + 1);
  }

 private:
  std::string bytes_;
};

/// Takes values from any bytes at all: past their end it reads zeros.
class ColumnReader {
 public:
  ColumnReader() = default;
  explicit ColumnReader(std::string_view bytes)
      : next_{bytes.data()}, end_{bytes.data() + bytes.size()} {}

  std::uint64_t varint() {
    std::uint64_t value = byte();
    if (value < 0x80) return value;
    value &= 0x7F;
    for (int shift = 7; shift < 64; shift += 7) {
      const std::uint64_t part = byte();
      value |= (part & 0x7F) << shift;
      if (part < 0x80) break;
    }
    return value;
  }

  /// Unsigned, so that adding it to anything is defined.
  std::uint64_t difference() {
    return static_cast<std::uint64_t>(protozero::decode_zigzag64(varint()));
  }

  template <class Integer>
  void get(Integer& value) {
    value = static_cast<Integer>(varint());
  }

  template <class Integer>
  void get(std::optional<Integer>& value) {
    if (varint() != 0) value = static_cast<Integer>(varint());
  }

  void get(std::optional<double>& value) {
    if (varint() == 0) return;
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 8) bits |= byte() << shift;
    if (const auto number = std::bit_cast<double>(bits); std::isfinite(number)) value = number;
  }

 private:
  std::uint64_t byte() { return next_ == end_ ? 0 : static_cast<unsigned char>(*next_++); }

  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace gpuwhy::recording
