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
  const HostCall sent[]{{0, 500 * microsecond, 0, 1, 1, 0, CallKind::launch},
                        {microsecond, 499 * microsecond, 0, 0, 1, 0, CallKind::queue_full},
                        {second, second + microsecond, 0, 0, 1, 0, CallKind::tracer},
                        {2 * second, 3 * second, 0, 0, 1, 0, CallKind::queue_full}};
  trace.receive(wire::rows_of<HostCall>, {reinterpret_cast<const char*>(sent), sizeof sent});
  writer.finish({});

  std::vector<Nanos> starts;
  const std::unique_ptr<EventSource> source = open_events(folder / "run");
  for (Cursor calls{source->rows<HostCall>()}; const HostCall* call = calls.next();) {
    starts.push_back(call->start);
  }
  EXPECT_THAT(starts, ::testing::ElementsAre(0, second, 2 * second));
}

TEST(ProcessTrace, RecordsThatSettingsWereLost) {
  const TemporaryFolder folder;
  RecordingWriter writer{FileDescriptor{::open((folder / "run").c_str(), O_WRONLY | O_CREAT, 0600)},
                         RunInfo{}};
  ProcessTrace{writer, 0, 1, {}}.receive(wire::Type::lost_settings, {});
  writer.finish({});

  const Catalog catalog = open_events(folder / "run")->catalog();
  EXPECT_TRUE(catalog.lost_settings);
  EXPECT_EQ(catalog.notes.at(0).id, "lost-settings");
}

}  // namespace
}  // namespace gpuwhy::testing
