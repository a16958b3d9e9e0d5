#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "gpuwhy/access_policy.hpp"
#include "gpuwhy/stream_ref.hpp"

namespace gpuwhy {

struct L2TuneOptions {
  /// Wall time for the whole call, the final timing included.
  std::uint64_t budget_ms = 1500;

  /// For work that is not safe to repeat: puts its data back. Called before every run and after
  /// the last, untimed, and without the candidate's window.
  std::function<void()> reset{};
};

/// One candidate. The largest of many noisy gains flatters, so trust only L2Tuning's own.
struct L2Trial {
  std::size_t buffer = 0;  ///< Its place in the list of buffers.
  L2Policy policy{};
  double gain = 1;
  std::size_t samples = 0;

  bool operator==(const L2Trial&) const = default;
};

enum class L2Outcome {
  window_helps,
  no_window_helps,
  unsupported,       ///< This GPU has no windows, so the work was never run.
  budget_too_short,  ///< The work is too long for the budget, so nothing is known.
};

struct L2Tuning {
  L2Outcome outcome = L2Outcome::no_window_helps;
  L2Policy policy{};  ///< Empty unless a window helps.

  /// The untouched time over the time under `policy`, from fresh runs, with its 95% confidence
  /// interval. All 1 for the empty policy.
  double gain = 1;
  double gain_low = 1;
  double gain_high = 1;

  std::vector<L2Trial> trials{};  ///< The winner first, then by gain.
  std::string summary{};          ///< The outcome in a line, with its figures or its reason.

  bool operator==(const L2Tuning&) const = default;
};

/// The summary, and a table of the ten best trials.
std::ostream& operator<<(std::ostream& stream, const L2Tuning& tuning);

/// Finds by measurement the policy under which `work` runs fastest when it is repeated.
/// `work` enqueues kernels on `stream`, and is called many thousands of times on this thread. It
/// must not launch a ready-made graph, which a stream's window does not reach.
/// The stream and the set-aside are left as they were, also if a callback throws.
/// Throws InputError for a bad argument, and DriverError if the driver or the work's kernels fail.
L2Tuning tune_l2(StreamRef stream, const std::vector<MemoryRange>& buffers,
                 const std::function<void()>& work, const L2TuneOptions& options = {});

}  // namespace gpuwhy
