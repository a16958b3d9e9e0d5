#include <gtest/gtest.h>
#include <sys/wait.h>

#include <fstream>

#include "gpuwhy/error.hpp"
#include "gpuwhy/metrics_endpoint.hpp"
#include "serve/series/job_series.hpp"
#include "serve/series/series.hpp"
#include "serve/sources/slurm_folder.hpp"
#include "serve/sources/slurm_numbers.hpp"
#include "support/temporary_folder.hpp"
#include "support/text.hpp"

namespace gpuwhy::testing {
namespace {

std::string usage_page(const std::vector<GpuProcess>& processes) {
  MachineState machine{
      .devices = {.gpus = {{.identity = {.uuid = "GPU-1"}, .processes = processes}}},
      .allocations = {{"GPU-1", {.pod_namespace = "ml", .pod = "train", .container = "main"}}}};
  Page page;
  add_usage_series(page, machine, {});
  return page.text();
}

TEST(SlurmFolder, TurnsASluidIntoItsJobsId) {
  const TemporaryFolder folder;
  std::ofstream{folder / "81"} << "user=ada sluid=s5K1KKYAYG5D00 0\n";
  const std::vector<Allocation> allocations = read_slurm_folder(folder / ".");
  ASSERT_EQ(allocations.size(), 1);
  std::vector<GpuProcess> processes{{.workload = {.slurm_job = "s5K1KKYAYG5D00"}},
                                    {.workload = {.slurm_job = "s5K1KKYAYG5E00"}},
                                    {}};
  replace_sluids(processes, allocations);
  EXPECT_EQ(processes[0].workload.slurm_job, "81");
  EXPECT_EQ(processes[1].workload.slurm_job, "s5K1KKYAYG5E00");
  EXPECT_EQ(processes[2].workload.slurm_job, "");
}

TEST(SlurmNumbers, NameNothingUnderMigUntilTheEarlierGpusHaveAnswered) {
  SlurmNumbers numbers;
  numbers.update({.identity = {.index = 1, .uuid = "GPU-b"},
                  .mig_enabled = true,
                  .mig_instances = {{.uuid = "MIG-b0"}}});
  EXPECT_EQ(numbers.resolve({{"0"}}).at(0).device, "");
  numbers.update({.identity = {.index = 0, .uuid = "GPU-a"}});
  EXPECT_EQ(numbers.resolve({{"0"}}).at(0).device, "GPU-a");
  EXPECT_EQ(numbers.resolve({{"1"}}).at(0).device, "MIG-b0");
}

TEST(UsageSeries, GivesKubeletsNamesOnlyToAGpusSoleContainer) {
  const GpuProcess first{.memory_bytes = 5, .workload = {.container_id = "a", .pod_uid = "1"}};
  const GpuProcess second{.memory_bytes = 6, .workload = {.container_id = "b", .pod_uid = "2"}};
  const GpuProcess of_host{.memory_bytes = 7, .workload = {.user = "ada", .slurm_job = "9"}};
  const std::string alone = usage_page({first, first, of_host});
  EXPECT_TRUE(contains(alone, R"(pod_uid="1",namespace="ml",pod="train",container="main"} 10)"));
  EXPECT_TRUE(contains(alone, R"(user="ada",slurm_job="9"} 7)"));
  EXPECT_TRUE(contains(usage_page({first, second}), R"(container_id="a",pod_uid="1"} 5)"));
}

TEST(UsageSeries, SumsAllButTheLargestWorkloads) {
  std::vector<GpuProcess> processes;
  for (std::uint64_t job = 1; job <= 42; ++job) {
    processes.push_back({.memory_bytes = job, .workload = {.slurm_job = std::to_string(job)}});
  }
  const std::string page = usage_page(processes);
  EXPECT_TRUE(contains(page, R"(slurm_job="11"} 11)"));
  EXPECT_FALSE(contains(page, R"(slurm_job="10")"));
  EXPECT_TRUE(contains(page, R"(overflow="true"} 55)"));
}

TEST(JobSeries, ShowsAStoppedJobAtZeroAndAnUntracedOneNotAtAll) {
  const auto page_for = [](Nanos silence) {
    const GpuTrace trace{.steady = {.total = second, .compute = second}};
    Page page;
    add_job_series(page, {.report = Report{.stats = {.throughput = 20}, .gpus = {{.trace = trace}}},
                          .worked = false,
                          .silence = silence});
    return page.text();
  };
  EXPECT_TRUE(contains(page_for(30 * second), "\ngpuwhy_job_throughput 0\n"));
  EXPECT_TRUE(contains(page_for(30 * second), "{cause=\"unknown\"} 1\n"));
  EXPECT_FALSE(contains(page_for(0), "throughput") || contains(page_for(0), "ratio"));
}

TEST(MetricsEndpoint, CountsSurvivesAForkAndFreesItsPort) {
  EndpointOptions options{.metrics = {.allow_gpu_metrics = false}, .port = 0};
  auto endpoint = std::make_unique<MetricsEndpoint>(options);
  options.port = endpoint->port();
  endpoint->count(32);
  EXPECT_THROW(MetricsEndpoint{options}, InputError);

  const pid_t child = ::fork();
  if (child == 0) {
    endpoint.reset();
    ::raise(SIGSTOP);
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, WUNTRACED);
  ASSERT_TRUE(WIFSTOPPED(status));
  EXPECT_TRUE(contains(endpoint->page(), "\ngpuwhy_operations_total 32\n"));
  endpoint.reset();
  EXPECT_NO_THROW(MetricsEndpoint{options});
  ::kill(child, SIGKILL);
  ::waitpid(child, &status, 0);
}

}  // namespace
}  // namespace gpuwhy::testing
