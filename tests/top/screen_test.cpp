#include <gmock/gmock.h>

#include "frames.hpp"
#include "support/text.hpp"
#include "top/keys.hpp"

namespace gpuwhy::testing {
namespace {

using namespace std::chrono_literals;
using namespace top;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Screen, FitsEverySizeWithAnyNumberOfGpus) {
  for (const int gpus : {0, 1, 2, 6, 8, 16}) {
    const Frame frame = frame_of(gpus, 2);
    for (const int width : {0, 1, 9, 40, 80, 184}) {
      for (const int height : {0, 1, 2, 3, 4, 5, 8, 13, 24, 39, 90}) {
        for (const Page page : {Page::overview, Page::plots, Page::processes}) {
          View view{.page = page, .first_gpu = 99, .first_process = 99};
          const Lines lines = draw_screen(frame, view, {width, height});
          ASSERT_EQ(count_of(lines), height);
          for (const Line& line : lines) {
            ASSERT_LE(static_cast<int>(display_width(line.text())), width);
            ASSERT_EQ(count_of(in_ascii(line.text())), line.width());
          }
        }
      }
    }
  }
}

TEST(Screen, ShowsSixteenGpusAndAProcessAt80By24) {
  View view;
  const std::string screen = screen_of(frame_of(16, 1), view);
  for (int gpu = 0; gpu < 16; ++gpu) {
    EXPECT_THAT(screen, ::testing::ContainsRegex("\n" + std::to_string(gpu) + " +100% +90% "));
  }
  EXPECT_THAT(screen, HasSubstr(" 1000 "));
  EXPECT_THAT(screen, Not(HasSubstr("\x1b")));
}

TEST(Screen, ScrollsToEveryGpuAndProcessOnASmallTerminal) {
  const Frame frame = frame_of(16, 20);
  View view;
  for (int i = 0; i < 30; ++i) press(key::right, view, frame);
  press(key::end, view, frame);
  const std::string screen = screen_of(frame, view, {60, 14});
  EXPECT_THAT(screen, HasSubstr("–16 of 16"));
  EXPECT_THAT(screen, ::testing::ContainsRegex("16019 [^\n]*<\n"));
  press(key::left, view, frame);
  EXPECT_THAT(screen_of(frame, view, {60, 14}), HasSubstr("–15 of 16"));
}

TEST(History, LeavesGapsWhereNoSampleCameAndIsBounded) {
  GpuHistory history{1s};
  GpuSample gpu = busy_gpu();
  const auto add = [&](std::chrono::milliseconds time, double utilization) {
    gpu.time = SampleClock::time_point{time};
    gpu.utilization = utilization;
    history.add(gpu);
  };
  const auto at = [&](int age, auto now) {
    return history.at(age, SampleClock::time_point{now})[0];
  };
  add(0ms, 0.125);
  add(250ms, 0.25);
  add(3050ms, 0.5);
  EXPECT_EQ(at(0, 4100ms), 0.5F);
  EXPECT_EQ(at(1, 4100ms), std::nullopt);
  EXPECT_EQ(at(3, 4100ms), 0.25F);
  EXPECT_EQ(at(0, 6100ms), std::nullopt);
  EXPECT_EQ(at(2, 6100ms), 0.5F);
  for (int second = 4; second < 1000; ++second) add(second * 1s, 1);
  EXPECT_EQ(at(511, 999s), 1.0F);
  EXPECT_EQ(at(512, 999s), std::nullopt);
}

TEST(History, TellsHowLongAGpuHasBeenHeldButIdle) {
  Frame frame = frame_of(1, 1);
  GpuSample& gpu = frame.machine.devices.gpus[0];
  gpu.utilization = 0;
  gpu.activity = {};
  for (int second = 1; second <= 301; ++second) {
    gpu.time = SampleClock::time_point{second * 1s};
    frame.histories.at(0).add(gpu);
  }
  View view;
  EXPECT_THAT(screen_of(frame, view), HasSubstr("held, idle for 5 min"));
  gpu.utilization = 0.01;
  frame.histories.at(0).add(gpu);
  EXPECT_EQ(frame.histories.at(0).held_for(), 0s);
}

TEST(Processes, SortAndFilterWithTheUnknownLast) {
  Frame frame = frame_of(2, 0);
  frame.machine.devices.gpus[0].processes = {
      process_of(30, "Serve", std::nullopt, {.user = "bo", .pod_namespace = "ml", .pod = "web-0"}),
      process_of(4, "train", 5, {.user = "al", .slurm_job = "77"})};
  frame.machine.devices.gpus[1].processes = {process_of(200, "eval", 9, {.user = "cy"})};
  const auto pids = [&](const ProcessQuery& query) {
    std::vector<std::int64_t> found;
    for (const ProcessRow& row : list_processes(frame, query)) found.push_back(row.process.pid);
    return found;
  };
  EXPECT_THAT(pids({}), ElementsAre(200, 4, 30));
  EXPECT_THAT(pids({.reversed = true}), ElementsAre(4, 200, 30));
  EXPECT_THAT(pids({.sort = SortKey::pid}), ElementsAre(4, 30, 200));
  EXPECT_THAT(pids({.sort = SortKey::command}), ElementsAre(200, 30, 4));
  EXPECT_THAT(pids({.sort = SortKey::job}), ElementsAre(30, 4, 200));
  EXPECT_THAT(pids({.filter = "SERVE  ml/web"}), ElementsAre(30));
  EXPECT_THAT(pids({.filter = "gpu:1"}), ElementsAre(200));
  EXPECT_THAT(pids({.filter = "gpu:1 train"}), ElementsAre());
  EXPECT_THAT(as_text(draw_once(frame, {}, 80), {}), ::testing::ContainsRegex("al +slurm 77"));
}

TEST(Processes, TheSelectionFollowsItsProcessAndNotItsPid) {
  Frame frame = frame_of(1, 2);
  View view;
  press(key::down, view, frame);
  GpuProcess& first = frame.machine.devices.gpus[0].processes->front();
  first.memory_bytes = 1;
  EXPECT_THAT(screen_of(frame, view), ::testing::ContainsRegex("1001 [^<]*\n0 +1000 [^\n]*<\n"));
  ++first.start_ticks;
  press('k', view, frame);
  EXPECT_EQ(view.mode, Mode::browsing);
  EXPECT_THAT(screen_of(frame, view), HasSubstr("Select a process first"));
}

}  // namespace
}  // namespace gpuwhy::testing
