#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "model/nccl_calls.hpp"
#include "tracer/name_table.hpp"

namespace gpuwhy {

/// The process's calls of NCCL, from the ranges of its NVTX domain. Its owner locks it.
class CollectiveLog {
 public:
  explicit CollectiveLog(NameTable& names) : names_{names} {}

  void enter(const Range& range, std::string_view payload);
  /// Calls that began after `paused_since` are counted, and only the last are kept.
  void leave(const Range& range, std::string_view payload, Nanos paused_since);

  /// The calls since the last time, which fit in one message. The kernel of one that is lost is
  /// known by its name alone.
  std::vector<CollectiveCall> take() { return std::exchange(launched_, {}); }
  /// Once no call has come for a while, the last untraced ones are given too: the job may hang.
  /// Returns whether there are any.
  bool release_if_quiet(Nanos now);
  /// For the child of a fork, which cannot use its parent's communicators.
  void clear();

 private:
  NameTable& names_;
  std::optional<NcclCalls> calls_;
  std::vector<CollectiveCall> launched_;
  /// By communicator and name.
  std::map<std::pair<std::uint64_t, NameId>, std::deque<CollectiveCall>> untraced_;
  Nanos last_call_ = 0;
};

}  // namespace gpuwhy
