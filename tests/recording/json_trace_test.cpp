#include <random>

#include "recording/import/python_paths.hpp"
#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(PyTorchTrace, GivesAKernelWithItsLaunchAndItsGpu) {
  const EventTables read = read_bytes(R"({"traceEvents": [
    {"ph": "X", "cat": "kernel", "name": "gemm", "pid": 3, "tid": 7, "ts": 110.5, "dur": 20.25,
     "args": {"device": 3, "stream": 7, "correlation": 9, "registers per thread": 32,
              "shared memory": 1024, "grid": [4, 2, 1], "block": [128, 1, 1], "graph id": 0}},
    {"ph": "X", "cat": "cuda_driver", "name": "cuLaunchKernel", "pid": 50, "tid": 51, "ts": 100,
     "dur": 5, "args": {"correlation": 9}},
    {"ph": "M", "name": "process_name", "pid": 50, "args": {"name": "python"}}],
    "deviceProperties": [{"id": 0, "name": "other"}, {"id": 3, "name": "H100", "numSms": 132,
      "totalGlobalMem": 85000000000, "computeMajor": 9, "computeMinor": 0}],
    "distributedInfo": {"rank": 2, "world_size": 4}, "host_name": "node",
    "baseTimeNanoseconds": 1700000000000000000})");
  const LaunchShape shape{{4, 2, 1}, {128, 1, 1}, 32, 1024};
  EXPECT_THAT(read.rows<GpuOp>(), ElementsAre(GpuOp{10'500, 30'750, 0, 1, 9, 7, shape}));
  EXPECT_THAT(read.rows<HostCall>(), ElementsAre(HostCall{0, 5000, 2, 9, 51, 0, CallKind::launch}));
  EXPECT_THAT(names_of(read.rows<GpuOp>(), read.catalog), ElementsAre("gemm"));
  EXPECT_THAT(read.catalog.gpus,
              ElementsAre(GpuDescription{3, "H100", "", "", 85'000'000'000, 132, 90}));
  EXPECT_THAT(read.catalog.processes, ElementsAre(ProcessInfo{50, "python", 2}));
  EXPECT_EQ(read.catalog.run, (RunInfo{.origin = Origin::pytorch_trace,
                                       .hostname = "node",
                                       .started_unix_ns = 1'700'000'000'000'100'000,
                                       .rank = 2,
                                       .world_size = 4}));
  EXPECT_TRUE(read.catalog.complete);
  EXPECT_THAT(note_ids(read.catalog), IsEmpty());
}

TEST(PyTorchTrace, KeepsTheNanosecondsOfTimesSince1970) {
  const EventTables read = read_bytes(R"([
    {"ph":"X","cat":"kernel","ts":1712867402367758.001,"dur":0.001},
    {"ph":"X","cat":"kernel","ts":"1.712867402367758003e15","dur":1999.6E-3}])");
  ASSERT_EQ(read.rows<GpuOp>().size(), 2);
  EXPECT_EQ(read.rows<GpuOp>()[0].end, 1);
  EXPECT_EQ(read.rows<GpuOp>()[1].start, 2);
  EXPECT_EQ(read.rows<GpuOp>()[1].end, 2002);
  EXPECT_EQ(read.catalog.run.started_unix_ns, 1'712'867'402'367'758'001);
}

TEST(PyTorchTrace, TellsCopiesApartAndLeavesOutWhatIsNoGpuWork) {
  const std::string_view stream = R"("pid":0,"tid":"stream 7")";
  const EventTables read = read_bytes(json_trace({
      json_event("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 0, 1, R"("bytes":8)", stream),
      json_event("Memcpy", "Memcpy DtoH (Device -> Pinned)", 1, 1, "", stream),
      json_event("gpu_memcpy", "Memcpy PtoP (Device -> Device)", 2, 1, "", stream),
      json_event("gpu_memset", "Memset (Device)", 3, 1, R"("bytes":4)", stream),
      json_event("cuda_sync", "Stream Sync", 4, 1, "", stream),
      json_event("gpu_user_annotation", "ProfilerStep#1", 0, 9, "", stream),
  }));
  const auto copy = [](Nanos start, CopyDirection direction, std::uint64_t bytes = 0) {
    return GpuOp{.start = start,
                 .end = start + 1000,
                 .bytes = bytes,
                 .stream = 7,
                 .kind = OpKind::copy,
                 .direction = direction,
                 .pageable = bytes > 0};
  };
  EXPECT_THAT(
      read.rows<GpuOp>(),
      ElementsAre(
          copy(0, CopyDirection::host_to_device, 8), copy(1000, CopyDirection::device_to_host),
          copy(2000, CopyDirection::peer_to_peer),
          GpuOp{.start = 3000, .end = 4000, .bytes = 4, .stream = 7, .kind = OpKind::memset}));
  EXPECT_THAT(read.rows<Range>(), IsEmpty());
}

TEST(PyTorchTrace, TellsAnnotationsFromOperatorsInEveryYear) {
  const EventTables read = read_bytes(json_trace({
      json_event("Operator", "forward", 0, 1),
      json_event("cpu_op", "ProfilerStep#3", 1, 1),
      json_event("user_annotation", "my::range", 2, 1),
      json_event("Operator", "ReluBackward1", 3, 1),
      json_event("Operator", "aten::mm", 4, 1),
      json_event("cpu_op", "triton_poi_fused_0", 5, 1),
  }));
  using enum RangeKind;
  EXPECT_THAT(kinds_of(read.rows<Range>()),
              ElementsAre(annotation, annotation, annotation, framework_operator,
                          framework_operator, framework_operator));
  EXPECT_THAT(read.catalog.why_no_gpu_work, ::testing::HasSubstr("ProfilerActivity.CUDA"));
}

TEST(PyTorchTrace, CompletesCallsAndOperationsFromEachOther) {
  const EventTables read = read_bytes(json_trace({
      json_call("cudaGraphLaunch", 0, 9, 1),
      json_event("overhead", "Command Buffer Full", 2, 3, "", R"("pid":-1,"tid":0)"),
      json_event("overhead", "Activity Buffer Request", 9.5, 3, "", R"("pid":-1,"tid":0)"),
      json_call("cudaEventQuery", 10, 1, 2),
      json_call("aLaterWayToLaunch", 11, 1, 3),
      json_kernel("a", 20, 1, 1),
      json_kernel("b", 21, 1, 1),
      json_kernel("c", 22, 1, 3),
  }));
  EXPECT_THAT(kinds_of(read.rows<HostCall>()),
              ElementsAre(CallKind::graph_launch, CallKind::queue_full, CallKind::launch));
  EXPECT_EQ(read.rows<HostCall>().at(1).thread, 50);
  EXPECT_TRUE(read.rows<GpuOp>().at(0).in_graph && read.rows<GpuOp>().at(1).in_graph &&
              !read.rows<GpuOp>().at(2).in_graph);
}

TEST(PyTorchTrace, GivesTheSameEventsInAnyOrder) {
  std::vector<std::string> events{
      json_call("cudaLaunchKernel", 0, 1, 1, 60),
      json_call("cudaLaunchKernel", 10, 1, 1, 50),
      json_event("kernel", "of 60", 5, 1, R"("correlation":1,"device":1)"),
      json_event("kernel", "of 50", 15, 1, R"("correlation":1,"device":0)"),
      json_event("cpu_op", "inner", 0, 1),
      R"({"ph":"B","cat":"cpu_op","name":"outer","pid":50,"tid":50,"ts":0})",
      R"({"ph":"E","pid":50,"tid":50,"ts":4})",
      R"({"ph":"B","cat":"cpu_op","name":"next","pid":50,"tid":50,"ts":6})",
      R"({"ph":"E","name":"next","pid":"50","tid":50,"ts":8})"};
  std::mt19937 random{1};
  for (int round = 0; round < 20; ++round, std::shuffle(events.begin(), events.end(), random)) {
    const EventTables read = read_bytes(json_trace(events));
    ASSERT_THAT(names_of(read.rows<Range>(), read.catalog), ElementsAre("outer", "inner", "next"));
    EXPECT_EQ(read.rows<Range>()[0].end, 4000);
    EXPECT_EQ(read.rows<Range>()[2].end, 8000);
    ASSERT_THAT(names_of(read.rows<GpuOp>(), read.catalog), ElementsAre("of 60", "of 50"));
    EXPECT_EQ(read.catalog.processes.at(1).pid, 60);
    EXPECT_EQ(read.rows<GpuOp>()[0].process, 1);
    EXPECT_EQ(read.rows<GpuOp>()[0].gpu, 1);
    EXPECT_EQ(read.rows<GpuOp>()[1].process, 0);
  }
}

TEST(PyTorchTrace, CountsEventsWithoutAValidTime) {
  constexpr double now = 1.7e15;
  const EventTables read = read_bytes(json_trace({
      json_kernel("a", now, 1),
      json_kernel("b", now + 2, 1),
      json_kernel("never timed", 0, 0),
      json_kernel("backwards", now, -1),
      R"({"ph":"X","cat":"kernel","ts":NaN,"dur":1})",
      R"({"ph":"X","cat":"kernel","ts":9e15,"dur":9e15})",
      R"({"ph":"B","cat":"cpu_op","name":"never ends","ts":1.7e15})",
  }));
  EXPECT_THAT(names_of(read.rows<GpuOp>(), read.catalog), ElementsAre("a", "b"));
  EXPECT_THAT(read.rows<Hole>(), ElementsAre(Hole{.lost_records = 4}));
  EXPECT_THAT(read.catalog.notes.at(0).text,
              ::testing::HasSubstr("4 GPU operations and 1 host event"));
}

TEST(PyTorchTrace, FollowsTheMemoryThatTheAllocatorReserves) {
  const auto event = [](int time, int device, int total) {
    return fmt::format(
        R"({{"ph":"i","name":"[memory]","ts":{},"args":{{"Device Id":{},"Total Reserved":{}}}}})",
        time, device, total);
  };
  const EventTables read = read_bytes(json_trace(
      {event(3, 0, 600), event(0, 0, 500), event(1, 0, 500), event(2, 0, 800), event(2, -1, 9)}));
  EXPECT_THAT(read.rows<MemoryEvent>(),
              ElementsAre(MemoryEvent{0, 500}, MemoryEvent{2000, 300},
                          MemoryEvent{.start = 3000, .bytes = 200, .released = true}));
}

/// Each sample as "start-end outer inner", with a star on the user's own frames.
std::vector<std::string> described_stacks(const EventTables& read) {
  std::vector<std::string> lines;
  for (const StackSample& sample : read.rows<StackSample>()) {
    std::string frames;
    for (StackId id = sample.stack; id != 0; id = read.catalog.stacks[id].caller) {
      const StackFrame& frame = read.catalog.stacks[id];
      frames.insert(0, fmt::format(" {}{}:{}", frame.users_own ? "*" : "",
                                   read.catalog.names[frame.function], frame.line));
    }
    lines.push_back(fmt::format("{}-{}{}", sample.start / 1000, sample.end / 1000, frames));
  }
  return lines;
}

TEST(PyTorchTrace, TurnsPythonCallsIntoStacksThatDoNotOverlap) {
  const EventTables read = read_bytes(json_trace({
      json_event("python_function", "data (new).py(5): load", 4, 2),
      json_event("python_function", "<built-in function next>", 2, 7),
      json_event("python_function", "nn.Module: Linear_0", 2, 7),
      json_event("python_function", "torch/utils/data/dataloader.py(6): __next__", 3, 5),
      json_event("python_function", "torch/profiler/profiler.py(7): start", 0, 1),
      json_event("python_function", "train.py(40): main", 0, 10),
  }));
  // Line 40 is where main started the profiler, and says nothing of where it waited.
  EXPECT_THAT(
      described_stacks(read),
      ElementsAre("0-1 *main:0 start:7", "1-2 *main:0", "2-3 *main:0 Linear_0:0",
                  "3-4 *main:0 Linear_0:0 __next__:6", "4-6 *main:0 Linear_0:0 __next__:6 *load:5",
                  "6-8 *main:0 Linear_0:0 __next__:6", "8-9 *main:0 Linear_0:0", "9-10 *main:0"));
  EXPECT_TRUE(read.rows<StackSample>().at(0).main_thread);
}

TEST(PyTorchTrace, TakesTheCallStacksOf2021) {
  const EventTables read = read_bytes(
      json_trace({json_event("Operator", "aten::mm", 0, 2,
                             R"("Call stack":"/a/site-packages/b.py(3): f;run.py(9): g")")}));
  EXPECT_THAT(described_stacks(read), ElementsAre("0-2 *g:9 f:3"));
}

TEST(PyTorchTrace, TellsTheUsersFilesFromInstalledOnes) {
  for (const char* path : {"train.py", "/home/me/torch/train.py", "models/net.py", "datasets.py",
                           "__main__.py", "<ipython-input-3>"}) {
    EXPECT_TRUE(recording::is_users_python_file(path)) << path;
  }
  for (const char* path : {"torch/nn/functional.py", "threading.py", "multiprocessing/queues.py",
                           "/usr/lib/python3.12/queue.py", "/v/site-packages/any/thing.py",
                           "<frozen importlib._bootstrap>", "_weakrefset.py", "datasets/load.py"}) {
    EXPECT_FALSE(recording::is_users_python_file(path)) << path;
  }
}

TEST(JaxTrace, OfAMillionEventsWasCutByItsExporter) {
  const EventTables read = read_bytes(
      json_trace(std::vector<std::string>(1'000'000, R"({"ph":"X","ts":1,"dur":1,"name":"$f"})")));
  EXPECT_FALSE(read.catalog.complete);
  EXPECT_THAT(note_ids(read.catalog), ElementsAre("event-limit"));
}

TEST(JaxTrace, GivesTheWorkOnStreamsOnce) {
  const EventTables read = read_bytes(R"json({"displayTimeUnit":"ns","traceEvents":[
    {"ph":"X","pid":2,"tid":13,"ts":5,"dur":2,"name":"fusion","args":{"correlation_id":"1",
     "kernel_details":"regs:16 static_shared:8 dynamic_shared:4 grid:3,2,1 block:32,1,1"}},
    {"ph":"X","pid":2,"tid":13,"ts":8,"dur":1,"name":"MemcpyH2D","args":{"correlation_id":"2",
     "memcpy_details":"kind_src:pageable kind_dst:device size:64 dest:0 async:1"}},
    {"ph":"X","pid":2,"tid":99,"ts":5,"dur":4,"name":"jit_step"},
    {"ph":"X","pid":701,"tid":4,"ts":0,"dur":9,"name":"train","args":{"step_num":"1"}},
    {"ph":"X","pid":701,"tid":4,"ts":0,"dur":8,"name":"$api.py:12 wrapper"},
    {"ph":"X","pid":701,"tid":4,"ts":1,"dur":3,"name":"PjitFunction(step)"},
    {"ph":"X","pid":701,"tid":4,"ts":2,"dur":1,"name":"fusion","args":{"correlation_id":"1"}},
    {"ph":"X","pid":701,"tid":4,"ts":3,"dur":1,"name":"MemcpyH2D","args":{"correlation_id":"2"}},
    {"ph":"M","pid":2,"name":"process_name","args":{"name":"/device:GPU:1"}},
    {"ph":"M","pid":2,"tid":13,"name":"thread_name","args":{"name":"Stream #13(Compute)"}},
    {"ph":"M","pid":2,"tid":99,"name":"thread_name","args":{"name":"XLA Modules"}},
    {"ph":"M","pid":701,"name":"process_name","args":{"name":"/host:CPU"}},
    {}]})json");
  EXPECT_THAT(read.rows<GpuOp>(),
              ElementsAre(GpuOp{5000, 7000, 0, 1, 1, 13, {{3, 2, 1}, {32, 1, 1}, 16, 12}},
                          GpuOp{8000,
                                9000,
                                64,
                                0,
                                2,
                                13,
                                {},
                                0,
                                0,
                                OpKind::copy,
                                CopyDirection::host_to_device,
                                true}));
  EXPECT_EQ(read.catalog.gpus.at(0).index, 1);
  EXPECT_THAT(kinds_of(read.rows<HostCall>()), ElementsAre(CallKind::launch, CallKind::async_copy));
  EXPECT_THAT(kinds_of(read.rows<Range>()),
              ElementsAre(RangeKind::annotation, RangeKind::framework_operator));
}

}  // namespace
}  // namespace gpuwhy
