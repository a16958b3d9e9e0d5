#pragma once

#include "analysis/collectives/rank_collectives.hpp"
#include "analysis/sweep/busy_time.hpp"

namespace gpuwhy {

/// Gathers each lane's collectives during the sweep, in bounded memory.
class CollectiveSweep {
 public:
  /// What the lane's sweep knows as a kernel starts.
  struct Moment {
    const Segment& segment;
    const BusyTime& busy;
    const ByCause<Nanos>& idle;  ///< So far, after start-up.
  };

  CollectiveSweep(const EventSource& source, const Survey& survey, Nanos from)
      : calls_{source, survey, from} {}

  /// `op` is a kernel of communication.
  [[gnu::noinline]] void add(const GpuOp& op, const Launch* launch, const Moment& now);
  /// Takes in a sweep of the time before this one's.
  void merge(const CollectiveSweep& earlier);
  RankCollectives take(Lane lane) { return std::move(lanes_[lane].found); }

 private:
  /// A lane's totals as a collective started.
  struct Totals {
    Nanos work = 0;
    ByCause<Nanos> idle{};
    std::uint32_t window = 0;
    bool is_counted = false;
  };
  struct LaneState {
    RankCollectives found;
    std::map<std::uint64_t, Totals> last;  ///< By communicator.
  };

  static std::optional<LeadUp> lead_up_since(Totals& last, Nanos time, const Moment& now);

  CallFinder calls_;
  std::map<Lane, LaneState> lanes_;
};

}  // namespace gpuwhy
