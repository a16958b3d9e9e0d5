#include "cuda/l2/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cuda/l2/median.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

// Where each phase ends, as a share of the time that calibration leaves.
constexpr double exploring_ends = 0.50;
constexpr double playoff_ends = 0.75;
constexpr double confirming_ends = 0.97;

constexpr int fewest_samples = 32;
constexpr std::size_t most_trials = 500;
constexpr std::size_t trials_between_baselines = 3;
constexpr std::size_t finalists = 8;
constexpr std::size_t most_pairs = 40;
constexpr int most_runs = 256;

/// A gain that may be smaller than this is not worth a change to the whole context's cache.
constexpr double least_gain = 1.005;

struct Entrant {
  Candidate candidate;
  L2Policy policy;
  std::vector<double> gains;
  double gain = 1;

  void add(double sample) {
    gains.push_back(sample);
    gain = estimate_median(gains).median;
  }
};

class PolicySearch {
 public:
  PolicySearch(const CandidateSpace& space, WorkTimer& timer, double budget_s)
      : space_{space}, timer_{timer}, budget_s_{budget_s} {}

  L2Tuning run() {
    if (!calibrate()) return out_of_time();
    explore();
    if (entrants_.empty()) return out_of_time();
    lengthen_samples();
    play_off();
    const std::vector<double> gains = confirm(entrants_.front().policy);
    if (gains.size() < fewest_values_for_interval) return out_of_time();
    return conclude(estimate_median(gains));
  }

 private:
  double sample(const L2Policy& policy) {
    const double start_s = timer_.elapsed_s();
    const double seconds = timer_.time(policy, runs_);
    last_sample_s_ = timer_.elapsed_s() - start_s;
    // Leans towards slow candidates, but soon forgets a stall.
    sample_s_ += (last_sample_s_ - sample_s_) * (last_sample_s_ > sample_s_ ? 0.25 : 0.1);
    return seconds;
  }

  bool fits(std::size_t samples, double phase_ends) const {
    const double end_s = start_s_ + (budget_s_ - start_s_) * phase_ends;
    return timer_.elapsed_s() + static_cast<double>(samples) * sample_s_ <= end_s;
  }

  /// Chooses how many runs make a sample. False if too few samples fit into the budget.
  bool calibrate() {
    // The first sample also pays for loading kernels, and says little about the rest.
    sample({});
    sample_s_ = last_sample_s_;
    if (!fits(1, 1)) return false;
    sample({});
    // A few runs make a steadier sample than one, where there is time for them.
    while (runs_ < most_runs && last_sample_s_ < budget_s_ / (runs_ < 4 ? 400 : 1500)) {
      runs_ *= 2;
      sample({});
    }
    sample_s_ = last_sample_s_;
    start_s_ = timer_.elapsed_s();
    return fits(fewest_samples, 1);
  }

  /// Longer samples come closer to the steady state, which short ones only rank.
  void lengthen_samples() {
    for (int doubling = 0; doubling < 2 && runs_ < most_runs && fits(200, 1); ++doubling) {
      runs_ *= 2;
      sample_s_ *= 2;
    }
  }

  /// Enters a candidate unless its policy has been entered already.
  bool enter(const Candidate& candidate) {
    const L2Policy policy = space_.policy(candidate);
    const auto is_same = [&](const Entrant& other) { return other.policy == policy; };
    if (std::any_of(entrants_.begin(), entrants_.end(), is_same)) return false;
    entrants_.push_back({.candidate = candidate, .policy = policy});
    return true;
  }

  /// As streaming and as persisting.
  bool tried_every_buffer() const { return next_seed_ >= 2 * space_.buffer_count(); }

  /// Seeds come first, for half of the phase or until each buffer has had its turn; then the
  /// neighbours of the best so far.
  bool enter_next(std::size_t measured) {
    const auto enter_seed = [&] {
      while (next_seed_ < seeds_.size()) {
        if (enter(seeds_[next_seed_++])) return true;
      }
      return false;
    };
    const bool seeds_come_first = !tried_every_buffer() || fits(0, exploring_ends / 2);
    if ((measured == 0 || seeds_come_first) && enter_seed()) return true;
    for (std::size_t place = 0; place < measured; ++place) {
      for (const Candidate& next : space_.neighbours(entrants_[place].candidate)) {
        if (enter(next)) return true;
      }
    }
    return enter_seed();
  }

  /// Times entrants between two samples of the untouched work, which cancels a drifting clock.
  void time_round(std::size_t first, std::size_t end) {
    std::vector<double> seconds;
    for (std::size_t place = first; place < end; ++place) {
      seconds.push_back(sample(entrants_[place].policy));
    }
    const double before_s = std::exchange(untouched_s_, sample({}));
    // A stall only ever adds time, and in a baseline it would flatter the whole round.
    const double untouched_s = std::min(before_s, untouched_s_);
    for (std::size_t place = first; place < end; ++place) {
      entrants_[place].add(untouched_s / seconds[place - first]);
    }
  }

  void rank(std::size_t count) {
    std::stable_sort(entrants_.begin(), entrants_.begin() + static_cast<std::ptrdiff_t>(count),
                     [](const Entrant& a, const Entrant& b) { return a.gain > b.gain; });
  }

  void explore() {
    untouched_s_ = sample({});
    while (entrants_.size() < most_trials && fits(trials_between_baselines + 1, exploring_ends)) {
      const std::size_t measured = entrants_.size();
      while (entrants_.size() < measured + trials_between_baselines && enter_next(measured)) {
      }
      if (entrants_.size() == measured) return;
      time_round(measured, entrants_.size());
      rank(entrants_.size());
    }
  }

  /// From the second round on, the last of the finalists drops out. The winner ends up first.
  void play_off() {
    std::size_t left = std::min(finalists, entrants_.size());
    const auto has_time = [&](std::size_t samples) {
      return fits(samples, playoff_ends) &&
             fits(samples + 2 * fewest_values_for_interval, confirming_ends);
    };
    while (left > 1 && !has_time(2 * left + 3)) --left;
    if (left < 2) return;
    untouched_s_ = sample({});
    for (int round = 0; left > 1 && has_time(left + 1); ++round) {
      // Luck in the first sample is what brought some of them here.
      for (std::size_t place = 0; round == 0 && place < left; ++place) {
        entrants_[place].gains.clear();
      }
      time_round(0, left);
      rank(left);
      if (round > 0) --left;
    }
  }

  /// Gains from pairs of samples that had no part in choosing the policy.
  std::vector<double> confirm(const L2Policy& policy) {
    std::vector<double> gains;
    while (gains.size() < most_pairs &&
           fits(2, gains.size() < fewest_values_for_interval ? 1 : confirming_ends)) {
      const bool untouched_first = gains.size() % 2 == 0;
      const double first_s = sample(untouched_first ? L2Policy{} : policy);
      const double second_s = sample(untouched_first ? policy : L2Policy{});
      gains.push_back(untouched_first ? first_s / second_s : second_s / first_s);
    }
    return gains;
  }

  std::vector<L2Trial> trials() const {
    std::vector<L2Trial> table;
    table.reserve(entrants_.size());
    for (const Entrant& entrant : entrants_) {
      table.push_back({.buffer = static_cast<std::size_t>(entrant.candidate.buffer),
                       .policy = entrant.policy,
                       .gain = entrant.gain,
                       .samples = entrant.gains.size()});
    }
    if (table.empty()) return table;
    std::stable_sort(table.begin() + 1, table.end(),
                     [](const L2Trial& a, const L2Trial& b) { return a.gain > b.gain; });
    return table;
  }

  L2Tuning out_of_time() const {
    return {.outcome = L2Outcome::budget_too_short,
            .trials = trials(),
            .summary = fmt::format(
                "the budget of {} is too short: a sample of the work takes {}, and a search needs "
                "over {}. Raise budget_ms, or tune a shorter piece of the work",
                format_seconds(budget_s_), format_seconds(sample_s_), fewest_samples)};
  }

  L2Tuning conclude(const MedianEstimate& gain) const {
    const std::string figures =
        fmt::format("the best of {} ran at {:.3f}× (95%: {:.3f} to {:.3f}) of the untouched speed",
                    format_count(entrants_.size(), "candidate"), gain.median, gain.low, gain.high);
    if (gain.low < least_gain && !tried_every_buffer()) {
      return {.outcome = L2Outcome::budget_too_short,
              .trials = trials(),
              .summary = fmt::format("the budget of {} is too short to try all {} buffers. Raise "
                                     "budget_ms, or offer fewer",
                                     format_seconds(budget_s_), space_.buffer_count())};
    }
    if (gain.low < least_gain)
      return {.trials = trials(), .summary = "no window helps: " + figures};
    return {.outcome = L2Outcome::window_helps,
            .policy = entrants_.front().policy,
            .gain = gain.median,
            .gain_low = gain.low,
            .gain_high = gain.high,
            .trials = trials(),
            .summary = "a window helps: " + figures};
  }

  const CandidateSpace& space_;
  WorkTimer& timer_;
  double budget_s_;
  std::vector<Candidate> seeds_ = space_.seeds();
  std::size_t next_seed_ = 0;
  std::vector<Entrant> entrants_;
  int runs_ = 1;
  double start_s_ = 0;
  double sample_s_ = 0;  ///< The wall time to expect of the next sample.
  double last_sample_s_ = 0;
  double untouched_s_ = 0;
};

}  // namespace

L2Tuning search_policies(const CandidateSpace& space, WorkTimer& timer, double budget_s) {
  return PolicySearch{space, timer, budget_s}.run();
}

}  // namespace gpuwhy
