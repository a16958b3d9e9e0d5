#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/sweep/gap.hpp"

namespace gpuwhy {

/// Says what the host did in a stretch between two CUDA calls, while the GPU waited.
class StretchReader {
 public:
  explicit StretchReader(HostHistory& host) : host_{host} {}
  /// Reads another history with what `learned` has seen of the steps.
  StretchReader(HostHistory& host, const StretchReader& learned)
      : host_{host}, last_seen_{learned.last_seen_}, framework_lead_{learned.framework_lead_} {}

  /// Appends pieces that add up to the part of `stretch` that lies in the gap.
  void explain(Interval stretch, const Gap& gap, std::vector<IdlePiece>& pieces);

 private:
  [[gnu::noinline]] void read_samples(const BlameInterval& blamed, Interval stretch, const Gap& gap,
                                      std::vector<IdlePiece>& pieces);
  [[gnu::noinline]] void read_ranges(const BlameInterval& blamed, Interval stretch, const Gap& gap,
                                     std::vector<IdlePiece>& pieces);
  IdleCause cause_of(Activity activity, Interval stretch, const Gap& gap) const;

  HostHistory& host_;
  /// Steps repeat, so a stretch without a sample is read like the last one at the same point.
  std::unordered_map<std::uint64_t, std::optional<Activity>> last_seen_;
  /// Of the brief stretches that were the first to be sampled at their point, how many more lay in
  /// a framework's code than elsewhere. Points that no sample has reached go with the majority.
  std::int64_t framework_lead_ = 0;
};

}  // namespace gpuwhy
