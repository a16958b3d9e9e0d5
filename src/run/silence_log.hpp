#pragma once

#include <optional>
#include <vector>

#include "model/silence.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Follows the pauses in one process's launches. Times are on the wire's clock.
class SilenceLog {
 public:
  /// Without `hang_after`, the limit follows the longest pause so far.
  SilenceLog(std::int64_t pid, Nanos attached, std::optional<Nanos> hang_after)
      : pid_{pid}, hang_after_{hang_after}, last_heard_{attached}, last_launch_{attached} {}

  /// Those of its descendants have logs of their own.
  void set_traced(const std::vector<pid_t>& processes) { traced_ = processes; }

  /// The row to record, if one is due.
  std::optional<Silence> add(const wire::Progress& progress);

  Nanos last_launch() const { return last_launch_; }
  Nanos last_heard() const { return last_heard_; }
  Nanos limit() const;

 private:
  std::int64_t pid_;
  std::vector<pid_t> traced_;
  std::optional<Nanos> hang_after_;
  Nanos last_heard_;
  Nanos last_launch_;
  std::uint64_t launches_ = 0;
  Nanos longest_pause_ = 0;
  std::optional<Nanos> last_row_;  ///< Set during a silence.
};

}  // namespace gpuwhy
