#include "run/counter_recorder.hpp"

#include <sys/wait.h>

#include <csignal>

#include "monitor/fake_driver.hpp"
#include "recording/open.hpp"

namespace gpuwhy::testing {
namespace {

/// A recorder beside a job that does nothing until the recording is finished.
class RecordedJob {
 public:
  RecordedJob() {
    if (pid_ == 0) ::_exit(::pause());
  }

  ~RecordedJob() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  std::string on_gpu(int gpu) const {
    return "gpu" + std::to_string(gpu) + ".processes=" + std::to_string(pid_) + ":4096";
  }

  void start(const MetricsOptions& options = {.metrics_interval_ms = 10}) {
    recorder_.emplace(options, writer_, std::chrono::steady_clock::now(), pid_,
                      [] { return std::vector<pid_t>{}; });
  }

  void finish() {
    totals = recorder_->finish();
    writer_.finish({});
    const std::unique_ptr<EventSource> source = open_events(folder_ / "run");
    catalog = source->catalog();
    for (Cursor rows{source->rows<GpuReading>()}; const auto* row = rows.next();)
      gpu.push_back(*row);
    for (Cursor rows{source->rows<HostReading>()}; const auto* row = rows.next();)
      host.push_back(*row);
    for (const Note& note : catalog.notes) notes += (notes.empty() ? "" : " ") + note.id;
  }

  CounterRecorder::Totals totals;
  Catalog catalog;
  std::vector<GpuReading> gpu;
  std::vector<HostReading> host;
  std::string notes;

 private:
  pid_t pid_ = ::fork();
  TemporaryFolder folder_;
  RecordingWriter writer_{
      FileDescriptor{::open((folder_ / "run").c_str(), O_WRONLY | O_CREAT, 0600)}, RunInfo{}};
  std::optional<CounterRecorder> recorder_;
};

TEST(CounterRecorder, MeasuresMemoryAgainstTheJobsMigInstance) {
  const FakeDriver driver{"mig=1:0:0:9000,2:0:0:5000"};
  RecordedJob job;
  job.start();
  driver.await_sample();
  driver.set("mig=1:0:0:9000,2:0:4096:5000;" + job.on_gpu(0) + ":2");
  job.finish();
  EXPECT_EQ(job.catalog.gpus.at(0).memory_total_bytes, 5000U);
}

TEST(CounterRecorder, MeasuresMemoryAgainstTheHostsWhereTheGpuHasNone) {
  const FakeDriver driver{"nvmlDeviceGetMemoryInfo_v2=3;nvmlDeviceGetMemoryInfo=3"};
  RecordedJob job;
  job.start();
  job.finish();
  EXPECT_EQ(job.catalog.gpus.at(0).memory_total_bytes,
            std::uint64_t(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)));
}

TEST(CounterRecorder, RecordsTheJobsShareAndEachGpmWindowOnce) {
  const FakeDriver driver;
  RecordedJob job;
  driver.set(job.on_gpu(0));
  job.start();
  ASSERT_TRUE(eventually([&] { return driver.calls("GpmMetricsGet") >= 2; }));
  job.finish();

  EXPECT_EQ(job.notes, "");
  ASSERT_EQ(job.catalog.gpus.size(), 1U);
  EXPECT_EQ(job.catalog.gpus[0].bus_id, "0000:3b:00.0");
  EXPECT_EQ(job.catalog.gpus[0].memory_total_bytes, 80ULL << 30);
  int windows = 0;
  for (const GpuReading& reading : job.gpu) {
    EXPECT_EQ(reading.utilization, 0.5);
    EXPECT_EQ(reading.job_memory_bytes, 4096U);
    EXPECT_EQ(reading.job_processes, 1U);
    EXPECT_EQ(reading.activity.sm_active.has_value(), reading.activity_window > 100'000'000);
    windows += reading.activity_window > 0 ? 1 : 0;
  }
  EXPECT_EQ(windows, driver.calls("GpmMetricsGet"));
  EXPECT_GE(job.gpu.back().energy_j, 300 * 0.2) << "the last reading closes the energy count";
  EXPECT_GT(job.host.back().rss_bytes, 0U);
  EXPECT_EQ(job.totals.cpu_s, job.host.back().cpu_s);
}

TEST(CounterRecorder, MarksTheGpusThatTheJobCanSee) {
  const FakeDriver driver{"gpus=2;gpu1.uuid=GPU-b;memory_used=0"};
  ::setenv("CUDA_VISIBLE_DEVICES", "GPU-b", 1);
  RecordedJob job;
  job.start();
  job.finish();
  ASSERT_EQ(job.catalog.gpus.size(), 2U);
  for (const GpuDescription& gpu : job.catalog.gpus) EXPECT_EQ(gpu.visible_to_job, gpu.index == 1);
}

TEST(CounterRecorder, TurnsEachFaultIntoANoteAndKeepsTheHostsFigures) {
  for (const auto& [scenario, notes] : std::vector<std::pair<std::string, std::string>>{
           {"nvmlInit_v2=18", "driver-failed"},
           {"nvmlInit_v2=hang", "driver-failed"},
           {"gpus=0", "no-gpu"},
           {"gpm=0", "no-gpm"},
           {"mig=1:0:0:100", "mig"},
           {"gpus=2;gpu1.all=15", "gpu-lost"},
           {"gpus=2;gpu1.nvmlDeviceGetPowerUsage=hang", "gpu-unresponsive"},
           {"nvmlDeviceGetUUID=3", "gpu-unidentified"},
           {"utilization=2619", "rejected-readings"},
           {"name=GH200", "energy-scope"},
           {"processes=5000001:1", "processes-unmatched"}}) {
    const FakeDriver driver{"memory_used=0;" + scenario};
    RecordedJob job;
    job.start();
    job.finish();
    EXPECT_EQ(job.notes, notes) << scenario;
    EXPECT_GT(job.totals.peak_rss_bytes, 0U) << scenario;
  }
}

TEST(CounterRecorder, ReadsNothingThatIsSwitchedOff) {
  const FakeDriver driver;
  RecordedJob job;
  job.start({.allow_metrics = false});
  job.finish();
  EXPECT_EQ(job.notes, "gpu-metrics-off");
  EXPECT_EQ(driver.calls("\n"), 0);
  EXPECT_TRUE(job.gpu.empty() && job.host.empty());
  EXPECT_EQ(job.totals.cpu_s, std::nullopt);
}

}  // namespace
}  // namespace gpuwhy::testing
