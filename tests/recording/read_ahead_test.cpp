#include "recording/read_ahead.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

namespace gpuwhy {
namespace {

using Ahead = recording::ReadAhead<std::uint64_t>;

/// The chunk at each offset holds that offset, but 5 and 6 are unsound.
Ahead chunks_until(std::uint64_t end) {
  std::vector<recording::ChunkLocation> chunks(end);
  for (std::uint64_t offset = 0; offset < end; ++offset) chunks[offset].offset = offset;
  return {chunks, [] {
            return [](std::uint64_t offset, std::vector<std::uint64_t>& rows) {
              if (offset == 5) throw std::runtime_error{"unreadable"};
              rows = {offset};
              return offset != 6;
            };
          }};
}

TEST(ReadAhead, GivesEachSoundChunkOnceAndInOrder) {
  Ahead ahead = chunks_until(2000);
  std::vector<std::uint64_t> rows;
  for (std::uint64_t offset = 0; offset < 2000; ++offset) {
    ASSERT_FALSE(ahead.take(offset + 1, rows));
    const bool is_sound = offset != 5 && offset != 6;
    ASSERT_EQ(ahead.take(offset, rows), is_sound);
    ASSERT_TRUE(!is_sound || rows == std::vector{offset});
    ASSERT_FALSE(ahead.take(offset, rows));
  }
}

TEST(ReadAhead, MayBeLeftAfterAnyChunk) {
  for (std::uint64_t wanted = 0; wanted < 200; ++wanted) {
    Ahead ahead = chunks_until(5);
    std::vector<std::uint64_t> rows;
    for (std::uint64_t offset = 0; offset < wanted % 6; ++offset) {
      ASSERT_TRUE(ahead.take(offset, rows));
    }
  }
}

}  // namespace
}  // namespace gpuwhy
