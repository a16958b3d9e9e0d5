#include <sqlite3.h>

#include "recording/tables.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"

namespace gpuwhy {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string database_bytes(const std::string& sql) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  EXPECT_EQ(sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(database);
  sqlite3_int64 size = 0;
  unsigned char* content = sqlite3_serialize(database, "main", &size, 0);
  std::string bytes(content, content + size);
  sqlite3_free(content);
  sqlite3_close(database);
  return bytes;
}

constexpr const char* whole_export = R"(
  CREATE TABLE StringIds (id, value);
  INSERT INTO StringIds VALUES (1, 'gemm<float>'), (2, 'cudaLaunchKernel_v7000'),
    (3, 'cudaEventRecord_v3020'), (4, 'step'), (5, 'Command Buffer Full');
  CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid,
    demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread,
    staticSharedMemory, dynamicSharedMemory, graphNodeId);
  INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
    (120, 130, 0, 7, 9, 50 << 24, 1, 4, 2, 1, 128, 1, 1, 32, 8, 4, NULL);
  CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, globalPid, bytes, copyKind,
    srcKind, dstKind, graphNodeId);
  INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (130, 140, 0, 50 << 24, 64, 2, 2, 0, 5);
  CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
  INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
    (110, 115, (50 << 24) + 51, 9, 2), (116, 117, (50 << 24) + 51, 10, 3);
  CREATE TABLE CUPTI_ACTIVITY_KIND_OVERHEAD (start, end, globalTid, nameId);
  INSERT INTO CUPTI_ACTIVITY_KIND_OVERHEAD VALUES (111, 114, (50 << 24) + 51, 5);
  CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid);
  INSERT INTO NVTX_EVENTS VALUES (100, NULL, 59, NULL, 4, (50 << 24) + 51),
    (101, NULL, 34, 'a mark', NULL, (50 << 24) + 51),
    (105, 118, 59, 'aten::mm, seq = 3, op_id = 7', NULL, (50 << 24) + 51);
  CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, globalPid, deviceId, bytes, memKind,
    memoryOperationType);
  INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES
    (102, 50 << 24, 0, 512, 2, 0), (103, 50 << 24, 0, 256, 1, 1);
  CREATE TABLE TARGET_INFO_GPU (id, name, uuid, busLocation, totalMemory, smCount, computeMajor,
    computeMinor);
  INSERT INTO TARGET_INFO_GPU VALUES (0, 'A100', 'aa', '', 1, 1, 8, 0),
    (1, 'H100', 'bb', '0000:3B:00.0', 1000, 132, 9, 0);
  CREATE TABLE TARGET_INFO_CUDA_DEVICE (pid, cudaId, gpuId);
  INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (50, 0, 1), (60, 0, 0);
  CREATE TABLE PROCESSES (globalPid, name);
  INSERT INTO PROCESSES VALUES (1 << 24, 'init'), (50 << 24, 'python');
  CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
  INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', 'node'),
    ('DeviceEnvironment', 'LOCAL_RANK=1;RANK=5;A=B');
  CREATE TABLE META_DATA_CAPTURE (name, value);
  INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ARGUMENT_0', 'train.py'),
    ('PROCESS_0:COMMAND', 'python');
)";

TEST(NsightExport, GivesItsOperationsCallsRangesAndMemory) {
  const EventTables read = read_bytes(database_bytes(whole_export));
  EXPECT_THAT(read.rows<GpuOp>(),
              ElementsAre(GpuOp{20, 30, 0, 1, 9, 7, {{4, 2, 1}, {128, 1, 1}, 32, 12}},
                          GpuOp{30,
                                40,
                                64,
                                0,
                                0,
                                0,
                                {},
                                0,
                                0,
                                OpKind::copy,
                                CopyDirection::device_to_host,
                                true,
                                true}));
  EXPECT_THAT(names_of(read.rows<GpuOp>(), read.catalog), ElementsAre("gemm<float>", ""));
  EXPECT_THAT(kinds_of(read.rows<HostCall>()), ElementsAre(CallKind::launch, CallKind::queue_full));
  EXPECT_EQ(read.rows<HostCall>().at(0), (HostCall{10, 15, 2, 9, 51, 0, CallKind::launch}));
  EXPECT_THAT(names_of(read.rows<Range>(), read.catalog), ElementsAre("step", "aten::mm"));
  EXPECT_THAT(kinds_of(read.rows<Range>()),
              ElementsAre(RangeKind::annotation, RangeKind::framework_operator));
  EXPECT_EQ(read.rows<Range>().at(0).end, 40);
  EXPECT_THAT(
      read.rows<MemoryEvent>(),
      ElementsAre(MemoryEvent{2, 512}, MemoryEvent{3, 256, 0, 0, MemoryKind::pinned, true}));
  EXPECT_THAT(read.catalog.gpus,
              ElementsAre(GpuDescription{0, "H100", "GPU-bb", "0000:3b:00.0", 1000, 132, 90}));
  EXPECT_THAT(read.catalog.processes, ElementsAre(ProcessInfo{50, "python"}));
  EXPECT_EQ(read.catalog.run, (RunInfo{.origin = Origin::nsight_export,
                                       .command = {"python", "train.py"},
                                       .hostname = "node",
                                       .rank = 5}));
  EXPECT_THAT(note_ids(read.catalog), ElementsAre());
}

TEST(NsightExport, KeepsApartGpusThatTwoProcessesBothCallZero) {
  const EventTables read = read_bytes(database_bytes(std::string{whole_export} + R"(
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, globalPid, demangledName)
    VALUES (150, 160, 0, 60 << 24, 1))"));
  ASSERT_EQ(read.catalog.gpus.size(), 2);
  EXPECT_EQ(read.catalog.gpus[read.rows<GpuOp>().front().gpu].index, 1);
  EXPECT_EQ(read.catalog.gpus[read.rows<GpuOp>().back().gpu].model, "A100");
  EXPECT_EQ(read.catalog.processes[read.rows<GpuOp>().back().process].pid, 60);
  EXPECT_EQ(read.catalog.run.rank, std::nullopt);
}

TEST(NsightExport, NeedsNothingButTheTimesOfItsKernels) {
  const testing::TemporaryFolder folder;
  const std::string path = folder / "ünï ?#%41.json";
  replace_file(path, database_bytes(R"(CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end);
                                       INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (5, 8))"));
  const EventTables read = read_tables(path);
  EXPECT_THAT(read.rows<GpuOp>(), ElementsAre(GpuOp{0, 3, 0, 1}));
  EXPECT_THAT(read.catalog.gpus, ElementsAre(GpuDescription{0}));
}

TEST(NsightExport, DoesNotCallTheTimeOfMissingKernelsIdle) {
  const EventTables read = read_bytes(
      database_bytes(std::string{whole_export} + "DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL"));
  EXPECT_EQ(read.catalog.processes.at(0).whole_until, 0);
  EXPECT_THAT(note_ids(read.catalog), ElementsAre("no-kernels"));
}

TEST(NsightExport, GivesRecordsAndWaitsAtTheTimesOfTheirCalls) {
  const EventTables read = read_bytes(database_bytes(std::string{whole_export} + R"(
    INSERT INTO StringIds VALUES (6, 'cudaStreamWaitEvent_v3020'), (7, 'cudaEventQuery_v3020'),
      (8, 'cuEventSynchronize'), (9, 'cudaStreamSynchronize_ptsz_v7000'), (10, 'cuCtxSynchronize');
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (118, 119, 50 << 24, 11, 6),
      (141, 143, 50 << 24, 12, 7), (144, 146, 50 << 24, 13, 8), (147, 149, 50 << 24, 14, 9),
      (150, 152, 50 << 24, 15, 10);
    CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (globalPid, correlationId, streamId, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (50 << 24, 10, 7, 3);
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (start, globalPid, correlationId, streamId,
      syncType, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (119, 50 << 24, 11, 20, 2, 3),
      (142, 50 << 24, 12, 4294967295, 1, 3), (145, 50 << 24, 13, 4294967295, 1, 3),
      (148, 50 << 24, 14, 20, 3, 4294967295), (151, 50 << 24, 15, 4294967295, 4, 4294967295))"));
  using enum DependencyKind;
  EXPECT_THAT(read.rows<Dependency>(), ElementsAre(Dependency{16, 3, 10, 7, 0, event_record},
                                                   Dependency{18, 3, 11, 20, 0, stream_wait},
                                                   Dependency{44, 3, 13, 0, 0, event_sync},
                                                   Dependency{47, 0, 14, 20, 0, stream_sync},
                                                   Dependency{50, 0, 15, 0, 0, device_sync}));
  EXPECT_EQ(std::ranges::count(read.rows<HostCall>(), CallKind::sync, &HostCall::kind), 3);
}

TEST(NsightExport, TellsWhyPagesOfUnifiedMemoryMoved) {
  const auto migrations_in = [](const std::string& more) {
    const EventTables read = read_bytes(database_bytes(R"(
      CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, copyKind, srcKind, migrationCause);
      INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (1, 2, 1, 1, NULL), (2, 3, 11, 0, 2),
        (3, 4, 12, 0, 3), (4, 5, 13, 0, 1), (5, 6, 12, 0, 4), (6, 7, 11, 0, NULL);)" +
                                                       more));
    std::vector<Migration> migrations;
    for (const GpuOp& op : read.rows<GpuOp>()) {
      EXPECT_FALSE(op.pageable);
      migrations.push_back(op.migration);
    }
    return migrations;
  };
  using enum Migration;
  EXPECT_THAT(migrations_in(""), ElementsAre(none, fault, fault, other, other, fault));
  EXPECT_THAT(migrations_in(R"(CREATE TABLE StringIds (id, value);
                               INSERT INTO StringIds VALUES (1, 'cudaMemPrefetchAsync_v8000'))"),
              ElementsAre(none, fault, fault, other, other, other));
}

TEST(NsightExport, CountsDecompressionAsGpuWork) {
  const EventTables read = read_bytes(database_bytes(R"(
    CREATE TABLE StringIds (id, value);
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS (start, end, streamId, sourceBytes);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS VALUES (5, 8, 7, 64))"));
  EXPECT_THAT(read.rows<GpuOp>(),
              ElementsAre(GpuOp{.end = 3, .bytes = 64, .stream = 7, .kind = OpKind::copy}));
}

TEST(NsightExport, OfGraphicsWorkIsRefused) {
  EXPECT_THAT(refusal_of(database_bytes(R"(CREATE TABLE StringIds (id, value);
    CREATE TABLE VULKAN_WORKLOAD (start, end); INSERT INTO VULKAN_WORKLOAD VALUES (5, 8))")),
              HasSubstr("VULKAN_WORKLOAD"));
}

TEST(NsightExport, CountsAGraphThatWasTracedAsAWhole) {
  const EventTables read = read_bytes(database_bytes(R"(
    CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, graphId);
    INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (5, 8, 2))"));
  EXPECT_THAT(names_of(read.rows<GpuOp>(), read.catalog), ElementsAre("CUDA graph 2"));
  EXPECT_THAT(note_ids(read.catalog), ElementsAre("whole-graphs"));
}

TEST(NsightExport, GivesWhatACutFileHolds) {
  const std::string bytes = database_bytes(std::string{whole_export} + R"(
    WITH RECURSIVE times(t) AS (SELECT 200 UNION ALL SELECT t + 1 FROM times WHERE t < 9000)
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end) SELECT t, t + 1 FROM times)");
  for (const std::size_t size : {bytes.size() / 2, bytes.size() - 100, bytes.size() - 4096}) {
    const EventTables read = read_bytes(bytes.substr(0, size));
    EXPECT_FALSE(read.catalog.complete);
    ASSERT_GT(read.rows<GpuOp>().size(), 1000);
    EXPECT_EQ(read.rows<GpuOp>().front().start, 20);
    EXPECT_EQ(read.rows<Hole>().size(), 0);
    EXPECT_THAT(note_ids(read.catalog), Contains("cut-trace"));
  }
  EXPECT_THAT(refusal_of(bytes.substr(0, 50)), HasSubstr("cut or damaged"));
}

TEST(NsightExport, IsToldFromOtherDatabases) {
  EXPECT_THAT(refusal_of(database_bytes("CREATE TABLE people (name)")),
              HasSubstr("no export of Nsight Systems"));
  EXPECT_THAT(refusal_of(database_bytes("CREATE TABLE StringTable (value)")), HasSubstr("nvprof"));
  EXPECT_THAT(refusal_of(database_bytes("CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start)")),
              HasSubstr("lacks the column"));
}

}  // namespace
}  // namespace gpuwhy
