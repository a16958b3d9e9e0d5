#include "analysis/code/code_changes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace gpuwhy {
namespace {

/// Less of the change is not worth a row.
constexpr double least_share_of_change = 0.1;
constexpr std::size_t most_code_changes = 6;
/// A job has many lines, so one of them moves by two standard errors in any comparison.
constexpr double least_standard_errors = 3;

using CodeTable = std::vector<CodeTime> Report::*;

/// A place's mean time over the runs of one side.
struct PlaceTime {
  const CodeTime* row = nullptr;
  double seconds = 0;
  double variance = 0;
};

/// Empty if a run lacks the table.
std::vector<PlaceTime> mean_place_times(std::span<const TimedReport> side, CodeTable table) {
  struct Sum : PlaceTime {
    double squares = 0;
  };
  std::map<std::tuple<std::string, std::string, std::string>, Sum> sums;
  for (const auto& [report, seconds] : side) {
    if ((report->*table).empty()) return {};
    for (const CodeTime& row : report->*table) {
      Sum& sum = sums[{row.part, row.where, row.source}];
      sum.row = &row;
      sum.seconds += row.share * seconds;
      sum.squares += std::pow(row.share * seconds, 2);
      sum.variance += std::pow(row.error * seconds, 2);
    }
  }
  const auto runs = double(side.size());
  std::vector<PlaceTime> means;
  for (const auto& [key, sum] : sums) {
    const double mean = sum.seconds / runs;
    const double between_runs = runs > 1 ? (sum.squares - runs * mean * mean) / (runs - 1) : 0;
    means.push_back({sum.row, mean, std::max(sum.variance / runs, between_runs) / runs});
  }
  return means;
}

/// One place on both sides. A side that lacks it has no row.
struct PlacePair {
  PlaceTime quick;
  PlaceTime slow;

  const CodeTime& row() const { return *(slow.row != nullptr ? slow : quick).row; }
  double excess() const { return slow.seconds - quick.seconds; }
};

std::string_view file_name_of(std::string_view where) {
  where = where.substr(0, where.rfind(':'));
  return where.substr(where.rfind('/') + 1);
}

/// An edit moves the lines below it, and changes the text of its own.
std::vector<PlacePair> paired_places(std::vector<PlaceTime> quick,
                                     const std::vector<PlaceTime>& slow) {
  using Test = bool (*)(const CodeTime&, const CodeTime&);
  constexpr Test tests[] = {
      [](auto& a, auto& b) { return a.where == b.where && a.source == b.source; },
      [](auto& a, auto& b) {
        return !a.source.empty() && a.source == b.source &&
               file_name_of(a.where) == file_name_of(b.where);
      },
      [](auto& a, auto& b) { return a.where == b.where; }};
  std::vector<PlacePair> pairs;
  pairs.reserve(slow.size() + quick.size());
  for (const PlaceTime& each : slow) pairs.push_back({.slow = each});
  for (const Test is_same : tests) {
    for (PlacePair& pair : pairs) {
      if (pair.quick.row != nullptr) continue;
      const auto same = std::ranges::find_if(quick, [&](const PlaceTime& each) {
        return each.row->part == pair.row().part && is_same(*each.row, pair.row());
      });
      if (same == quick.end()) continue;
      pair.quick = *same;
      quick.erase(same);
    }
  }
  for (const PlaceTime& each : quick) pairs.push_back({.quick = each});
  return pairs;
}

/// Largest first. `before_s` is the quicker side's time.
std::vector<CodeChange> excess_times(std::span<const TimedReport> quick,
                                     std::span<const TimedReport> slow, CodeTable table,
                                     double least_s) {
  const std::vector<PlaceTime> quick_times = mean_place_times(quick, table);
  const std::vector<PlaceTime> slow_times = mean_place_times(slow, table);
  if (quick_times.empty() || slow_times.empty()) return {};
  const std::vector<PlacePair> pairs = paired_places(quick_times, slow_times);
  // Time that one place lost may only have been charged to another.
  std::map<std::string, double> most_lost;
  for (const PlacePair& pair : pairs)
    most_lost[pair.row().part] = std::max(most_lost[pair.row().part], -pair.excess());
  std::vector<CodeChange> changes;
  std::map<std::string, CodeChange> rests;
  for (const PlacePair& pair : pairs) {
    const CodeTime& row = pair.row();
    const double noise =
        least_standard_errors * std::sqrt(pair.quick.variance + pair.slow.variance);
    if (!row.where.empty() && pair.excess() - most_lost[row.part] > std::max(noise, least_s)) {
      changes.push_back({row.part, row.where, row.source, pair.quick.seconds, pair.slow.seconds});
    } else if (table == &Report::lines) {
      CodeChange& rest = rests.try_emplace(row.part, CodeChange{row.part}).first->second;
      rest.before_s += pair.quick.seconds;
      rest.after_s += pair.slow.seconds;
    }
  }
  const auto excess = [](const CodeChange& each) { return each.after_s - each.before_s; };
  for (const auto& [part, rest] : rests) {
    if (excess(rest) > least_s) changes.push_back(rest);
  }
  std::ranges::stable_sort(changes, std::greater{}, excess);
  changes.resize(std::min(changes.size(), most_code_changes));
  return changes;
}

double mean_seconds(std::span<const TimedReport> side) {
  double sum = 0;
  for (const TimedReport& run : side) sum += run.seconds;
  return sum / double(side.size());
}

}  // namespace

CodeChanges code_changes(std::span<const TimedReport> before, std::span<const TimedReport> after,
                         double expected) {
  const double change_s = mean_seconds(after) - mean_seconds(before);
  if (change_s * expected <= 0) return {};
  const auto changes_in = [&](CodeTable table) {
    const double least_s = least_share_of_change * std::abs(change_s);
    if (change_s > 0) return excess_times(before, after, table, least_s);
    // NOLINTNEXTLINE(readability-suspicious-call-argument)
    std::vector<CodeChange> changes = excess_times(after, before, table, least_s);
    for (CodeChange& each : changes) std::swap(each.before_s, each.after_s);
    return changes;
  };
  return {changes_in(&Report::lines), changes_in(&Report::modules)};
}

}  // namespace gpuwhy
