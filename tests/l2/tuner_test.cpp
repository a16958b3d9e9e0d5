#include "gpuwhy/l2_tuner.hpp"
#include "l2/on_fake_card.hpp"

namespace gpuwhy::testing {
namespace {

// The fake's kernels take no wall time, so every search ends long before this.
const L2TuneOptions ample{.budget_ms = 100'000};

class Tuner : public OnFakeCard {
 protected:
  /// Gains from the share of the table that persists, and loses from the cache that is set aside.
  void look_up() {
    const AccessPolicyWindow window = window_of(stream);
    const auto room = static_cast<double>(stream.context->set_aside);
    const double wanted = window.base_ptr == table.base_ptr
                              ? static_cast<double>(window.num_bytes) * window.hit_ratio
                              : 0;
    const double kept = wanted <= room ? wanted : 0;
    fake_launch(&stream, 1 + (0.1 * room - 0.4 * kept) / static_cast<double>(table.num_bytes));
  }

  L2Tuning tune(const L2TuneOptions& options = ample) {
    return tune_l2(
        &stream, {output, table}, [this] { look_up(); }, options);
  }

  double run_ms(const L2Policy& policy) {
    const ScopedL2Policy scope{&stream, policy};
    const double start_ms = stream.clock_ms;
    look_up();
    return stream.clock_ms - start_ms;
  }

  void expect_no_trace() {
    EXPECT_EQ(held(), untouched);
    EXPECT_FALSE(card.primary.lines_persist);
    EXPECT_EQ(card.live_events, 0);
  }
};

TEST_F(Tuner, FindsTheBufferAndTheSetAsideThatJustHoldsIt) {
  const L2Tuning tuning = tune();
  expect_no_trace();
  EXPECT_EQ(tuning.outcome, L2Outcome::window_helps);
  EXPECT_EQ(tuning.policy, (L2Policy{pinning(table), 7 * step}));
  EXPECT_NEAR(tuning.gain, run_ms({}) / run_ms(tuning.policy), 1e-4);
  EXPECT_EQ(tuning.trials.at(0).buffer, 1);
  EXPECT_THAT(::testing::PrintToString(tuning), HasSubstr("20.0 MiB       1.00"));
}

TEST_F(Tuner, SaysThatNoWindowHelps) {
  const auto work = [&] { fake_launch(&stream, 1); };
  const L2Tuning tuning = tune_l2(&stream, {table}, work, ample);
  EXPECT_EQ(tuning.outcome, L2Outcome::no_window_helps);
  EXPECT_EQ(tuning.policy, L2Policy{});
  EXPECT_EQ(tuning.gain, 1);
  EXPECT_THAT(tuning.summary, ::testing::StartsWith("no window helps"));
  EXPECT_GT(tuning.trials.size(), 20);
}

TEST_F(Tuner, ResetsBeforeEveryRunUntimedAndWithoutTheWindow) {
  bool fresh = false;
  long faults = 0;
  L2TuneOptions options = ample;
  options.reset = [&] {
    faults += stream.window.num_bytes > 0;
    fake_launch(&stream, 50);
    fresh = true;
  };
  const auto work = [&] {
    faults += !std::exchange(fresh, false);
    look_up();
  };
  const L2Tuning tuning = tune_l2(&stream, {table}, work, options);
  EXPECT_EQ(faults, 0);
  EXPECT_TRUE(fresh);
  EXPECT_GT(tuning.gain, 1.4);
}

TEST_F(Tuner, LetsNoCandidateInheritPersistingLines) {
  long inherited = 0;
  const auto work = [&] {
    inherited += card.primary.lines_persist;
    look_up();
  };
  const ScopedL2Policy callers{&stream, {.window = pinning({output.base_ptr, mib})}};
  tune_l2(&stream, {table}, work, ample);
  EXPECT_EQ(inherited, 0);
  EXPECT_EQ(held().window, callers.granted().window);
}

TEST_F(Tuner, CleansUpWhenTheWorkThrows) {
  const auto work = [&] {
    look_up();
    if (stream.window.num_bytes > 0) throw Error{"from the work"};
  };
  EXPECT_EQ(refusal<Error>([&] { tune_l2(&stream, {table}, work, ample); }), "from the work");
  expect_no_trace();
}

TEST_F(Tuner, RefusesBadArguments) {
  const auto work = [] { FAIL(); };
  const auto with = [&](const std::vector<MemoryRange>& buffers) {
    return refusal([&] { tune_l2(&stream, buffers, work); });
  };
  EXPECT_THAT(with({}), HasSubstr("at least one buffer"));
  EXPECT_EQ(with({table, {table.base_ptr, 0}}), "buffer 1 is empty");
  EXPECT_THAT(with({{table.base_ptr, 21 * mib}}), HasSubstr("past-allocation: buffer 0"));
  EXPECT_THAT(with({table, {this, 8}}), HasSubstr("no-allocation: buffer 1"));
  EXPECT_THAT(refusal([&] { tune_l2(&stream, {table}, {}); }), HasSubstr("function is empty"));
  EXPECT_THAT(refusal([&] { tune({.budget_ms = 0}); }), HasSubstr("budget_ms"));
  stream.capturing = true;
  EXPECT_THAT(with({table}), HasSubstr("capture"));
}

TEST_F(Tuner, InAMigInstanceStillMarksABufferAsStreaming) {
  card.name += " MIG 1g.10gb";
  const auto work = [&] {
    const AccessPolicyWindow window = window_of(stream);
    EXPECT_NE(window.hit_prop, AccessProperty::persisting);
    fake_launch(&stream, window.base_ptr == table.base_ptr ? 0.8 + window.hit_ratio : 1);
  };
  const L2Tuning tuning = tune_l2(&stream, {output, table}, work, ample);
  EXPECT_EQ(tuning.policy.window.hit_ratio, 0);
  EXPECT_NEAR(tuning.gain, 1.25, 1e-4);
  EXPECT_THAT(tuning.summary, HasSubstr("MIG"));
}

TEST_F(Tuner, BeforeAmpereRunsNothing) {
  card.major = 7;
  EXPECT_THAT(tune().summary, HasSubstr("Ampere"));
  EXPECT_EQ(tune().outcome, L2Outcome::unsupported);
  EXPECT_EQ(stream.clock_ms, 0);
}

TEST_F(Tuner, UnderMpsFitsTheWindowToTheServersSetAside) {
  card.mps = true;
  const L2Tuning tuning = tune();
  EXPECT_EQ(tuning.policy.set_aside_bytes, std::nullopt);
  EXPECT_NEAR(run_ms(tuning.policy), run_ms({pinning({table.base_ptr, 3 * step})}), 1e-4);
  EXPECT_THAT(tuning.summary, HasSubstr("MPS"));
}

}  // namespace
}  // namespace gpuwhy::testing
