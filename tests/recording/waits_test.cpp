#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;

std::string json_wait(std::string_view name, double start, int correlation, int stream,
                      std::string_view more = "") {
  return json_event("cuda_sync", name, start, 1,
                    fmt::format(R"("correlation":{},"stream":{}{})", correlation, stream, more),
                    R"("pid":0,"tid":-1)");
}

TEST(PyTorchWaits, HaveTheTimesOfTheirCallsAndOneRecordForEachEvent) {
  const char* event = R"(,"wait_on_stream":7,"wait_on_cuda_event_record_corr_id":2)";
  const EventTables read = read_bytes(json_trace({
      json_call("cudaLaunchKernel", 0, 1, 1),
      json_kernel("a", 5, 10, 1),
      json_call("cudaEventRecord", 2, 1, 2),
      json_call("cudaStreamWaitEvent", 4, 2, 3),
      json_wait("Stream Wait Event", 5, 3, 20, event),
      json_call("cudaEventSynchronize", 7, 9, 4),
      json_wait("Event Sync", 8, 4, -1, event),
      json_call("cudaEventQuery", 17, 2, 5),
      json_wait("Event Sync", 18, 5, -1, event),
      json_call("INVALID", 20, 2, 6),
      json_wait("Stream Sync", 21, 6, 20),
      json_call("cudaDeviceSynchronize", 23, 2, 7),
      json_wait("Context Sync", 24, 7, -1),
      json_call("cudaDeviceSynchronize", 26, 2, 8),
  }));
  using enum DependencyKind;
  EXPECT_THAT(read.rows<Dependency>(), ElementsAre(Dependency{2000, 2, 2, 7, 0, event_record},
                                                   Dependency{4000, 2, 3, 20, 0, stream_wait},
                                                   Dependency{7000, 2, 4, 0, 0, event_sync},
                                                   Dependency{20'000, 0, 6, 20, 0, stream_sync},
                                                   Dependency{23'000, 0, 7, 0, 0, device_sync},
                                                   Dependency{26'000, 0, 8, 0, 0, device_sync}));
  EXPECT_THAT(kinds_of(read.rows<HostCall>()),
              ElementsAre(CallKind::launch, CallKind::sync, CallKind::sync, CallKind::sync,
                          CallKind::sync));
}

TEST(PyTorchWaits, WithoutARecordFollowAllEarlierWorkIfTheTimesAllowIt) {
  const auto kinds_if_next_starts_at = [](double start) {
    return kinds_of(
        read_bytes(json_trace({json_call("cudaLaunchKernel", 0, 1, 1), json_kernel("a", 5, 10, 1),
                               json_wait("Stream Wait Event", 2, 2, 20, R"(,"wait_on_stream":7)"),
                               json_event("kernel", "b", start, 1, R"("correlation":3)",
                                          R"("pid":0,"tid":20)")}))
            .rows<Dependency>());
  };
  using enum DependencyKind;
  EXPECT_THAT(kinds_if_next_starts_at(16), ElementsAre(event_record, stream_wait));
  EXPECT_THAT(kinds_if_next_starts_at(9), ElementsAre(stream_wait));
}

}  // namespace
}  // namespace gpuwhy
