#pragma once

#include <atomic>
#include <cstring>
#include <string>

#include "tracer/wire.hpp"

namespace gpuwhy::wire {

/// Messages of one row each, for rows that refer to no name or stack. One thread at a time writes,
/// and `run` reads. It starts as zeros.
class RowRing {
 public:
  static constexpr std::size_t size = 256 << 10;

  /// Until then all rows are refused.
  void start_reading() { has_reader_ = 1; }

  template <class Row>
  bool offer(const Row& row) {
    const Header header{rows_of<Row>, sizeof row};
    const std::uint64_t position = written_.load(std::memory_order_relaxed);
    const std::uint64_t end = position + sizeof header + sizeof row;
    if (has_reader_ == 0) return false;
    if (end - read_ > size) return has_overflowed_ = 1, false;
    write(position, &header, sizeof header);
    write(position + sizeof header, &row, sizeof row);
    written_ = end;
    return true;
  }

  bool has_overflowed() const { return has_overflowed_ != 0; }

  /// The messages since the last call.
  std::string take() {
    const std::uint64_t position = read_;
    const std::size_t count = std::min<std::uint64_t>(written_ - position, size);
    const std::size_t offset = position % size;
    const std::size_t before_wrap = std::min(count, size - offset);
    std::string messages{&bytes_[offset], before_wrap};
    messages.append(bytes_.data(), count - before_wrap);
    read_ = position + count;
    return messages;
  }

 private:
  void write(std::uint64_t position, const void* data, std::size_t count) {
    const std::size_t offset = position % size;
    const std::size_t before_wrap = std::min(count, size - offset);
    std::memcpy(&bytes_[offset], data, before_wrap);
    std::memcpy(bytes_.data(), static_cast<const char*>(data) + before_wrap, count - before_wrap);
  }

  std::atomic<std::uint32_t> has_reader_;
  std::atomic<std::uint32_t> has_overflowed_;
  std::atomic<std::uint64_t> written_;
  std::atomic<std::uint64_t> read_;
  std::array<char, size> bytes_;
};

}  // namespace gpuwhy::wire
