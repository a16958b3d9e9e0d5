#include "tracer/shared/shared_memory.hpp"

#include <gmock/gmock.h>

#include <memory>
#include <thread>

namespace gpuwhy::wire {
namespace {

using ::testing::ElementsAre;

LaunchBuffer::Call kernel(std::uintptr_t name) {
  return {.kind = LaunchBuffer::Kind::kernel, .subject = name};
}

struct OpenBuffer : LaunchBuffer {
  OpenBuffer() : LaunchBuffer{} { open(); }

  std::vector<std::uintptr_t> taken() {
    std::vector<std::uintptr_t> found;
    open_calls = take(scratch, [&](auto calls) {
      for (const Call& call : calls) found.push_back(call.subject);
    });
    return found;
  }

  std::array<Call, size> scratch;
  int open_calls = 0;
};

TEST(LaunchBuffer, RefusesLaunchesWhileItIsClosedOrFull) {
  OpenBuffer buffer;
  for (std::size_t i = 0; i < LaunchBuffer::size; ++i) buffer.reserve()->fill(kernel(7));
  EXPECT_EQ(buffer.reserve(), nullptr);
  EXPECT_EQ(buffer.taken().size(), LaunchBuffer::size);
  buffer.close();
  EXPECT_EQ(buffer.reserve(), nullptr);
  buffer.open();
  EXPECT_NE(buffer.reserve(), nullptr);
}

TEST(LaunchBuffer, GivesTheLaunchesBehindOneThatWaitsAndEachOnce) {
  OpenBuffer buffer;
  buffer.reserve()->fill(kernel(7));
  LaunchBuffer::Slot* waiting = buffer.reserve();
  EXPECT_TRUE(buffer.is_in_call());
  buffer.reserve()->fill({});
  buffer.reserve()->fill(kernel(9));
  EXPECT_THAT(buffer.taken(), ElementsAre(7, 9));
  EXPECT_EQ(buffer.open_calls, 1);
  waiting->fill(kernel(8));
  EXPECT_THAT(buffer.taken(), ElementsAre(8));
  EXPECT_EQ(buffer.open_calls, 0);
  EXPECT_TRUE(buffer.is_empty());
}

TEST(LaunchBuffer, AWaitHoldsNoSlotAndEndsEvenIfTheBufferIsFullAndClosed) {
  OpenBuffer buffer;
  ASSERT_TRUE(buffer.begin_wait(1));
  EXPECT_EQ(buffer.taken().size(), 1);
  EXPECT_TRUE(buffer.is_empty());
  EXPECT_TRUE(buffer.is_in_call());
  for (std::size_t i = 0; i < LaunchBuffer::size; ++i) buffer.reserve()->fill(kernel(7));
  buffer.close();
  EXPECT_FALSE(buffer.begin_wait(2));
  EXPECT_EQ(buffer.open_waits(), 1);
  buffer.end_wait({.kind = LaunchBuffer::Kind::wait_end, .subject = 5}, [&] { buffer.taken(); });
  EXPECT_THAT(buffer.taken(), ElementsAre(5));
  EXPECT_FALSE(buffer.is_in_call());
}

TEST(LaunchBuffer, RefusesAWaitWhileAnEarlierLaunchHasNotReturned) {
  OpenBuffer buffer;
  LaunchBuffer::Slot* launching = buffer.reserve();
  buffer.reserve()->fill(kernel(7));
  EXPECT_FALSE(buffer.begin_wait(1));
  EXPECT_EQ(buffer.open_waits(), 0);
  launching->fill(kernel(8));
  EXPECT_TRUE(buffer.begin_wait(1));
}

TEST(LaunchBuffer, KeepsTheOrderOfEachThread) {
  constexpr std::uintptr_t count = 20'000;
  OpenBuffer buffer;
  std::array<std::uintptr_t, 3> next{1, 1, 1};
  std::vector<std::jthread> threads;
  threads.reserve(next.size());
  for (std::uintptr_t thread = 0; thread < next.size(); ++thread) {
    threads.emplace_back([&buffer, thread] {
      for (std::uintptr_t i = 1; i <= count;) {
        LaunchBuffer::Slot* slot = buffer.reserve();
        slot != nullptr ? slot->fill(kernel(4 * i++ + thread)) : std::this_thread::yield();
      }
    });
  }
  for (std::uintptr_t seen = 0; seen < count * next.size(); std::this_thread::yield()) {
    for (const std::uintptr_t what : buffer.taken()) {
      EXPECT_EQ(what / 4, next[what % 4]++);
      ++seen;
    }
  }
}

TEST(RowRing, KeepsWholeRowsAcrossItsEndAndRefusesWhatNobodyWouldRead) {
  const auto ring = std::make_unique<RowRing>();
  EXPECT_FALSE(ring->offer(MemoryEvent{}));
  EXPECT_FALSE(ring->has_overflowed());
  ring->start_reading();
  constexpr std::size_t message_size = sizeof(Header) + sizeof(MemoryEvent);
  for (int round = 0; round < 3; ++round) {
    Nanos count = 0;
    while (ring->offer(MemoryEvent{count})) ++count;
    ASSERT_EQ(count, RowRing::size / message_size);
    EXPECT_TRUE(ring->has_overflowed());
    const std::string bytes = ring->take();
    ASSERT_EQ(bytes.size(), count * message_size);
    for (Nanos i = 0; i < count; ++i) {
      MemoryEvent row;
      std::memcpy(&row, &bytes[i * message_size + sizeof(Header)], sizeof row);
      ASSERT_EQ(row, MemoryEvent{i});
    }
  }
}

}  // namespace
}  // namespace gpuwhy::wire
