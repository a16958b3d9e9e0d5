#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "run/process_state.hpp"
#include "run/suspension_finder.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy::testing {
namespace {

/// `run` looks at 1 s, and next at 5 s.
SuspensionFinder finder_with_gap(Nanos held_up = 0) {
  SuspensionFinder finder;
  finder.add_look({second});
  finder.add_look({5 * second, false, held_up});
  return finder;
}

TEST(SuspensionFinder, TakesAGapWithoutAnySignalForAFreeze) {
  SuspensionFinder finder = finder_with_gap();
  finder.add_sign_of_life(4990 * millisecond);
  EXPECT_TRUE(finder.take(5 * second, 0, 0).empty());
  const std::vector<Interval> found = finder.take(6 * second, 0, 0);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].start, second + SuspensionFinder::look_period);
  EXPECT_EQ(found[0].end, 4990 * millisecond);
}

TEST(SuspensionFinder, PassesOverAGapInWhichTheJobRan) {
  SuspensionFinder finder = finder_with_gap();
  for (Nanos time = 0; time < 5 * second; time += 300 * millisecond) finder.add_sign_of_life(time);
  EXPECT_TRUE(finder.take(max_time, 0, 0).empty());
}

TEST(SuspensionFinder, PassesOverAGapThatABusyMachineExplains) {
  EXPECT_TRUE(finder_with_gap(3 * second).take(max_time, 0, 0).empty());
  EXPECT_EQ(finder_with_gap(3 * second).take(max_time, 5 * second, 5 * second).size(), 1U);
}

TEST(SuspensionFinder, JoinsWhatItSawToTheGapInWhichItWasStoppedToo) {
  SuspensionFinder finder;
  finder.add_look({second, true});
  finder.add_look({5 * second, true});
  finder.add_look({5 * second + SuspensionFinder::look_period, true});
  const std::vector<Interval> found = finder.take(max_time, 5 * second, 0);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].length(), 4 * second + SuspensionFinder::look_period);
}

TEST(ProcessState, SeesAFrozenCgroupOfEitherVersion) {
  const TemporaryFolder folder;
  const std::filesystem::path root = folder / "root";
  const auto write = [&](const char* file, const char* text) {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream{root / file} << text;
  };
  write("proc/7/task/7/stat", "7 (a) T (b) S 1 7 7");
  write("proc/self/cgroup", "0::/\n");
  write("proc/7/cgroup", "6:freezer:/job\n0::/job\n");
  write("sys/fs/cgroup/job/cgroup.events", "populated 1\nfrozen 0\n");
  write("sys/fs/cgroup/freezer/job/freezer.state", "THAWED\n");
  EXPECT_FALSE(is_suspended(7, root));
  EXPECT_FALSE(is_suspended(8, root));

  write("sys/fs/cgroup/freezer/job/freezer.state", "FROZEN\n");
  EXPECT_TRUE(is_suspended(7, root));
  write("sys/fs/cgroup/freezer/job/freezer.state", "THAWED\n");
  write("sys/fs/cgroup/job/cgroup.events", "populated 1\nfrozen 1\n");
  EXPECT_TRUE(is_suspended(7, root));
}

}  // namespace
}  // namespace gpuwhy::testing
