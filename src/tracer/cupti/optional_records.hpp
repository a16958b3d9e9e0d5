#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gpuwhy {

enum class OptionalKind : std::uint8_t { migrations, decompression };

/// Records that few jobs need and some machines refuse. Each kind stays off until the job gives a
/// reason, so that no other job pays for it. Thread-safe.
class OptionalRecords {
 public:
  static constexpr std::array all{OptionalKind::migrations, OptionalKind::decompression};

  void need(OptionalKind kind) {
    State unneeded = State::unneeded;
    state(kind).compare_exchange_strong(unneeded, State::needed);
  }

  void ask_again(OptionalKind kind) { state(kind) = State::needed; }

  /// Needed, and CUPTI has yet to be asked.
  bool is_pending(OptionalKind kind) { return state(kind) == State::needed; }
  bool is_any_pending() { return is_pending(all[0]) || is_pending(all[1]); }
  bool is_granted(OptionalKind kind) { return state(kind) == State::granted; }
  bool is_wanted(OptionalKind kind) { return is_pending(kind) || is_granted(kind); }
  void settle(OptionalKind kind, bool granted) {
    state(kind) = granted ? State::granted : State::refused;
  }

 private:
  enum class State : std::uint8_t { unneeded, needed, granted, refused };

  std::atomic<State>& state(OptionalKind kind) { return states_[static_cast<std::size_t>(kind)]; }

  std::array<std::atomic<State>, all.size()> states_{};
};

}  // namespace gpuwhy
