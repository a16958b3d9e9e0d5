#include "run/core_waits.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "support/temporary_folder.hpp"

namespace gpuwhy::testing {
namespace {

TEST(CoreWaits, AreThoseOfTheMeanProcessSinceItWasFirstRead) {
  const TemporaryFolder root;
  const auto set = [&](const std::string& pid, const std::string& text) {
    std::filesystem::create_directories(root / ("proc/" + pid));
    std::ofstream{root / ("proc/" + pid + "/schedstat")} << text;
  };
  const std::vector<pid_t> processes{1, 2, 3};
  CoreWaits waits{root / ""};
  EXPECT_EQ(waits.read(processes), std::nullopt);
  set("1", "7 900000000 1\n");
  set("2", "7 0 1\n");
  EXPECT_EQ(waits.read(processes), std::nullopt);
  set("1", "8 1000000000 2\n");
  set("2", "8 20000000 2\n");
  EXPECT_EQ(waits.read(processes), 60U);
  // One has ended, and another has taken its id.
  set("1", "1 5 1\n");
  set("2", "9 50000000 3\n");
  set("3", "nonsense");
  EXPECT_EQ(waits.read(processes), 90U);
  EXPECT_EQ(waits.read({}), 90U);
}

}  // namespace
}  // namespace gpuwhy::testing
