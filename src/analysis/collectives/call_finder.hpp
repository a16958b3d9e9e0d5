#pragma once

#include <deque>

#include "analysis/host/launch_table.hpp"
#include "analysis/segment/survey.hpp"

namespace gpuwhy {

/// The collectives of one kind on one communicator. Its ranks run them in the same order.
struct SeriesKey {
  std::uint64_t communicator = 0;
  std::uint32_t ranks = 0;  ///< Only where it is all that tells communicators apart.
  CollectiveKind kind = CollectiveKind::other;
  bool is_part = false;  ///< As in CollectiveCall.

  /// Whether no rank can finish before all have begun.
  bool needs_all() const { return kind <= CollectiveKind::all_to_all; }
  auto operator<=>(const SeriesKey&) const = default;
};

/// Tells which collective a kernel of communication is. Kernels come in order.
class CallFinder {
 public:
  struct Found {
    SeriesKey series;
    CollectiveCall call{};  ///< Empty if only the kernel's name is known.
    bool is_further_kernel = false;
  };

  /// For kernels that were launched from `from` on.
  CallFinder(const EventSource& source, const Survey& survey, Nanos from);

  Found of(const GpuOp& op, const Launch* launch);

 private:
  struct Recent : CollectiveCall {
    bool has_kernel = false;
  };

  Recent* call_of(const GpuOp& op, const Launch* launch);
  Recent* only_call_left(const GpuOp& op);
  CollectiveKind kind_of(NameId name);

  const EventSource& source_;
  Nanos from_;
  std::optional<Cursor<CollectiveCall>> rows_;
  std::map<ProcessId, std::deque<Recent>> recent_;
  std::vector<bool> has_several_gpus_;  ///< By process.
  std::map<NameId, CollectiveKind> kinds_;
};

}  // namespace gpuwhy
