#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "model/dependencies.hpp"

namespace gpuwhy {

/// A process's last launches, and the calls that order them. Adding one is a few stores, from any
/// thread and without a lock; all reasoning waits until somebody asks what is unfinished.
class LaunchRing {
 public:
  /// Four times the launches that a stream's queue holds.
  static constexpr std::size_t size = 4096;

  /// Counts the entries so far.
  using Position = std::uint64_t;

  struct Stream {
    std::uintptr_t context = 0;
    std::uintptr_t key = 0;  ///< Unique in the process. 0 where unknown.

    bool operator==(const Stream&) const = default;
  };

  struct Launch {
    std::uintptr_t subject = 0;
    Correlation correlation = 0;
    bool is_graph = false;

    bool operator==(const Launch&) const = default;
  };

  struct Unfinished {
    std::vector<Launch> launches;  ///< Oldest first.
    bool is_cut = false;           ///< Some that have left the ring may be unfinished too.
  };

  Position position() const { return next_.load(std::memory_order_relaxed); }

  /// Returns the first of `count` positions, each of which must get a launch.
  Position reserve(std::size_t count) { return next_.fetch_add(count, std::memory_order_relaxed); }
  void put_launch(Position position, const Launch& launch, Stream stream);

  void add_launch(const Launch& launch, Stream stream) { put_launch(reserve(1), launch, stream); }
  /// For a call that has succeeded. It says nothing of the launches since it `began`.
  void add_dependency(DependencyKind kind, Stream stream, std::uintptr_t event, Position began);

  Unfinished unfinished() const;

 private:
  struct Entry {
    Stream stream;
    std::uintptr_t subject = 0;  ///< Or an event.
    Position began = 0;
    std::uint64_t tag = 0;  ///< One word, since a load of several small stores stalls.
  };
  using Words = std::array<std::uint64_t, sizeof(Entry) / sizeof(std::uint64_t)>;

  struct Slot {
    std::atomic<Position> end = 0;  ///< Its position plus 1, and 0 while it is being written.
    std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Words>> words{};
  };

  [[gnu::always_inline]] inline void put(Position position, const Entry& entry);
  bool read(Position position, Entry& entry) const;

  std::atomic<Position> next_ = 0;
  std::array<Slot, size> slots_;
  /// By a hash of the context: a bit for each stream that has launched since it was synchronized.
  std::array<std::atomic<std::uint64_t>, 64> busy_streams_{};
};

}  // namespace gpuwhy
