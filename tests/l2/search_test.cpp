#include "cuda/l2/search.hpp"

#include <numeric>
#include <random>

#include "cuda/l2/median.hpp"
#include "l2/on_fake_card.hpp"

namespace gpuwhy::testing {
namespace {

/// Work on a noisy card whose clock drifts and that now and then stalls.
class SimulatedWork final : public WorkTimer {
 public:
  SimulatedWork(unsigned seed, double run_s, std::function<double(const L2Policy&)> gain)
      : random_{seed}, run_s_{run_s}, gain_{std::move(gain)} {}

  double time(const L2Policy& policy, int runs) override {
    const double stall = std::bernoulli_distribution{0.03}(random_) ? 1.5 : 1;
    const double noise = std::normal_distribution{1.0, 0.01}(random_);
    const double drift = 1 - 0.05 * now_s_;
    const double seconds = run_s_ * stall * noise * drift / gain_(policy);
    now_s_ += 1e-3 + seconds * runs * 1.5;
    return seconds;
  }

  double elapsed_s() const override { return now_s_; }

  L2Tuning search(std::size_t buffer_count = 1) {
    std::vector<std::size_t> set_asides;
    for (std::size_t steps = 0; steps <= 10; ++steps) set_asides.push_back(steps * 3 * mib);
    const L2Limits limits{L2Support::full, 48 * mib, 128 * mib, 30 * mib};
    std::vector<MemoryRange> buffers;
    buffers.reserve(buffer_count);
    for (std::size_t i = 0; i < buffer_count; ++i) buffers.push_back({&bases_.at(i), 64 * mib});
    return search_policies({buffers, set_asides, limits}, *this, budget_s);
  }

  static constexpr double budget_s = 1.5;

 private:
  std::array<char, 16> bases_{};
  std::mt19937 random_;
  double run_s_;
  std::function<double(const L2Policy&)> gain_;
  double now_s_ = 0;
};

double no_gain(const L2Policy&) { return 1; }

TEST(Search, TakesNeitherNoiseNorDriftForAGain) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const L2Tuning tuning = SimulatedWork{seed, 1e-3, no_gain}.search();
    EXPECT_EQ(tuning.outcome, L2Outcome::no_window_helps) << tuning;
  }
}

TEST(Search, GivesAnIntervalThatHoldsTheTrueGain) {
  const auto gain = [](const L2Policy& policy) { return policy == L2Policy{} ? 1 : 1.1; };
  int held = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const L2Tuning tuning = SimulatedWork{seed, 1e-3, gain}.search();
    held += tuning.gain_low <= 1.1 && 1.1 <= tuning.gain_high;
    EXPECT_LT(tuning.gain_high - tuning.gain_low, 0.03);
  }
  EXPECT_GE(held, 17);
}

TEST(Search, TriesStreamingEvenWhenFewSamplesFit) {
  const auto gain = [](const L2Policy& policy) {
    return policy.window.num_bytes > 0 && policy.window.hit_ratio == 0 ? 1.25 : 1;
  };
  const L2Tuning tuning = SimulatedWork{1, 20e-3, gain}.search();
  EXPECT_LT(tuning.trials.size(), 20);
  EXPECT_NEAR(tuning.gain, 1.25, 0.03) << tuning;
}

TEST(Search, SaysThatNoWindowHelpsOnlyAfterTryingEveryBuffer) {
  EXPECT_EQ(SimulatedWork(1, 20e-3, no_gain).search(16).outcome, L2Outcome::budget_too_short);
  const L2Tuning tuning = SimulatedWork{1, 5e-3, no_gain}.search(16);
  EXPECT_EQ(tuning.outcome, L2Outcome::no_window_helps);
  EXPECT_TRUE(std::ranges::any_of(tuning.trials, [](const L2Trial& trial) {
    return trial.buffer == 15 && trial.policy.window.hit_ratio > 0;
  }));
}

TEST(Search, KeepsToItsBudget) {
  for (const double run_s : {1e-5, 1e-3, 1e-2, 0.1}) {
    SimulatedWork work{1, run_s, no_gain};
    const L2Tuning tuning = work.search();
    EXPECT_LE(work.elapsed_s(), SimulatedWork::budget_s) << run_s;
    EXPECT_EQ(tuning.outcome == L2Outcome::budget_too_short, run_s == 0.1) << tuning;
  }
}

TEST(Median, HasTheSignTestsInterval) {
  // The ranks in published tables of the sign test.
  for (const auto& [count, rank] : {std::pair{6, 1}, {9, 2}, {20, 6}, {40, 14}}) {
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 1);
    const MedianEstimate estimate = estimate_median(values);
    EXPECT_EQ(estimate.median, (count + 1) / 2.0);
    EXPECT_EQ(estimate.low, rank);
    EXPECT_EQ(estimate.high, count + 1 - rank);
  }
}

}  // namespace
}  // namespace gpuwhy::testing
