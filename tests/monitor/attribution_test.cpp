#include "monitor/fake_driver.hpp"
#include "monitor/gpu/visible_devices.hpp"
#include "monitor/host/process_resolver.hpp"
#include "monitor/host/workload.hpp"
#include "monitor/job_share.hpp"
#include "support/text.hpp"

namespace gpuwhy::testing {
namespace {

/// Not 1, which this process may be in a container.
constexpr int outsider = 5000000;

class FakeProcesses : public FakeRoot {
 public:
  explicit FakeProcesses(bool host_namespace) {
    std::filesystem::create_directories(*this / "proc/self/ns");
    std::filesystem::create_symlink(host_namespace ? "pid:[4026531836]" : "pid:[4026532999]",
                                    *this / "proc/self/ns/pid");
    add(::getpid(), "self", outsider, 100);
  }

  void add(int pid, const std::string& name, int parent, int start, bool uses_cuda = false) const {
    const std::string folder = "proc/" + std::to_string(pid);
    write(folder + "/stat", std::to_string(pid) + " (" + name + ") R " + std::to_string(parent) +
                                " 0 0 0 -1 0 0 0 0 0 1 2 3 4 20 0 1 0 " + std::to_string(start) +
                                " 4096 77\n");
    write(folder + "/maps", uses_cuda ? "/usr/lib/libcuda.so.1\n" : "/usr/lib/libc.so.6\n");
  }
};

GpuProcess resolved(ProcessResolver& resolver, std::int64_t pid) {
  std::vector<GpuProcess> processes{{.pid = pid}};
  resolver.resolve(processes);
  return processes.at(0);
}

TEST(JobShare, DoesNotCountTheMpsServerAsAnotherUser) {
  const GpuSample sample{
      .processes = {{{.owner = ProcessOwner::own_tree},
                     {.owner = ProcessOwner::other, .name = "nvidia-cuda-mps"}}}};
  EXPECT_EQ(JobAttribution{true}.share_in(sample).other_processes, 0U);
}

TEST(ProcessStat, IsSplitAfterTheLastParenthesis) {
  const FakeProcesses root{true};
  root.add(5007014, ":-) 1 2 3 4 5 6", 42, 900);
  const ProcessStat stat = read_process_stat(5007014, root.path()).value();
  EXPECT_EQ(stat.name, ":-) 1 2 3 4 5 6");
  EXPECT_EQ(stat.parent, 42);
  EXPECT_EQ(stat.cpu_ticks, 10U);
  EXPECT_EQ(stat.start_ticks, 900U);
  EXPECT_EQ(stat.rss_pages, 77U);
  for (const char* damaged : {"", "1 (a", "1 )a( R 1", "1 (a) R 1 2"}) {
    EXPECT_FALSE(parse_process_stat(damaged));
  }
}

TEST(ProcessResolver, TellsDescendantsFromOthersAndCleansTheirNames) {
  const FakeProcesses root{true};
  root.add(5000001, "launcher", ::getpid(), 200);
  root.add(5000002, "rank", 5000001, 300);
  root.add(5000003, "a\n\x1b[2J\xe8\xa1", outsider, 400);
  ProcessResolver resolver{root.path()};
  EXPECT_EQ(resolved(resolver, 5000002).owner, ProcessOwner::own_tree);
  const GpuProcess other = resolved(resolver, 5000003);
  EXPECT_EQ(other.owner, ProcessOwner::other);
  EXPECT_EQ(other.name, printable("a\n\x1b[2J\xe8\xa1"));
}

TEST(ProcessResolver, KeepsAnOrphanButNotTheNextHolderOfItsPid) {
  const FakeProcesses root{true};
  root.add(5000001, "worker", ::getpid(), 200);
  ProcessResolver resolver{root.path()};
  EXPECT_EQ(resolved(resolver, 5000001).owner, ProcessOwner::own_tree);
  root.add(5000001, "worker", outsider, 200);
  EXPECT_EQ(resolved(resolver, 5000001).owner, ProcessOwner::own_tree);
  root.add(5000001, "stranger", outsider, 900);
  EXPECT_EQ(resolved(resolver, 5000001).owner, ProcessOwner::other);
}

TEST(ProcessResolver, DoesNotNameANamesakeInAContainer) {
  const FakeProcesses root{false};
  root.add(5028290, "bash", ::getpid(), 200);
  root.add(5028291, "python", ::getpid(), 200, true);
  ProcessResolver resolver{root.path()};
  EXPECT_EQ(resolved(resolver, 5028290).owner, ProcessOwner::unresolved);
  EXPECT_EQ(resolved(resolver, 5028290).name, "");
  EXPECT_EQ(resolved(resolver, 5028291).name, "python");
}

const std::string container_id(64, 'c');
const std::string pod_uid = "019c1fe8-0d92-4c1a-9f5e-0123456789ab";

TEST(Workload, ReadsEverySpellingOfASlurmJob) {
  const auto job = [](const std::string& text) { return workload_of_cgroups(text).slurm_job; };
  EXPECT_EQ(job("9:pids:/\n4:devices:/slurm_node1/uid_1/job_7/step_0\n"), "7");
  EXPECT_EQ(job("0::/system.slice/node1_slurmstepd.scope/job_7/step_batch/user/task_0"), "7");
  EXPECT_EQ(job("0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0"), "s5K1KKYAYG5D00");
  EXPECT_EQ(job("0::/system.slice/slurmstepd.scope/system"), "");
  EXPECT_EQ(job("0::/user.slice/job_7"), "");
}

TEST(Workload, ReadsEverySpellingOfAPodAndAContainer) {
  const std::string slice = "pod019c1fe8_0d92_4c1a_9f5e_0123456789ab.slice";
  const Workload in_pod{.container_id = container_id, .pod_uid = pod_uid};
  const std::vector<std::string> paths{
      "/kubepods.slice/kubepods-" + slice + "/cri-containerd-" + container_id + ".scope",
      "/system.slice/kubepods-burstable-" + slice + ":cri-containerd:" + container_id,
      "/kubepods/besteffort/pod" + pod_uid + "/" + container_id,
      "/../../pod" + pod_uid + "/crio-" + container_id,
  };
  for (const std::string& path : paths) {
    EXPECT_TRUE(workload_of_cgroups("0::" + path + "\n") == in_pod) << path;
  }
  EXPECT_TRUE(workload_of_cgroups("0::/system.slice/docker-" + container_id + ".scope") ==
              Workload{.container_id = container_id});
  EXPECT_TRUE(workload_of_cgroups("junk\n:\n0::/podman.service/pod12") == Workload{});
}

TEST(WorkloadResolver, NamesTheUserTheJobAndThePodButNotThoseOfANamesake) {
  const FakeRoot root;
  root.write("proc/7/status", "Name:\tx\nUid:\t0\t5\t5\t5\n");
  root.write("proc/7/cgroup", "0::/kubepods/pod" + pod_uid + "/" + container_id + "\n");
  root.write("var/log/containers/llm-0_team-a_vllm-server-" + container_id + ".log", "");
  root.write("proc/8/status", "Uid:\t3999999123\t0\t0\t0\n");
  root.write("proc/8/cgroup", "0::/slurmstepd.scope/s5K1KKYAYG5D00/step_0\n");
  root.write("proc/8/environ", std::string{"A=1"} + '\0' + "SLURM_JOB_ID=81" + '\0');
  std::vector<GpuProcess> processes{{.pid = 7, .owner = ProcessOwner::other},
                                    {.pid = 8, .owner = ProcessOwner::other},
                                    {.pid = 7}};
  WorkloadResolver{root.path()}.resolve(processes);
  EXPECT_TRUE(processes[0].workload ==
              (Workload{"root", "", container_id, pod_uid, "team-a", "llm-0", "vllm-server"}));
  EXPECT_TRUE(processes[1].workload == (Workload{"3999999123", "81"}));
  EXPECT_TRUE(processes[2].workload == Workload{});
}

TEST(JobAttribution, AddsUpOnlyTheJobsMemory) {
  JobAttribution attribution{true};
  const JobShare share =
      attribution.share_in({.processes = {{{.memory_bytes = 10, .owner = ProcessOwner::own_tree},
                                           {.memory_bytes = 20, .owner = ProcessOwner::own_tree},
                                           {.memory_bytes = 400, .owner = ProcessOwner::other}}}});
  EXPECT_EQ(share.memory_bytes, 30U);
  EXPECT_EQ(share.processes, 2U);
  EXPECT_EQ(share.other_processes, 1U);
  EXPECT_FALSE(attribution.failed());
}

TEST(JobAttribution, OnTheHostIsNotPutOffByADeadPid) {
  JobAttribution attribution{true};
  const JobShare share =
      attribution.share_in({.processes = {{{.memory_bytes = 10, .owner = ProcessOwner::own_tree},
                                           {.memory_bytes = 400}}}});
  EXPECT_EQ(share.memory_bytes, 10U);
  EXPECT_FALSE(share.other_processes);
  EXPECT_EQ(attribution.share_in({.processes = std::vector<GpuProcess>(1)}).processes, 0U);
}

TEST(JobAttribution, ClaimsNothingWhereProcessesAreUnresolvedOrHidden) {
  const GpuSample unresolved{.processes = std::vector<GpuProcess>(1)};
  const GpuSample hidden{.memory = {.used_bytes = 1 << 30}, .processes = std::vector<GpuProcess>{}};
  for (const GpuSample* sample : {&unresolved, &hidden}) {
    JobAttribution attribution{false};
    const JobShare share = attribution.share_in(*sample);
    EXPECT_FALSE(share.memory_bytes || share.processes || share.other_processes);
    EXPECT_TRUE(attribution.failed());
  }
}

/// One character for each of three GPUs: visible, not visible or unknown.
std::string visibility(const DeviceSelection& selection, bool with_mig = false) {
  std::vector<GpuSample> gpus{{.identity = {.uuid = "GPU-af7b61d8-1", .bus_id = "0000:c1:00.0"}},
                              {.identity = {.uuid = "GPU-af00aaaa-2", .bus_id = "0000:0a:00.0"}},
                              {.identity = {.uuid = "GPU-12345678-3", .bus_id = "0001:00:00.0"}}};
  gpus[2].mig_enabled = with_mig;
  if (with_mig) gpus[2].mig_instances.push_back({.uuid = "MIG-99"});
  std::string answer;
  for (const std::optional<bool> visible : visible_gpus(gpus, selection)) {
    answer += !visible ? '?' : *visible ? 'y' : 'n';
  }
  return answer;
}

TEST(VisibleDevices, AcceptsEveryFormOfName) {
  EXPECT_EQ(visibility({}), "yyy");
  EXPECT_EQ(visibility({""}), "nnn");
  EXPECT_EQ(visibility({"-1"}), "nnn");
  EXPECT_EQ(visibility({"GPU-af7b61d8"}), "ynn");
  EXPECT_EQ(visibility({"GPU-12345678-3, GPU-AF00"}), "nyy");
  EXPECT_EQ(visibility({"GPU-12,GPU-af,GPU-af00"}), "nny") << "an ambiguous name ends the list";
  EXPECT_EQ(visibility({"MIG-99"}, true), "nny");
  EXPECT_EQ(visibility({"MIG-GPU-12345678-3/1/0"}, true), "nny");
}

TEST(VisibleDevices, DoesNotTakeAnOrdinalForAnIndex) {
  EXPECT_EQ(visibility({"0"}), std::string(3, '?'));
  EXPECT_EQ(visibility({"2,0,1"}), "yyy");
  EXPECT_EQ(visibility({"0", true}), "nyn");
  EXPECT_EQ(visibility({"2,7,0", true}), "nny");
  EXPECT_EQ(visibility({"0", true}, true), std::string(3, '?'));
}

}  // namespace
}  // namespace gpuwhy::testing
