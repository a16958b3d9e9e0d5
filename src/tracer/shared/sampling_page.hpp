#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "tracer/wire.hpp"

namespace gpuwhy::wire {

/// A word in shared memory on which either process can wait.
struct Futex : std::atomic<std::uint32_t> {
  /// Returns the word as soon as it differs from `old`, or at `deadline`.
  std::uint32_t wait_for_change(std::uint32_t old, Nanos deadline) {
    const timespec until{deadline / second, deadline % second};
    while (load() == old && now() < deadline) {
      ::syscall(SYS_futex, this, FUTEX_WAIT_BITSET, old, &until, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
    return load();
  }

  /// Changes the word if it is still `old`, and wakes those who wait.
  bool change(std::uint32_t old, std::uint32_t next) {
    if (!compare_exchange_strong(old, next)) return false;
    ::syscall(SYS_futex, this, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    return true;
  }
};

/// The file name of the script that the tracer runs as Python exits. Its samples are not the job's.
constexpr const char* exit_script_file = "<gpuwhy>";

/// Where a process has its Python interpreter.
struct Interpreter {
  std::array<char, 128> version;  ///< As in sys.version.
  std::uint64_t runtime;
  std::uint64_t code_type;
  std::uint64_t environment;  ///< The address of `environ`.
};

/// Through which a Python process has `run` read its stacks from outside.
struct SamplingPage {
  enum Verdict : std::uint32_t { undecided, readable, unreadable };

  Interpreter interpreter;  ///< Zeros in any other process.
  Futex verdict;

  /// Odd while a thread waits for its stack to be read. Whichever side makes it even again first
  /// decides whether the sample counts: the thread does so when it stops waiting.
  Futex request;
  std::atomic<Nanos> asked;
  std::atomic<Correlation> correlation;
  std::atomic<ThreadId> asking_thread;
  /// The process may end as soon as the thread goes on, so nothing can be read later.
  std::atomic<std::uint32_t> has_call_failed;

  /// Those that use CUDA. The oldest give way to new ones, but the main thread stays.
  std::array<std::atomic<ThreadId>, 64> threads;
  std::atomic<ThreadId> main_thread;

  std::atomic<std::uint32_t> is_between_windows;
  /// Changes with each CUDA call that is not buffered, and is odd inside one.
  std::atomic<std::uint32_t> last_call;

  /// The first thread that gets a fatal signal waits until its stack has been read.
  std::atomic<ThreadId> crashed_thread;
  Futex crash_signal;
  Futex is_crash_read;

  /// A thread that finds no GPU memory waits while `run` counts the tensors that fill it.
  enum TensorCount : std::uint32_t { count_not_offered, count_offered, count_wanted };
  static constexpr Nanos longest_count = 500 * millisecond;
  Futex tensor_count;
};

}  // namespace gpuwhy::wire
