#pragma once

#include <algorithm>
#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "recording/index.hpp"

namespace gpuwhy::recording {

/// Decodes a table's next few chunks on a second thread, and on the caller's while that would wait.
/// It only saves time: a chunk that failed is left to the caller, who meets the failure in order.
template <class Row>
class ReadAhead {
 public:
  /// May throw, or return false.
  using Decode = std::function<bool(std::uint64_t offset, std::vector<Row>& rows)>;

  /// Each thread gets a decoder of its own from `new_decoder`.
  ReadAhead(std::vector<ChunkLocation> chunks, const std::function<Decode()>& new_decoder)
      : chunks_{std::move(chunks)}, decode_{new_decoder()} {
    try {
      if (chunks_.size() > 1) reader_ = std::thread{&ReadAhead::read_all, this, new_decoder()};
    } catch (const std::system_error&) {
      // At the limit of threads, the caller's does all the work.
    }
  }

  ~ReadAhead() {
    std::unique_lock lock{mutex_};
    is_abandoned_ = true;
    lock.unlock();
    changed_.notify_one();
    if (reader_.joinable()) reader_.join();
  }

  /// Swaps `rows` with those of the chunk at `offset`, if that is the next one and is sound.
  bool take(std::uint64_t offset, std::vector<Row>& rows) {
    std::unique_lock lock{mutex_};
    if (taken_ == chunks_.size() || chunks_[taken_].offset != offset) return false;
    Slot& slot = slots_[taken_ % slots_.size()];
    while (!slot.is_done) decode_or_wait(decode_, lock);
    slot.is_done = false;
    rows.swap(slot.rows);
    ++taken_;
    changed_.notify_one();
    return slot.is_sound;
  }

 private:
  struct Slot {
    std::vector<Row> rows;
    bool is_done = false;
    bool is_sound = false;
  };

  void read_all(const Decode& decode) {
    std::unique_lock lock{mutex_};
    while (!is_abandoned_ && begun_ < chunks_.size()) decode_or_wait(decode, lock);
  }

  void decode_or_wait(const Decode& decode, std::unique_lock<std::mutex>& lock) {
    if (begun_ == std::min(chunks_.size(), taken_ + slots_.size())) return changed_.wait(lock);
    Slot& slot = slots_[begun_ % slots_.size()];
    const std::uint64_t offset = chunks_[begun_++].offset;
    lock.unlock();
    try {
      slot.is_sound = decode(offset, slot.rows);
    } catch (const std::exception&) {
      slot.is_sound = false;
    }
    lock.lock();
    slot.is_done = true;
    changed_.notify_one();
  }

  const std::vector<ChunkLocation> chunks_;
  const Decode decode_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Slot, 3> slots_;
  std::size_t begun_ = 0;
  std::size_t taken_ = 0;
  bool is_abandoned_ = false;
  std::thread reader_;
};

}  // namespace gpuwhy::recording
