#include "run/process_trace.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "recording/open.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy::testing {
namespace {

TEST(ProcessTrace, KeepsOnlyLongWaitsForAFullQueue) {
  const TemporaryFolder folder;
  RecordingWriter writer{FileDescriptor{::open((folder / "run").c_str(), O_WRONLY | O_CREAT, 0600)},
                         RunInfo{}};
  ProcessTrace trace{writer, 0, 1, {}};
  const wire::Call sent[]{{0, 500 * microsecond, 0, 1, 1, CallKind::launch},
                          {microsecond, 499 * microsecond, 0, 0, 1, CallKind::queue_full},
                          {second, second + microsecond, 0, 0, 1, CallKind::tracer},
                          {2 * second, 3 * second, 0, 0, 1, CallKind::queue_full}};
  trace.receive(wire::Type::calls, {reinterpret_cast<const char*>(sent), sizeof sent});
  writer.finish({});

  std::vector<Nanos> starts;
  const std::unique_ptr<EventSource> source = open_events(folder / "run");
  for (Cursor calls{source->calls()}; const HostCall* call = calls.next();) {
    starts.push_back(call->start);
  }
  EXPECT_THAT(starts, ::testing::ElementsAre(0, second, 2 * second));
}

}  // namespace
}  // namespace gpuwhy::testing
