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

TEST(ProcessTrace, NamesInputsAndCollectivesByRangeNames) {
  using namespace std::string_view_literals;
  const TemporaryFolder folder;
  RecordingWriter writer{FileDescriptor{::open((folder / "run").c_str(), O_WRONLY | O_CREAT, 0600)},
                         RunInfo{}};
  ProcessTrace trace{writer, 0, 1, {}};
  trace.receive(wire::Type::names, "first_kernel\0second_kernel\0"sv);
  trace.receive(wire::Type::range_names, "ncclAllReduce\0f32[2,3] f32[3,4]\0"sv);
  const CollectiveCall call{.name = 1};
  const Range range{.inputs = 2};
  trace.receive(wire::rows_of<CollectiveCall>, {reinterpret_cast<const char*>(&call), sizeof call});
  trace.receive(wire::rows_of<Range>, {reinterpret_cast<const char*>(&range), sizeof range});
  writer.finish({});

  const std::unique_ptr<EventSource> source = open_events(folder / "run");
  const std::vector<std::string>& names = source->catalog().names;
  EXPECT_EQ(names.at(Cursor{source->rows<CollectiveCall>()}.next()->name), "ncclAllReduce");
  EXPECT_EQ(names.at(Cursor{source->rows<Range>()}.next()->inputs), "f32[2,3] f32[3,4]");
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
