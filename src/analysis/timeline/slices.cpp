#include "analysis/timeline/slices.hpp"

#include <numeric>

namespace gpuwhy::timeline {

Slices::Slices(std::vector<Interval> slices, std::size_t group)
    : slices_{std::move(slices)}, group_{group}, sums_((slices_.size() + group - 1) / group) {}

template <class Add>
void Slices::spread(Interval time, const Add& add) {
  if (recent_ == slices_.size() || !slices_[recent_].contains(time.start)) {
    const auto is_earlier = [&](Interval slice) { return slice.end <= time.start; };
    recent_ = std::partition_point(slices_.begin(), slices_.end(), is_earlier) - slices_.begin();
  }
  for (std::size_t i = recent_; i < slices_.size() && slices_[i].start < time.end; ++i) {
    add(sums_[i / group_], slices_[i].within(time).length());
  }
}

void Slices::add_op(Interval time, BusyTime::Layer layer) {
  constexpr std::array parts{&TimeSplit::compute, &TimeSplit::communication, &TimeSplit::copy};
  for (int i = std::clamp(layer - BusyTime::small_grid, 0, 2); i < 3; ++i) {
    const Nanos added = unions_[i].add(time);
    if (added == 0) continue;
    spread({time.end - added, time.end},
           [&](TimeSplit& sum, Nanos length) { sum.*parts[i] += length; });
  }
}

void Slices::add_gap(Interval time, const ByCause<Nanos>& causes) {
  spread(time, [&](TimeSplit& sum, Nanos length) {
    const double share = static_cast<double>(length) / static_cast<double>(time.length());
    for (std::size_t i = 0; i < causes.values.size(); ++i) {
      const Nanos whole = causes.values[i];
      sum.idle.values[i] += length == time.length() ? whole : static_cast<Nanos>(share * whole);
    }
  });
}

void Slices::add_untraced(Interval time) {
  spread(time, [](TimeSplit& sum, Nanos length) { sum.untraced += length; });
}

std::vector<TimeSplit> Slices::sums() const {
  std::vector<TimeSplit> sums = sums_;
  for (TimeSplit& sum : sums) {
    const auto& idle = sum.idle.values;
    sum.total = std::accumulate(idle.begin(), idle.end(), sum.copy + sum.untraced);
    sum.copy -= sum.communication;
    sum.communication -= sum.compute;
  }
  return sums;
}

}  // namespace gpuwhy::timeline
