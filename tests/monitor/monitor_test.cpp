#include <sys/wait.h>

#include <cmath>
#include <gpuwhy/gpuwhy.hpp>

#include "monitor/fake_driver.hpp"
#include "support/text.hpp"

namespace gpuwhy::testing {
namespace {

using namespace std::chrono_literals;

constexpr MetricsOptions quickly{.metrics_interval_ms = 10};
constexpr MetricsOptions daily{.metrics_interval_ms = MetricsOptions::max_interval_ms};

std::string own_process(const std::string& bytes) {
  return "processes=" + std::to_string(::getpid()) + ":" + bytes;
}

std::string notes_of(const Monitor& monitor) {
  std::string all;
  for (const std::string& note : monitor.notes()) all += note + "\n";
  return all;
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

TEST(Monitor, ReportsOnlyTheGpusThatThisProcessUses) {
  const std::string gpus =
      "gpus=3;memory_total=1000;memory_used=900;memory_reserved=0;"
      "gpu0.utilization=100;gpu1.utilization=20;gpu2.utilization=40;gpu1." +
      own_process("100") + ";gpu2.";
  const FakeDriver driver{gpus + own_process("250")};
  const Monitor monitor{quickly};
  ASSERT_TRUE(eventually([&] { return driver.calls("GetMigMode 1") > 1; }));
  ASSERT_TRUE(eventually([&] { return driver.calls("GetMigMode 2") > 1; }));
  driver.set(gpus + own_process("50"));
  driver.await_sample();
  EXPECT_NEAR(monitor.stats().gpu_utilization, 0.3, 1e-9);
  EXPECT_EQ(monitor.stats().memory_usage, 0.25);
  EXPECT_EQ(notes_of(monitor), "");
}

TEST(Monitor, SaysWhenItGivesAWholeGpusFigures) {
  const FakeDriver driver{"gpus=2;gpu1.utilization=80;gpu1.memory_used=21474836480"};
  ::setenv("CUDA_VISIBLE_DEVICES", "GPU-00000000-0000-0000-0000-000000000001", 1);
  const Monitor monitor;
  ASSERT_TRUE(eventually([&] { return monitor.stats().memory_usage == 0.25; }));
  EXPECT_NEAR(monitor.stats().gpu_utilization, 0.8, 1e-9);
  EXPECT_PRED2(contains, notes_of(monitor), "whole visible GPUs");
}

TEST(Monitor, DoesNotGuessWhichOfDifferentCardsAnOrdinalNames) {
  const FakeDriver driver{"gpus=2;gpu0.name=Slow;gpu1.name=Fast"};
  ::setenv("CUDA_VISIBLE_DEVICES", "0", 1);
  const Monitor monitor;
  EXPECT_TRUE(eventually([&] { return contains(notes_of(monitor), "Name them by UUID"); }));
  EXPECT_TRUE(std::isnan(monitor.stats().gpu_utilization));
}

TEST(Monitor, LeavesImpossibleValuesAndUnknownMemoryOut) {
  const std::string process = own_process("18446744073709551615") + ";memory_used=21474836480";
  const FakeDriver driver{process};
  const Monitor monitor{quickly};
  driver.await_sample();
  driver.set(process + ";utilization=2619");
  driver.await_sample();
  EXPECT_NEAR(monitor.stats().gpu_utilization, 0.5, 1e-9);
  EXPECT_EQ(monitor.stats().memory_usage, 0.25);
  EXPECT_PRED2(contains, notes_of(monitor), "no memory use by process");
}

TEST(Monitor, SeesWorkThatIsShorterThanItsInterval) {
  const FakeDriver driver{"utilization=0"};
  const Monitor monitor{daily};
  ASSERT_TRUE(eventually([&] { return driver.calls("GetPowerUsage") == 1; }));
  driver.set("utilization=90");
  EXPECT_TRUE(eventually([&] { return monitor.stats().gpu_utilization > 0.89; }));
}

TEST(Monitor, GivesThroughputWhenTheDriverFailsOrHangs) {
  for (const auto& [scenario, reason] : {std::pair{"nvmlInit_v2=18", "version mismatch"},
                                         std::pair{"nvmlInit_v2=hang", "has not answered"}}) {
    const FakeDriver driver{scenario};
    Monitor monitor;
    monitor.count();
    const PerformanceStats stats = monitor.stats();
    EXPECT_TRUE(std::isnan(stats.gpu_utilization) && std::isnan(stats.memory_usage));
    EXPECT_GT(stats.throughput, 0);
    EXPECT_PRED2(contains, notes_of(monitor), reason);
    driver.set("");
  }
}

TEST(Monitor, CountsFromManyThreadsWithoutLoss) {
  const auto before = std::chrono::steady_clock::now();
  Monitor monitor{{.allow_metrics = false}};
  const auto after = std::chrono::steady_clock::now();
  EXPECT_TRUE(std::isnan(monitor.stats().throughput));
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread{[&] {
      for (int i = 0; i < 1'000'000; ++i) monitor.count(3);
    }};
  }
  for (std::thread& thread : threads) thread.join();
  const double shortest = seconds_since(after);
  const double throughput = monitor.stats().throughput;
  EXPECT_GE(throughput * seconds_since(before), 12e6);
  EXPECT_LE(throughput * shortest, 12e6);
}

TEST(Monitor, StartsNothingThatIsSwitchedOff) {
  const FakeDriver driver;
  const std::ptrdiff_t threads = count_threads();
  {
    const Monitor nothing{{.allow_metrics = false}};
    EXPECT_EQ(count_threads(), threads);
    EXPECT_EQ(nothing.host_usage(), HostUsage{});
    const Monitor host_only{{.allow_gpu_metrics = false}};
    EXPECT_EQ(count_threads(), threads + 1);
    EXPECT_GT(host_only.host_usage().peak_rss_bytes, 0U);
    EXPECT_PRED2(contains, notes_of(host_only), "switched off");
  }
  EXPECT_EQ(driver.calls("\n"), 0);

  const Monitor gpus_only{{.allow_cpu_metrics = false}};
  EXPECT_EQ(gpus_only.host_usage(), HostUsage{});
  EXPECT_TRUE(eventually([&] { return gpus_only.stats().gpu_utilization > 0; }));
}

TEST(Monitor, SamplesNoMoreOftenThanItsInterval) {
  const FakeDriver driver;
  const auto start = std::chrono::steady_clock::now();
  {
    const Monitor monitor{{.metrics_interval_ms = 50}};
    ASSERT_TRUE(eventually([&] { return driver.calls("GetUtilizationRates") >= 20; }));
  }
  const int samples = driver.calls("GetUtilizationRates");
  EXPECT_LE(samples, seconds_since(start) / 0.05 + 1);

  const Monitor monitor{daily};
  ASSERT_TRUE(eventually([&] { return driver.calls("GetUtilizationRates") > samples; }));
  std::this_thread::sleep_for(150ms);
  EXPECT_EQ(driver.calls("GetUtilizationRates"), samples + 1);
}

TEST(Monitor, RefusesAnIntervalOutOfRangeBeforeLoadingAnything) {
  const FakeDriver driver;
  for (const std::uint64_t interval : {0UL, 9UL, 86'400'001UL, UINT64_MAX}) {
    EXPECT_THROW(Monitor({.metrics_interval_ms = interval}), InputError);
  }
  EXPECT_EQ(driver.calls("\n"), 0);
}

TEST(Monitor, IsHarmlessInAForkedChild) {
  const FakeDriver driver;
  std::optional<Monitor> monitor{std::in_place, quickly};
  driver.await_sample();
  const pid_t child = ::fork();
  if (child == 0) {
    const bool unknown = std::isnan(monitor->stats().gpu_utilization);
    monitor.reset();
    ::_exit(unknown ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_NEAR(monitor->stats().gpu_utilization, 0.5, 1e-9);
}

TEST(ListGpus, GivesEachGpuThatCanBeIdentified) {
  const FakeDriver driver{"gpus=3;name=Card;gpu0.uuid=GPU-a;gpu1.all=15;gpu2.uuid=GPU-c"};
  const std::vector<GpuInfo> expected{{"Card", "GPU-a", "0000:3b:00.0"},
                                      {"Card", "GPU-c", "0000:3d:00.0"}};
  EXPECT_EQ(list_gpus(), expected);
}

TEST(ListGpus, ThrowsForADriverThatFails) {
  const FakeDriver driver{"nvmlInit_v2=18"};
  EXPECT_THROW(list_gpus(), DriverError);
}

}  // namespace
}  // namespace gpuwhy::testing
