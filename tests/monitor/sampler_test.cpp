#include <mutex>

#include "monitor/fake_driver.hpp"
#include "monitor/gpu/energy_meter.hpp"
#include "monitor/gpu/gpu_sampler.hpp"
#include "support/text.hpp"

namespace gpuwhy::testing {
namespace {

using namespace std::chrono_literals;

GpuSample fresh_sample(GpuSampler& sampler, std::size_t index = 0) {
  sampler.refresh();
  return sampler.snapshot().gpus.at(index);
}

TEST(GpuSampler, KeepsOtherGpusWhenOneIsLostAndTakesItBack) {
  const FakeDriver driver{"gpus=3"};
  GpuSampler sampler{{.activity = true}};
  sampler.wait_for_first_samples();

  driver.set("gpus=3;gpu1.all=15");
  const GpuSample lost = fresh_sample(sampler, 1);
  EXPECT_EQ(lost.status, GpuStatus::lost);
  EXPECT_EQ(lost.utilization, std::nullopt);
  EXPECT_TRUE(lost.identity.uuid.ends_with("01"));
  const int uses_of_handle = driver.calls("GetUtilizationRates 1");
  EXPECT_EQ(fresh_sample(sampler, 2).utilization, 0.5);
  EXPECT_EQ(driver.calls("GetUtilizationRates 1"), uses_of_handle);

  driver.set("gpus=3");
  EXPECT_EQ(fresh_sample(sampler, 1).utilization, 0.5);
}

TEST(GpuSampler, CallsAGpuThatNeedsAResetLost) {
  const FakeDriver driver{"nvmlDeviceGetUtilizationRates=16"};
  GpuSampler sampler{{}};
  EXPECT_EQ(fresh_sample(sampler).status, GpuStatus::lost);
}

TEST(GpuSampler, GivesNoShareToAnMpsClientWhoseWorkCountsAsTheServers) {
  const FakeDriver driver{
      "processes=7:1,9:1;mps_processes=8:1;busy_processes=7:50:9000000000000000"};
  GpuSampler sampler{{.process_utilization = true}};
  fresh_sample(sampler);
  const std::vector<GpuProcess> processes = fresh_sample(sampler).processes.value();
  EXPECT_EQ(processes.at(0).utilization, 0.5);
  EXPECT_EQ(processes.at(1).utilization, std::nullopt);
  EXPECT_EQ(processes.at(2).utilization, 0);
}

TEST(GpuSampler, DoesNotVouchForTheXidsOfInstancesThatItMayNotWatch) {
  const FakeDriver driver;
  GpuSampler sampler{{.xids = true}};
  EXPECT_TRUE(fresh_sample(sampler).xids);
  driver.set("mig=1:0:100:1000");
  EXPECT_FALSE(fresh_sample(sampler).xids);
}

TEST(GpuSampler, DoesNotTakeARenumberedGpuForTheLostOne) {
  const FakeDriver driver;
  GpuSampler sampler{{}};
  const std::string uuid = fresh_sample(sampler).identity.uuid;
  driver.set("all=999");
  EXPECT_EQ(fresh_sample(sampler).status, GpuStatus::lost);
  driver.set("uuid=GPU-another");
  const GpuSample sample = fresh_sample(sampler);
  EXPECT_EQ(sample.status, GpuStatus::lost);
  EXPECT_EQ(sample.identity.uuid, uuid);
}

TEST(GpuSampler, DropsAHungGpusValuesAndStartsNoMoreCalls) {
  const FakeDriver driver{"gpus=2"};
  GpuSampler sampler{{.interval = 10ms, .timeout = 200ms}};
  driver.await_sample();
  const auto gpu = [&](int index) { return sampler.snapshot().gpus.at(index); };
  ASSERT_TRUE(eventually([&] { return gpu(1).status == GpuStatus::ok; }));

  driver.set("gpus=2;gpu1.nvmlDeviceGetPowerUsage=hang");
  // A loaded machine can make a sample late, but not this late.
  ASSERT_TRUE(eventually([&] { return SampleClock::now() - 1s > gpu(1).time; }));
  EXPECT_EQ(gpu(1).status, GpuStatus::unresponsive);
  const int stuck_calls = driver.calls("GetPowerUsage 1");
  const std::ptrdiff_t threads = count_threads();
  sampler.refresh();
  driver.await_sample();
  const GpuSnapshot snapshot = sampler.snapshot();
  EXPECT_EQ(snapshot.gpus[1].utilization, std::nullopt);
  EXPECT_GE(snapshot.time - snapshot.gpus[1].time.value(), 200ms);
  EXPECT_GT(snapshot.gpus[0].time, snapshot.gpus[1].time);
  EXPECT_EQ(driver.calls("GetPowerUsage 1"), stuck_calls);
  EXPECT_LE(count_threads(), threads);

  driver.set("gpus=2");
  EXPECT_TRUE(eventually([&] { return gpu(1).status == GpuStatus::ok; }));
}

TEST(GpuSampler, IsDestroyedWhileTheDriverHangs) {
  const FakeDriver driver{"nvmlDeviceGetPowerUsage=hang"};
  {
    const GpuSampler sampler{{.timeout = 20ms}};
    ASSERT_TRUE(eventually([&] { return driver.calls("GetPowerUsage") == 1; }));
  }
  EXPECT_EQ(driver.calls("nvmlShutdown"), 0);
  driver.set("");
  EXPECT_TRUE(eventually([&] { return driver.calls("nvmlShutdown") == 1; }));
}

TEST(GpuSampler, GivesUpOnADriverThatNeverStarts) {
  const FakeDriver driver{"nvmlInit_v2=hang"};
  const GpuSampler sampler{{.start_timeout = 50ms}};
  sampler.wait_for_first_samples();
  EXPECT_EQ(sampler.snapshot().driver.status, DriverStatus::failed);
  EXPECT_PRED2(contains, sampler.snapshot().driver.problem, "has not answered");
}

TEST(GpuSampler, RetriesAFailingDriver) {
  const FakeDriver driver{"nvmlInit_v2=18"};
  const GpuSampler sampler{{.interval = 10ms, .retry_interval = 10ms}};
  sampler.wait_for_first_samples();
  EXPECT_EQ(sampler.snapshot().driver.status, DriverStatus::failed);
  driver.set("");
  driver.await_sample();
  EXPECT_EQ(sampler.snapshot().gpus.at(0).utilization, 0.5);
}

TEST(GpuSampler, StartsOnceAndHoldsNoMoreOverManySamples) {
  const FakeDriver driver{"processes=" + std::to_string(::getpid()) + ":1"};
  {
    GpuSampler sampler{{.activity = true, .energy = true, .process_utilization = true}};
    sampler.wait_for_first_samples();
    const std::ptrdiff_t descriptors = count_entries("/proc/self/fd");
    for (int i = 0; i < 300; ++i) sampler.refresh();
    EXPECT_EQ(count_entries("/proc/self/fd"), descriptors);
  }
  EXPECT_EQ(driver.calls("GetUtilizationRates"), 301);
  EXPECT_EQ(driver.calls("nvmlInit"), 1);
  EXPECT_EQ(driver.calls("GetHandleByIndex"), 1);
  EXPECT_LE(driver.calls("GpmSampleAlloc"), 2);
  EXPECT_TRUE(eventually([&] { return driver.calls("nvmlShutdown") == 1; }));
}

TEST(GpuSampler, ReadsCostlyValuesLessOften) {
  const FakeDriver driver;
  const GpuSampler sampler{{.interval = 10ms, .energy = true, .costly_interval = 1h}};
  driver.await_sample();
  driver.await_sample();
  EXPECT_EQ(driver.calls("TotalEnergy"), 1);
  EXPECT_TRUE(sampler.snapshot().gpus.at(0).energy.counter_j);
}

TEST(GpuSampler, KeepsGpmWindowsLongAndUnbrokenAtTheShortestInterval) {
  const FakeDriver driver;
  std::mutex mutex;
  std::vector<ActivityWindow> windows;
  const auto collect = [&](const GpuSample& sample) {
    const std::lock_guard lock{mutex};
    const ActivityWindow& window = sample.activity;
    if (window.length > 0ns && (windows.empty() || windows.back().end != window.end)) {
      windows.push_back(window);
    }
  };
  GpuSampler sampler{{.interval = 10ms, .activity = true}, {.on_sample = collect}};
  ASSERT_TRUE(eventually([&] {
    const std::lock_guard lock{mutex};
    return windows.size() >= 3;
  }));
  sampler.stop(2s);
  for (std::size_t i = 1; i < windows.size(); ++i) {
    EXPECT_GT(windows[i].length, 100ms);
    EXPECT_EQ(windows[i].end - windows[i].length, windows[i - 1].end);
    EXPECT_EQ(windows[i].means.sm_active, 0.4);
  }
}

TEST(GpuSampler, StartsGpmAfreshWhenMigChanges) {
  const FakeDriver driver{"mig=1:0:10:100"};
  GpuSampler sampler{{.activity = true}};
  const auto window_after_a_wait = [&] {
    std::this_thread::sleep_for(shortest_activity_window);
    return fresh_sample(sampler).mig_instances.at(0).activity.length;
  };
  sampler.wait_for_first_samples();
  EXPECT_GT(window_after_a_wait(), 100ms);
  driver.set("mig=1:0:10:50,2:0:10:50");
  EXPECT_EQ(window_after_a_wait(), 0ns);
  EXPECT_GT(window_after_a_wait(), 100ms);
}

TEST(GpuSampler, DoesNotSmearAProcessesEarlierWorkOverItsIdleTime) {
  const std::string listed = "processes=5000001:1;";
  const FakeDriver driver{listed};
  GpuSampler sampler{{.process_utilization = true}};
  sampler.wait_for_first_samples();
  const auto share = [&] { return fresh_sample(sampler).processes.value().at(0).utilization; };
  EXPECT_EQ(share(), std::nullopt) << "the GPU is busy, and the driver does not say with what";

  std::this_thread::sleep_for(1ms);
  const auto now_us = std::chrono::system_clock::now().time_since_epoch() / 1us;
  const std::string busy = listed + "busy_processes=5000001:90:" + std::to_string(now_us);
  driver.set(busy);
  EXPECT_EQ(share(), 0.9);
  driver.set(busy + ";utilization=0");
  EXPECT_EQ(share(), 0.0);
}

TEST(GpuSampler, TakesAFallInEnergyForAReset) {
  const FakeDriver driver{"energy_mj=22000000000"};
  GpuSampler sampler{{.energy = true}};
  sampler.wait_for_first_samples();
  std::this_thread::sleep_for(110ms);
  GpuEnergy energy;
  for (const char* counter : {"22000005000", "200000", "203000"}) {
    driver.set(std::string{"energy_mj="} + counter);
    energy = fresh_sample(sampler).energy;
  }
  EXPECT_EQ(energy.since_start_j, 8.0);
  EXPECT_EQ(energy.resets, 1U);
}

TEST(GpuSampler, GivesEachXidOnceAndSaysWhenItCannotHearThem) {
  const FakeDriver driver{"gpus=2;gpu1.nvmlDeviceRegisterEvents=3"};
  GpuSampler sampler{{.xids = true}};
  sampler.wait_for_first_samples();
  driver.set("gpus=2;xids=31,31,79");
  EXPECT_EQ(fresh_sample(sampler).xids, (std::vector<std::uint32_t>{31, 31, 79}));
  EXPECT_EQ(fresh_sample(sampler).xids, std::vector<std::uint32_t>{});
  EXPECT_EQ(fresh_sample(sampler, 1).xids, std::nullopt);
}

TEST(GpuSampler, ReadsDetailsOnlyWhenTheyAreDue) {
  const FakeDriver driver{"encoder=30;pcie_replays=4;nvmlDeviceGetRemappedRows=3"};
  GpuSampler sampler{{.details_interval = 1h}};
  fresh_sample(sampler);
  const GpuDetails details = fresh_sample(sampler).details;
  EXPECT_EQ(details.encoder_utilization, 0.3);
  EXPECT_EQ(details.pcie_replays, 4U);
  EXPECT_EQ(details.row_remap_failed, std::nullopt);
  EXPECT_EQ(driver.calls("GetEncoderUtilization"), 1);
}

TEST(GpuSampler, StartsTheDriverAnewOnlyWhenNoGpuWorks) {
  const FakeDriver driver{"gpus=2;gpu1.all=15"};
  GpuSampler sampler{{.interval = 10ms, .xids = true, .retry_interval = 10ms, .restart = true}};
  for (int turn = 0; turn < 3; ++turn) driver.await_sample();
  EXPECT_EQ(driver.calls("nvmlInit"), 1);

  driver.set("gpus=2;all=15;nvmlInit_v2=18");
  EXPECT_TRUE(eventually([&] { return sampler.snapshot().driver.status == DriverStatus::failed; }));
  driver.set("gpus=3");
  EXPECT_TRUE(eventually([&] {
    const GpuSnapshot snapshot = sampler.snapshot();
    return snapshot.gpus.size() == 3 && snapshot.gpus[2].status == GpuStatus::ok;
  }));
}

TEST(GpuSampler, TakesTurnsWithAnotherSamplerAtEachGpu) {
  const FakeDriver driver{"gpus=2;gpu1.nvmlDeviceGetPowerUsage=hang"};
  GpuSampler first{{.interval = 10ms, .timeout = 200ms}};
  GpuSampler second{{.interval = 10ms, .timeout = 200ms}};
  first.wait_for_first_samples();
  second.wait_for_first_samples();
  ASSERT_TRUE(eventually([&] { return driver.calls("GetPowerUsage 1") > 0; }));
  driver.await_sample();
  EXPECT_EQ(driver.calls("GetPowerUsage 1"), 1);
  driver.set("gpus=2");
  for (GpuSampler* sampler : {&first, &second}) {
    EXPECT_TRUE(eventually([&] { return fresh_sample(*sampler, 1).status == GpuStatus::ok; }));
  }
}

TEST(EnergyMeter, GivesNothingForATimeThatTheCounterCannotResolve) {
  const SampleClock::time_point start;
  EnergyMeter stepped;
  EXPECT_EQ(stepped.add(start, 1000).since_start_j, std::nullopt);
  EXPECT_EQ(stepped.add(start + 5ms, 31000).since_start_j, std::nullopt);
  EXPECT_EQ(stepped.add(start + 200ms, 61000).since_start_j, 60.0);

  EnergyMeter unmoved;
  unmoved.add(start, 1000);
  EXPECT_EQ(unmoved.add(start + 1s, 1000).since_start_j, std::nullopt);
}

}  // namespace
}  // namespace gpuwhy::testing
