#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "tracer/wire.hpp"

namespace gpuwhy {

struct ActivityBuffer {
  std::unique_ptr<std::uint8_t[]> bytes;
  std::size_t used = 0;
  Nanos lent = 0;  ///< No operation in it was launched earlier.
};

/// The buffers that CUPTI fills with records. Thread-safe, and makes no call to CUPTI.
class ActivityBuffers {
 public:
  static constexpr std::size_t smallest = 4 << 10;
  static constexpr std::size_t largest = 256 << 10;

  struct Harvest {
    std::vector<ActivityBuffer> filled;
    std::optional<Nanos> oldest_lent;  ///< Among the buffers that CUPTI still holds.
    std::optional<Hole> discarded;
  };

  std::span<std::uint8_t> lend();

  void take_back(std::uint8_t* bytes, std::size_t used);

  /// Frees a buffer unread, as the owner must while the backlog is full.
  void discard(std::uint8_t* bytes, std::uint64_t records);

  enum class Backlog { small, large, full };
  Backlog backlog() const;

  Harvest harvest();

  /// Whether CUPTI still holds a buffer that it had before this time.
  bool is_any_lent_before(Nanos time);

  /// Frees all unread, once CUPTI is gone.
  void clear();

  /// Sizes further buffers by the records that came back since the last call.
  void adapt_size(Nanos elapsed);

  /// How often CUPTI has asked for a buffer or returned one.
  std::uint64_t exchanges() const { return exchanges_; }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint8_t*, ActivityBuffer> lent_;
  std::vector<ActivityBuffer> filled_;
  std::optional<Hole> discarded_;
  std::atomic<std::size_t> backlog_bytes_ = 0;
  std::atomic<std::size_t> recent_bytes_ = 0;
  std::atomic<std::size_t> recently_lent_ = 0;
  std::atomic<std::size_t> size_ = smallest;
  std::atomic<std::uint64_t> exchanges_ = 0;
};

}  // namespace gpuwhy
