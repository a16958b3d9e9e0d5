#include "run/memory/host_kill_watch.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <fstream>

#include "recording/open.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy::testing {
namespace {

constexpr std::uint64_t gibibyte = 1 << 30;

/// A machine of 64 GiB.
class HostKills : public ::testing::Test {
 protected:
  HostKills() {
    put("proc/meminfo", "MemTotal: 67108864 kB\n");
    put("proc/vmstat", "oom_kill 4\n");
  }

  void put(const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path{folder / name}.parent_path());
    std::ofstream{folder / name} << text;
  }

  void enter_cgroup_of_16_gib() {
    put("proc/self/cgroup", "0::/job/step\n");
    put("proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    put("sys/fs/cgroup/job/memory.max", std::to_string(16 * gibibyte));
    put("sys/fs/cgroup/job/memory.events", "oom 0\noom_kill 0\n");
  }

  std::vector<HostKill> rows() {
    writer.finish({});
    std::vector<HostKill> all;
    const std::unique_ptr<EventSource> source = open_events(folder / "run");
    for (Cursor kills{source->rows<HostKill>()}; const HostKill* row = kills.next();)
      all.push_back(*row);
    return all;
  }

  TemporaryFolder folder;
  RecordingWriter writer{FileDescriptor{::creat((folder / "run").c_str(), 0600)}, RunInfo{}};
};

TEST_F(HostKills, NamesTheVictimAndTheProcessThatGrew) {
  enter_cgroup_of_16_gib();
  HostKillWatch watch{writer, folder.path()};
  watch.add(0, {{1, "main", 9 * gibibyte}, {2, "worker", gibibyte}, {3, "sh", 1000}});
  watch.add(30 * second, {{1, "main", 9 * gibibyte}, {2, "worker", 7 * gibibyte}, {3, "sh", 1000}});
  put("sys/fs/cgroup/job/memory.events", "oom 1\noom_kill 1\n");
  watch.add(31 * second, {{1, "main", gibibyte}, {2, "worker", 7 * gibibyte}});
  watch.add(32 * second, {{2, "worker", 7 * gibibyte}});
  const std::vector<HostKill> kills = rows();
  ASSERT_EQ(kills.size(), 1U);
  EXPECT_EQ(std::tuple(kills[0].pid, kills[0].bytes, kills[0].limit_bytes),
            std::tuple(1U, 9 * gibibyte, 16 * gibibyte));
  EXPECT_EQ(std::tuple(kills[0].grown_pid, kills[0].grown_bytes), std::tuple(2U, 6 * gibibyte));
}

TEST_F(HostKills, UsesTheMachinesCountWithoutACgroup) {
  HostKillWatch watch{writer, folder.path()};
  watch.add(0, {{1, "main", 60 * gibibyte}});
  put("proc/vmstat", "oom_kill 5\n");
  watch.add(second, {});
  const std::vector<HostKill> kills = rows();
  ASSERT_EQ(kills.size(), 1U);
  EXPECT_EQ(std::tuple(kills[0].limit_bytes, kills[0].is_cgroup_limit),
            std::tuple(64 * gibibyte, false));
}

TEST_F(HostKills, AStrangersDeathIsNotTheJobs) {
  HostKillWatch watch{writer, folder.path()};
  watch.add(0, {{1, "small", gibibyte}});
  put("proc/vmstat", "oom_kill 5\n");
  watch.add(second, {});
  watch.add(2 * second, {{2, "large", 30 * gibibyte}});
  put("proc/vmstat", "oom_kill 6\n");
  watch.add(3 * second, {{2, "large", 30 * gibibyte}});
  watch.add(20 * second, {{2, "large", 30 * gibibyte}});
  watch.add(21 * second, {});
  EXPECT_THAT(rows(), ::testing::IsEmpty());
}

TEST_F(HostKills, RecordsThatTheLimitIsNear) {
  enter_cgroup_of_16_gib();
  HostKillWatch watch{writer, folder.path()};
  put("sys/fs/cgroup/job/memory.current", std::to_string(10 * gibibyte));
  watch.add(0, {{1, "main", 10 * gibibyte}});
  put("sys/fs/cgroup/job/memory.current", std::to_string(16 * gibibyte - 1));
  watch.add(2 * second, {{1, "main", 15 * gibibyte}});
  const std::vector<HostKill> kills = rows();
  ASSERT_EQ(kills.size(), 1U);
  EXPECT_EQ(std::tuple(kills[0].pid, kills[0].grown_pid), std::tuple(0U, 1U));
}

}  // namespace
}  // namespace gpuwhy::testing
