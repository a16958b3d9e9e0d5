#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Kernels that run from 10 to 20 µs and from 80 to 90, and these events.
EventTables read_between_kernels(std::vector<std::string> events) {
  events.insert(events.end(),
                {json_call("cudaLaunchKernel", 0, 1, 1), json_kernel("a", 10, 10, 1),
                 json_call("cudaLaunchKernel", 8, 1, 9), json_kernel("b", 80, 10, 9)});
  return read_bytes(json_trace(events));
}

TEST(LostLaunches, LeaveAHoleBetweenTheKernelsAroundThem) {
  EXPECT_THAT(read_between_kernels(
                  {json_call("cudaLaunchKernel", 2, 1, 2), json_call("cudaGraphLaunch", 4, 1, 3)})
                  .rows<Hole>(),
              ElementsAre(Hole{20 * microsecond, 80 * microsecond, 2}));
}

TEST(LostLaunches, HaveEndedByTheNextSync) {
  const EventTables read = read_bytes(json_trace(
      {json_call("cudaLaunchKernel", 0, 1, 1), json_kernel("a", 10, 10, 1),
       json_call("cudaGraphLaunch", 2, 1, 2), json_call("cudaStreamSynchronize", 4, 26, 3),
       json_call("cudaLaunchKernel", 70, 1, 4), json_kernel("b", 80, 10, 4)}));
  EXPECT_THAT(read.rows<Hole>(), ElementsAre(Hole{20 * microsecond, 30 * microsecond, 1}));
}

TEST(LostLaunches, ThatAreFewAreOnlyCounted) {
  EXPECT_THAT(
      read_between_kernels({json_call("cudaLaunchKernel", 2, 1, 2), json_kernel("c", 30, -1, 2)})
          .rows<Hole>(),
      ElementsAre(Hole{20 * microsecond, 20 * microsecond, 1}));
}

TEST(LostLaunches, ThatAreFewButWereLongWaitedForLeaveAHole) {
  const EventTables read = read_bytes(
      json_trace({json_call("cudaLaunchKernel", 0, 1, 1), json_kernel("a", 10, 10, 1),
                  json_call("cudaLaunchKernel", 2, 1, 2), json_call("cudaLaunchKernel", 4, 1, 3),
                  json_kernel("b", 9000, 10, 3)}));
  EXPECT_THAT(read.rows<Hole>(), ElementsAre(Hole{20 * microsecond, 9000 * microsecond, 1}));
}

TEST(LostLaunches, AtTheTracesEndCountIfTheyWereWaitedFor) {
  EXPECT_THAT(read_between_kernels({json_call("cudaLaunchKernel", 95, 1, 10),
                                    json_call("cudaDeviceSynchronize", 97, 903, 11)})
                  .rows<Hole>(),
              ElementsAre(Hole{95 * microsecond, 1000 * microsecond, 1}));
}

TEST(LostLaunches, AreNotThoseThatRunNothingWithinTheTrace) {
  const std::vector<std::string> harmless[] = {
      {json_call("cudaStreamBeginCapture", 2, 1, 2), json_call("cudaLaunchKernel", 4, 1, 3),
       json_call("cudaStreamEndCapture", 6, 1, 4)},
      {json_call("cudaMemsetAsync", 2, 1, 2)},
      {json_call("cuLaunchKernel", 0.25, 0.5, 2)},
      {json_call("cudaLaunchKernelExC", 7.5, 2, 8)},
      {json_call("cudaLaunchKernel", 95, 1, 10)}};
  for (const auto& events : harmless)
    EXPECT_THAT(read_between_kernels(events).rows<Hole>(), IsEmpty()) << events[0];
}

TEST(LostLaunches, OfAllCopiesGetANote) {
  EXPECT_THAT(note_ids(read_between_kernels({json_call("cudaMemcpyAsync", 2, 1, 2)}).catalog),
              ElementsAre("no-copies"));
}

}  // namespace
}  // namespace gpuwhy
