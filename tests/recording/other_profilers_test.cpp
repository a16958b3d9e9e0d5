#include "model/call_kind.hpp"
#include "recording/import/xla_events.hpp"
#include "recording/json_traces.hpp"

namespace gpuwhy {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(HipTrace, HasTheCallKindsOfCuda) {
  using enum CallKind;
  const std::pair<const char*, CallKind> calls[] = {{"hipLaunchKernel", launch},
                                                    {"hipExtModuleLaunchKernel", launch},
                                                    {"hipHccModuleLaunchKernel", launch},
                                                    {"hipModuleLaunchCooperativeKernel", launch},
                                                    {"hipExtLaunchKernel", launch},
                                                    {"hipGraphLaunch", graph_launch},
                                                    {"hipMemcpyWithStream", blocking_copy},
                                                    {"hipMemcpyDtoHAsync", async_copy},
                                                    {"hipMemcpyAsync_spt", async_copy},
                                                    {"hipMemsetD32Async", memset},
                                                    {"hipStreamSynchronize", sync},
                                                    {"hipEventSynchronize", sync},
                                                    {"hipFree", allocation},
                                                    {"hipHostMalloc", allocation},
                                                    {"hipHostFree", allocation},
                                                    {"hipExtMallocWithFlags", allocation},
                                                    {"hipModuleLoadData", compile},
                                                    {"hipEventQuery", other},
                                                    {"hipLaunchHostFunc", other},
                                                    {"Free", other}};
  for (const auto& [name, kind] : calls) EXPECT_EQ(classify_call(name), kind) << name;
}

TEST(HipTrace, HasCopiesAndMemsetsAmongItsKernels) {
  const EventTables read = read_bytes(json_trace({
      json_kernel("MEMORY_COPY_HOST_TO_DEVICE", 1, 1),
      json_kernel("CopyDeviceToHost", 2, 1),
      json_event("gpu_memcpy", "CopyDeviceToDevice", 3, 1, "", R"("pid":0,"tid":7)"),
      json_kernel("__amd_rocclr_copyBuffer.kd", 4, 1),
      json_kernel("__amd_rocclr_fillBufferAligned", 5, 1),
      json_kernel("CopyHostToDevice(float*)", 6, 1),
  }));
  const std::vector<GpuOp>& ops = read.rows<GpuOp>();
  using enum OpKind;
  ASSERT_THAT(kinds_of(ops), ElementsAre(copy, copy, copy, copy, memset, kernel));
  EXPECT_EQ(ops[0].direction, CopyDirection::host_to_device);
  EXPECT_EQ(ops[1].direction, CopyDirection::device_to_host);
  EXPECT_EQ(ops[2].direction, CopyDirection::device_to_device);
}

TEST(HipTrace, LosesNothingInTheCaptureOfAGraph) {
  const EventTables read = read_bytes(
      json_trace({json_call("hipLaunchKernel", 0, 1, 1), json_kernel("a", 10, 10, 1),
                  json_call("hipStreamBeginCapture", 2, 1, 2),
                  json_call("hipLaunchKernel", 4, 1, 3), json_call("hipStreamEndCapture", 6, 1, 4),
                  json_call("hipGraphLaunch", 8, 1, 5), json_kernel("b", 80, 10, 5)}));
  EXPECT_EQ(read.rows<Hole>().size(), 0);
  EXPECT_TRUE(read.rows<GpuOp>().at(1).in_graph);
}

/// Each process is a name and that of its one operator, which starts at the process's position.
std::string timeline_of(const std::vector<std::pair<const char*, const char*>>& processes,
                        std::string_view category = "Op", std::string_view arguments = "") {
  std::vector<std::string> events;
  for (std::size_t pid = 0; pid < processes.size(); ++pid) {
    events.push_back(json_event(category, processes[pid].second, static_cast<double>(pid), 1,
                                arguments, fmt::format(R"("pid":{},"tid":0)", pid)));
    events.push_back(
        fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})", pid,
                    processes[pid].first));
  }
  return json_trace(events);
}

TEST(TensorFlowTimeline, GivesTheWorkOnStreamsOnce) {
  const EventTables read = read_bytes(timeline_of({
      {"/job:localhost/replica:0/task:0/device:GPU:0 Compute", "MatMul"},
      {"/device:GPU:0/stream:all Compute", "MatMul"},
      {"/device:GPU:0/stream:14 Compute", "MatMul"},
      {"/device:GPU:0/memcpy Compute", "MEMCPYHtoD"},
      {"/device:GPU:0/stream:15 Compute", "MEMCPYHtoD"},
      {"/gpu:1/context#0/stream#3:MemcpyDtoH Compute", "unknown"},
      {"/gpu:2/stream:all Compute", "Relu"},
  }));
  const std::vector<GpuOp>& ops = read.rows<GpuOp>();
  ASSERT_THAT(names_of(ops, read.catalog), ElementsAre("MatMul", "", "", "Relu"));
  EXPECT_EQ(ops[0].stream, 14);
  EXPECT_EQ(ops[1].direction, CopyDirection::host_to_device);
  EXPECT_EQ(ops[2].direction, CopyDirection::device_to_host);
  EXPECT_EQ(read.catalog.gpus.size(), 3);
  EXPECT_EQ(read.catalog.processes.size(), 1);
}

TEST(UnreadGpuWork, IsRefusedByName) {
  EXPECT_THAT(refusal_of(timeline_of({{"/job:localhost/task:0/device:GPU:0 Compute", "MatMul"}})),
              HasSubstr("TensorFlow 1"));
  EXPECT_THAT(refusal_of(timeline_of({{"", "MatMul"}})), HasSubstr("process_name"));
  EXPECT_THAT(refusal_of(timeline_of({{"", "fusion"}}, "", R"("kernel_details":"regs:16")")),
              HasSubstr("shows GPU work"));
  EXPECT_THAT(refusal_of(R"([{"ph":"X","name":"mm","ts":1,"dur":1,"pid":"CUDA functions"}])"),
              HasSubstr("autograd profiler"));
  EXPECT_THAT(
      refusal_of(timeline_of({{"", "Conv"}}, "Node", R"("provider":"CUDAExecutionProvider")")),
      HasSubstr("ONNX Runtime"));
  EXPECT_THAT(refusal_of(timeline_of({{"gpu/0", "Convolution"}}, "operator_x")),
              HasSubstr("gpu/0"));
  EXPECT_THAT(refusal_of(timeline_of({{"/device:GPU:0", "fusion"}}, "")),
              HasSubstr("shows GPU work"));
  EXPECT_THAT(refusal_of(R"([{"ph":"X","cat":"x","ts":1,"dur":1,"pid":1,"tid":"Stream 7"}])"),
              HasSubstr("Stream 7"));
}

TEST(UnreadGpuWork, IsNotClaimedOfTheHostsWork) {
  for (const std::string& trace :
       {timeline_of({{"/job:localhost/replica:0/task:0/device:CPU:0 Compute", "MatMul"}}),
        timeline_of({{"train_gpu.py", "main"}}, "fee"), timeline_of({{"/host:CPU", "jit"}}, "")}) {
    EXPECT_THAT(read_bytes(trace).catalog.why_no_gpu_work, HasSubstr("holds no GPU work"));
  }
}

TEST(UnreadGpuWork, ShowsInLaunchesWithoutKernels) {
  for (const char* call : {"cudaLaunchKernel", "cudaGraphLaunch"}) {
    const Catalog catalog = read_bytes(json_trace({json_call(call, 1, 1, 1)})).catalog;
    EXPECT_EQ(catalog.why_no_gpu_work, "");
    EXPECT_THAT(note_ids(catalog), ElementsAre("no-kernels"));
  }
}

TEST(JaxTrace, MayBeCutAtFiveMillionEventsToo) {
  EXPECT_TRUE(recording::is_xla_event_limit(5'000'000));
  EXPECT_TRUE(recording::is_xla_event_limit(5'000'002));
  EXPECT_FALSE(recording::is_xla_event_limit(3'000'000));
}

}  // namespace
}  // namespace gpuwhy
