#include <array>
#include <memory>
#include <thread>

#include "l2/on_fake_card.hpp"

namespace gpuwhy::testing {
namespace {

class Scope : public OnFakeCard {
 protected:
  const L2Policy policy{pinning(table), 7 * step};
  const L2Policy other_policy{pinning({output.base_ptr, mib}), step};
};

TEST_F(Scope, ReadsBackWhatTheDriverGranted) {
  const ScopedL2Policy scope{&stream, {pinning(table), 4 * step + 1}};
  EXPECT_EQ(scope.granted(), (L2Policy{pinning(table), 5 * step}));
  EXPECT_EQ(held(), scope.granted());
  EXPECT_EQ(scope.note(), "");
}

TEST_F(Scope, ResetsTheLinesOfWorkThatWasStillQueued) {
  {
    const ScopedL2Policy scope{&stream, policy};
    fake_launch(&stream, 1);
  }
  EXPECT_FALSE(stream.busy);
  EXPECT_FALSE(card.primary.lines_persist);
  EXPECT_EQ(held(), untouched);
}

TEST_F(Scope, RestoresTheOuterScopeAfterAnException) {
  const ScopedL2Policy outer{&stream, policy};
  const auto fail_inside = [&] {
    const ScopedL2Policy inner{&stream, other_policy};
    EXPECT_EQ(held(), other_policy);
    throw Error{"from the work"};
  };
  EXPECT_EQ(refusal<Error>(fail_inside), "from the work");
  EXPECT_EQ(held(), policy);
}

TEST_F(Scope, MayEndInAnyOrder) {
  const std::array policies{policy, other_policy, L2Policy{pinning({table.base_ptr, 64}), 0}};
  std::array order{0, 1, 2};
  do {
    std::map<int, std::unique_ptr<ScopedL2Policy>> open;
    for (const int age : {0, 1, 2}) {
      open[age] = std::make_unique<ScopedL2Policy>(&stream, policies[age]);
    }
    for (const int age : order) {
      open.erase(age);
      EXPECT_EQ(held(), open.empty() ? untouched : policies[open.rbegin()->first]);
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_F(Scope, SharesTheSetAsideButNotTheWindowWithAnotherStream) {
  CUstream_st second{&card.primary};
  ScopedL2Policy first_scope{&stream, policy};
  ScopedL2Policy second_scope{&second, other_policy};
  first_scope.restore();
  EXPECT_EQ(held(), (L2Policy{{}, step}));
  EXPECT_EQ(window_of(second), other_policy.window);
  second_scope.restore();
  EXPECT_EQ(held(), untouched);
}

TEST_F(Scope, KeepsThePerThreadStreamsOfTwoThreadsApart) {
  ScopedL2Policy scope{CU_STREAM_PER_THREAD, policy};
  std::thread{[&] {
    const ScopedL2Policy own{CU_STREAM_PER_THREAD, other_policy};
    scope.restore();
    EXPECT_EQ(current_l2_policy(CU_STREAM_PER_THREAD), other_policy);
  }}.join();
  EXPECT_EQ(held(), untouched);
}

TEST_F(Scope, WorksInTheStreamsContextAndLeavesTheThreads) {
  CUctx_st second;
  stream.context = &second;
  cuCtxSetCurrent(&card.primary);
  const ScopedL2Policy scope{&stream, policy};
  EXPECT_EQ(second.set_aside, 7 * step);
  EXPECT_EQ(current_l2_policy(nullptr), untouched);
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  cuThreadExchangeStreamCaptureMode(&mode);
  EXPECT_EQ(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

TEST_F(Scope, LeavesAloneWhatThePolicyOmits) {
  ScopedL2Policy{&stream, {}}.restore();
  EXPECT_EQ(card.calls, 0);
  const ScopedL2Policy window{&stream, {.window = policy.window}};
  EXPECT_EQ(held(), (L2Policy{policy.window, 3 * step}));
  const ScopedL2Policy set_aside{&stream, {.set_aside_bytes = 0}};
  EXPECT_EQ(held(), (L2Policy{policy.window, 0}));
}

TEST_F(Scope, DoesNotWaitForAStreamThatCaptures) {
  stream.capturing = true;
  ScopedL2Policy scope{&stream, {.window = policy.window}};
  EXPECT_NO_THROW(scope.restore());
  EXPECT_EQ(held(), untouched);
}

TEST_F(Scope, RefusesABadPolicyBeforeChangingAnything) {
  const auto open = [&](const L2Policy& bad) {
    return refusal([&] { ScopedL2Policy{&stream, bad}.restore(); });
  };
  EXPECT_THAT(open({pinning(output), step}), HasSubstr("window-too-large"));
  EXPECT_THAT(open({policy.window, 11 * step}), HasSubstr("set-aside-too-large"));
  EXPECT_EQ(held(), untouched);
}

TEST_F(Scope, UndoesItselfWhicheverCallFailsWhileItOpens) {
  for (long failing = 0;; ++failing) {
    card.failing_call = card.calls + failing;
    try {
      const ScopedL2Policy scope{&stream, policy};
      card.failing_call = -1;
      EXPECT_GT(failing, 5);
      return;
    } catch (const DriverError& error) {
      EXPECT_THAT(error.what(), HasSubstr("CUDA_ERROR_UNKNOWN"));
    }
    ASSERT_EQ(held(), untouched) << "call " << failing;
  }
}

TEST_F(Scope, RestoresWhatItCanWhenTheWorkHasFailed) {
  ScopedL2Policy scope{&stream, policy};
  card.failing_call = card.calls + 1;
  EXPECT_EQ(refusal<DriverError>([&] { scope.restore(); }),
            "cannot finish the stream's work: CUDA_ERROR_UNKNOWN");
  EXPECT_EQ(held(), untouched);
}

TEST_F(Scope, BeforeAmpereDoesNothingAndSaysWhy) {
  card.major = 7;
  const ScopedL2Policy scope{&stream, policy};
  EXPECT_EQ(scope.granted(), L2Policy{});
  EXPECT_THAT(scope.note(), HasSubstr("compute capability 8.0"));
}

TEST_F(Scope, InAMigInstanceGrantsNoSetAside) {
  card.name += " MIG 1g.10gb";
  ScopedL2Policy scope{&stream, policy};
  EXPECT_EQ(scope.granted(), (L2Policy{policy.window, 0}));
  EXPECT_THAT(scope.note(), HasSubstr("MIG"));
  EXPECT_NO_THROW(scope.restore());
}

TEST_F(Scope, UnderMpsKeepsTheServersSetAside) {
  card.mps = true;
  const ScopedL2Policy scope{&stream, policy};
  EXPECT_EQ(scope.granted(), (L2Policy{policy.window, 3 * step}));
  EXPECT_THAT(scope.note(), HasSubstr("CUDA_DEVICE_DEFAULT_PERSISTING_L2_CACHE_PERCENTAGE_LIMIT"));
  card.tells_of_mps = false;
  EXPECT_THAT(ScopedL2Policy(&stream, policy).note(), HasSubstr("set aside 9830400 of the"));
}

}  // namespace
}  // namespace gpuwhy::testing
