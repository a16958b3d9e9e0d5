#include "tracer/hooks/untraced_streams.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(UntracedStreams, AWaitVouchesOnlyForWorkThatCameBeforeIt) {
  constexpr LaunchRing::Stream own{1, 10};
  constexpr LaunchRing::Stream other{1, 11};
  UntracedStreams streams;
  UntracedStreams::LastAdded last;
  streams.add(own, last);
  const std::uint64_t first_wait = streams.mark();
  streams.add(own, last);
  streams.remove(own, first_wait);
  EXPECT_FALSE(streams.is_empty());

  const std::uint64_t second_wait = streams.mark();
  streams.add(other, last);
  streams.remove(own, second_wait);
  streams.remove({1, 0}, second_wait);
  EXPECT_FALSE(streams.is_empty());
  streams.remove(other, streams.mark());
  EXPECT_TRUE(streams.is_empty());
}

}  // namespace
}  // namespace gpuwhy
