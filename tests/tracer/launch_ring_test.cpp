#include "tracer/failures/launch_ring.hpp"

#include <gmock/gmock.h>

namespace gpuwhy::testing {
namespace {

class LastLaunchRing : public ::testing::Test {
 protected:
  static constexpr LaunchRing::Stream one{1, 10};
  static constexpr LaunchRing::Stream two{1, 20};

  void launch(std::uintptr_t kernel, LaunchRing::Stream stream) {
    ring->add_launch({kernel}, stream);
  }
  void order(DependencyKind kind, LaunchRing::Stream stream, std::uintptr_t event = 0) {
    ring->add_dependency(kind, stream, event, ring->position());
  }
  std::vector<std::uintptr_t> unfinished() const {
    std::vector<std::uintptr_t> kernels;
    for (const LaunchRing::Launch& each : ring->unfinished().launches)
      kernels.push_back(each.subject);
    return kernels;
  }

  std::unique_ptr<LaunchRing> ring = std::make_unique<LaunchRing>();
};

TEST_F(LastLaunchRing, FollowsEventsBetweenStreams) {
  launch(1, one);
  order(DependencyKind::event_record, one, 7);
  launch(2, one);
  order(DependencyKind::stream_wait, two, 7);
  launch(3, two);
  order(DependencyKind::stream_sync, two);
  EXPECT_THAT(unfinished(), ::testing::ElementsAre(2));
}

TEST_F(LastLaunchRing, ASynchronizeSaysNothingOfOtherContextsOrOfLaunchesMeanwhile) {
  launch(1, one);
  launch(2, {2, 30});
  const LaunchRing::Position began = ring->position();
  launch(3, two);
  ring->add_dependency(DependencyKind::device_sync, one, 0, began);
  EXPECT_THAT(unfinished(), ::testing::ElementsAre(2, 3));
}

TEST_F(LastLaunchRing, KnowsWhenAnUnfinishedLaunchHasLeftIt) {
  launch(1, two);
  for (std::size_t i = 0; i < LaunchRing::size; ++i) launch(2, one);
  order(DependencyKind::stream_sync, one);
  EXPECT_TRUE(ring->unfinished().is_cut);
  order(DependencyKind::device_sync, one);
  EXPECT_FALSE(ring->unfinished().is_cut);
}

}  // namespace
}  // namespace gpuwhy::testing
