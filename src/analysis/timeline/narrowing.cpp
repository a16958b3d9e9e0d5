#include "analysis/timeline/narrowing.hpp"

#include <numeric>

#include "model/event_source.hpp"

namespace gpuwhy::timeline {
namespace {

constexpr Nanos far = 2 * max_time + 1;
constexpr Interval all_time{-far, far};

std::size_t quota_of(const Focus& focus, const std::vector<Focus>& foci, std::size_t rows) {
  double all = 0;
  for (const Focus& each : foci) all += each.weight;
  return static_cast<std::size_t>(static_cast<double>(rows) * focus.weight / all);
}

template <class Visit>
void visit_tables(Detail& detail, const Visit& visit) {
  visit(detail.ops);
  visit(detail.gaps);
  visit(detail.steps);
  visit(detail.calls);
  visit(detail.ranges);
}

/// The widest window around `time` that at most `quota` rows touch. There are more rows than that.
Interval window_around(Detail& detail, Nanos time, std::size_t quota) {
  std::vector<Nanos> distances;
  distances.reserve(detail.rows());
  visit_tables(detail, [&](const auto& rows) {
    for (const auto& row : rows) {
      distances.push_back(std::max({Nanos{0}, row.start - time, time - row.end}));
    }
  });
  const auto first_left_out = distances.begin() + static_cast<std::ptrdiff_t>(quota);
  std::nth_element(distances.begin(), first_left_out, distances.end());
  return {time - *first_left_out + 1, time + *first_left_out};
}

void forget_unused_names(Detail& detail) {
  std::map<NameId, std::string> used;
  visit_tables(detail, [&](const auto& rows) {
    if constexpr (requires { rows[0].name; }) {
      for (const auto& row : rows) used.insert(detail.names.extract(row.name));
    }
  });
  detail.names = std::move(used);
}

}  // namespace

std::vector<Interval> rough_windows(const std::vector<Focus>& foci, std::size_t most_rows,
                                    const std::vector<std::uint64_t>& op_counts, Interval extent,
                                    Nanos bin_width) {
  const std::uint64_t ops = std::accumulate(op_counts.begin(), op_counts.end(), std::uint64_t{0});
  if (ops <= most_rows) return {all_time};
  const auto ops_in = [&](Nanos bin) {
    return bin >= 0 && bin < std::ssize(op_counts) ? op_counts[bin] : 0;
  };
  std::vector<Interval> windows;
  for (const Focus& focus : foci) {
    const Nanos bin = (std::clamp(focus.time, extent.start, extent.end) - extent.start) / bin_width;
    const std::size_t quota = quota_of(focus, foci, most_rows);
    Nanos reach = 1;
    for (std::uint64_t seen = ops_in(bin); seen <= quota; ++reach) {
      seen += ops_in(bin - reach) + ops_in(bin + reach);
    }
    windows.push_back({focus.time - reach * bin_width, focus.time + reach * bin_width});
  }
  return IntervalSet{std::move(windows)}.parts();
}

void narrow(Detail& detail, const std::vector<Focus>& foci, std::size_t most_rows) {
  if (detail.rows() <= most_rows) return;
  std::vector<Interval> kept;
  for (const Focus& focus : foci) {
    const std::size_t quota = std::min(most_rows, quota_of(focus, foci, most_rows));
    const Interval wanted = window_around(detail, focus.time, quota);
    for (const Interval window : detail.windows) kept.push_back(window.within(wanted));
  }
  std::erase_if(kept, [](Interval window) { return window.length() == 0; });
  const IntervalSet windows{std::move(kept)};
  detail.windows = windows.parts();
  visit_tables(detail, [&](auto& rows) {
    std::erase_if(rows, [&](const auto& row) { return !touches(windows, row.start, row.end); });
    rows.shrink_to_fit();
  });
  forget_unused_names(detail);
}

}  // namespace gpuwhy::timeline
