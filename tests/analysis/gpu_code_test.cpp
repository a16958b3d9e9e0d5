#include <gmock/gmock.h>

#include "analysis/code/site_labels.hpp"
#include "analysis/efficiency/matrix_work.hpp"
#include "analysis/efficiency/peaks.hpp"
#include "pytorch_kernels.hpp"
#include "render/report/report_text.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using ::testing::Pair;

/// Whole percent of the GPU's work, by "where module operator".
std::vector<std::pair<std::string, int>> code_shares(const Report& report) {
  double all = 0;
  for (const GpuCode& row : report.code) all += row.gpu_ns;
  std::vector<std::pair<std::string, int>> shares;
  shares.reserve(report.code.size());
  for (const GpuCode& row : report.code)
    shares.emplace_back(row.where + " " + row.module + " " + row.operation,
                        std::lround(100 * row.gpu_ns / all));
  return shares;
}

SimulatedJob job_on_h100() {
  SimulatedJob job;
  job.tables.catalog.gpus[0].model = "NVIDIA H100 80GB HBM3";
  return job;
}

/// Two lines launch the same kernel.
void two_products(SimulatedJob& job, bool is_sampled) {
  const auto at = [&](std::uint32_t line) -> SimulatedJob& {
    return is_sampled ? job.at(line) : job.unsampled();
  };
  at(1).kernel("first", millisecond);
  at(2).kernel(kernels::product, 4 * millisecond);
  at(3).kernel("second", 2 * millisecond);
  at(4).kernel(kernels::product, 3 * millisecond);
}

const auto two_products_shares =
    ElementsAre(Pair("train.py:2  matrix product", 40), Pair("train.py:4  matrix product", 30),
                Pair("train.py:3  second", 20), Pair("train.py:1  first", 10));

TEST(GpuCode, KeepsApartTwoLinesThatShareAKernel) {
  SimulatedJob job;
  for (int step = 0; step < 200; ++step) two_products(job, step == 30);
  EXPECT_THAT(code_shares(job.report()), two_products_shares);
}

TEST(GpuCode, GivesALongRunsTimeFromASample) {
  SimulatedJob job;
  for (int step = 0; step < 45'000; ++step) {
    two_products(job, step % 100 == 0);
    // A real host is held up by a full queue.
    if (step % 250 == 0) job.sync();
  }
  const Report report = job.report();
  EXPECT_THAT(code_shares(report), two_products_shares);
  EXPECT_NEAR(report.code[0].gpu_ns / (45'000 * 4e6), 1, 0.01);
}

TEST(GpuCode, FindsTheLinesOfALongRunsLaterPhase) {
  SimulatedJob job;
  job.at(9).kernel("set_up", 5 * microsecond);
  job.unsampled().repeat(60'000, [](SimulatedJob& run) { run.kernel("set_up", 5 * microsecond); });
  for (int step = 0; step < 25'000; ++step) {
    two_products(job, step == 2);
    if (step % 250 == 0) job.sync();
  }
  std::vector shares = code_shares(job.report());
  shares.resize(4);
  EXPECT_THAT(shares, two_products_shares);
}

TEST(GpuCode, CountsTheTimeBetweenTraceWindows) {
  SimulatedJob job;
  job.in_windows(400, 4'000).repeat(10'000, [](SimulatedJob& run) { two_products(run, true); });
  const Report report = job.report();
  EXPECT_THAT(code_shares(report), two_products_shares);
  EXPECT_NEAR(report.code[0].gpu_ns / (10'000 * 4e6), 1, 0.03);
}

TEST(GpuCode, GivesAGraphsKernelsTheLinesOfItsWarmUp) {
  SimulatedJob job;
  job.repeat(3, [](SimulatedJob& run) { two_products(run, true); });
  job.repeat(500, [](SimulatedJob& run) {
    run.at(9).graph({"first", kernels::product, "second", kernels::product}, millisecond);
  });
  for (GpuOp& op : job.tables.rows<GpuOp>()) op.shape = {};
  std::vector<std::string> lines;
  for (const GpuCode& row : job.report().code) lines.push_back(row.where);
  EXPECT_THAT(lines, ::testing::UnorderedElementsAre("train.py:1", "train.py:2", "train.py:3",
                                                     "train.py:4"));
}

TEST(GpuCode, JoinsLikeLayersButNotThoseOfASequential) {
  SimulatedJob job;
  job.repeat(50, [](SimulatedJob& run) {
    for (const std::string layer : {"layers.0", "layers.11"}) {
      for (const int part : {0, 2}) {
        run.at(5)
            .in_module("Net", "Net")
            .in_module("model")
            .in_module(layer)
            .in_module("mlp")
            .in_module(std::to_string(part));
        run.into("torch/nn/modules/linear.py", "Linear.forward")
            .kernel(kernels::product, (3 - part) * millisecond);
      }
    }
    run.sync();
  });
  EXPECT_THAT(code_shares(job.report()),
              ElementsAre(Pair("train.py:5 model.layers.*.mlp.0 matrix product", 75),
                          Pair("train.py:5 model.layers.*.mlp.2 matrix product", 25)));
}

TEST(GpuCode, JoinsBlocksWhoseNamesEndInANumber) {
  SimulatedJob job;
  job.repeat(50, [](SimulatedJob& run) {
    for (const std::string block : {"encoder_layer_0", "encoder_layer_11"}) {
      for (const int part : {1, 2}) {
        run.at(5).in_module("Net", "Net").in_module("stage2").in_module(block);
        run.in_module("fc_" + std::to_string(part))
            .into("torch/nn/modules/linear.py", "Linear.forward")
            .kernel(kernels::product, (7 - 2 * part) * millisecond);
      }
      // An environment may have any name.
      run.at(5).in_module("Net", "Net").in_module("stage2").in_module(block);
      run.into("../envs/torch/lib/site-packages/torchvision/models/vit.py", "Block.forward")
          .kernel(kernels::product, 2 * millisecond);
    }
    run.sync();
  });
  EXPECT_THAT(code_shares(job.report()),
              ElementsAre(Pair("train.py:5 stage2.encoder_layer_*.fc_1 matrix product", 50),
                          Pair("train.py:5 stage2.encoder_layer_*.fc_2 matrix product", 30),
                          Pair("train.py:5 stage2.encoder_layer_* matrix product", 20)));
}

/// 1.1 TFLOP forward in 2 ms, twice that backward, and 4 ms of other work.
void linear_step(SimulatedJob& job, std::uint32_t sequence, bool has_operators) {
  const auto within = [&](const std::string& name, const std::string& inputs, std::uint32_t number,
                          const std::function<void()>& body) {
    has_operators ? job.operation(name, inputs, number, body) : body();
  };
  const auto product = [&](const std::string& kernel) {
    within("aten::mm", "bf16[8192,8192] bf16[8192,8192]", 0,
           [&] { job.kernel(kernel, 2 * millisecond); });
  };
  job.at(7);
  within("aten::linear", "", sequence, [&] { product(kernels::product); });
  job.at(8);
  within("MmBackward0", "", sequence, [&] {
    product(kernels::product + "_input");
    product(kernels::product + "_weight");
  });
  job.at(9).kernel("update", 4 * millisecond);
}

TEST(GpuCode, GivesBackwardKernelsTheirForwardLineAndRates) {
  for (const std::uint32_t steps_with_operators : {100, 20}) {
    SimulatedJob job = job_on_h100();
    for (std::uint32_t step = 1; step <= 100; ++step)
      linear_step(job, step, step <= steps_with_operators);
    const Report report = job.report();
    ASSERT_THAT(code_shares(report),
                ElementsAre(Pair("train.py:7  aten::linear", 60), Pair("train.py:9  update", 40)));
    const GpuCode& row = report.code[0];
    const double rate = 2 * std::pow(8192, 3) / 0.002;
    EXPECT_THAT(row.backward_ns, Optional(DoubleNear(row.gpu_ns * 2 / 3, row.gpu_ns / 100)));
    EXPECT_THAT(row.flops_per_s, Optional(DoubleNear(rate, 1e9)));
    EXPECT_THAT(row.bytes_per_s, Optional(DoubleNear(3 * 2 * 8192 * 8192 / 0.002, 1e6)));
    EXPECT_THAT(row.peak_share, Optional(DoubleNear(rate / 989e12, 1e-3)));
    EXPECT_EQ(report.code[1].flops_per_s, std::nullopt);
    EXPECT_THAT(report.stats.mfu, Optional(DoubleNear(0.6 * rate / 989e12, 0.005)));
    EXPECT_FALSE(report.stats.mfu_is_estimated);
    EXPECT_THAT(report.bound,
                HasSubstr("Matrix work takes 60%, at 56% of the peak, and other kernels 40%."));
    EXPECT_THAT(report_text(report, {}), HasSubstr("MFU 33%"));
  }
}

TEST(GpuCode, TellsRecomputedOperatorsFromThoseWithTheirNumber) {
  SimulatedJob job;
  for (std::uint32_t step = 1; step <= 50; ++step) {
    job.at(7).operation("aten::gelu", "", step, [&] { job.kernel("gelu", millisecond); });
    job.at(8).operation("GeluBackward0", "", step, [&] {
      job.at(6).operation("aten::add", "", step, [&] { job.kernel("add", millisecond); });
      job.at(8).kernel("gelu_backward", 2 * millisecond);
    });
  }
  EXPECT_THAT(code_shares(job.report()),
              ElementsAre(Pair("train.py:7  aten::gelu", 75), Pair("train.py:6  aten::add", 25)));
}

TEST(GpuCode, TakesTheTypesAfterAutocast) {
  SimulatedJob job;
  job.repeat(50, [](SimulatedJob& run) {
    run.at(7).operation("aten::mm", "f32[1000,1000] f32[1000,1000]", 0, [&] {
      run.operation("aten::mm", "bf16[1000,1000] bf16[1000,1000]", 0,
                    [&] { run.kernel(kernels::product, millisecond); });
    });
  });
  EXPECT_THAT(job.report().code.at(0).bytes_per_s, Optional(DoubleNear(6e9, 1)));
}

TEST(GpuCode, GivesNoMfuWithoutAPeakOrWithProductsThatLackShapes) {
  SimulatedJob unknown;
  SimulatedJob partial = job_on_h100();
  for (std::uint32_t step = 1; step <= 100; ++step) {
    linear_step(unknown, step, true);
    linear_step(partial, step, true);
    partial.kernel("triton_tem_fused_mm_0", millisecond);
  }
  EXPECT_EQ(unknown.report().stats.mfu, std::nullopt);
  EXPECT_NE(unknown.report().code[0].flops_per_s, std::nullopt);
  EXPECT_EQ(partial.report().stats.mfu, std::nullopt);
}

TEST(GpuCode, GivesNoMfuWhereUnknownKernelsDoMostOfTheWork) {
  for (const char* name : {"own_quantized_kernel", "void marlin::Marlin<half>()"}) {
    SimulatedJob job = job_on_h100();
    for (std::uint32_t step = 1; step <= 100; ++step) {
      linear_step(job, step, true);
      job.kernel(name, 20 * millisecond);
    }
    EXPECT_EQ(job.report().stats.mfu, std::nullopt) << name;
  }
}

TEST(GpuCode, TellsWhatACausalMaskSpares) {
  SimulatedJob job = job_on_h100();
  const std::string heads = "bf16[1,32,16384,128] ";
  job.repeat(50, [&](SimulatedJob& run) {
    run.at(7).operation("aten::_scaled_dot_product_flash_attention",
                        heads + heads + heads + "_ 1 0 _", 0,
                        [&] { run.kernel("flash_fwd_kernel", 5 * millisecond); });
  });
  const Report report = job.report();
  const double counted = 4 * 32 * 128 * std::pow(16384, 2) / 0.005 / 989e12;
  EXPECT_THAT(report.stats.mfu, Optional(DoubleNear(counted, 0.005)));
  EXPECT_THAT(report.stats.mfu_without_masked, Optional(DoubleNear(counted / 2, 0.005)));
  EXPECT_THAT(report.code.at(0).peak_share, Optional(DoubleNear(counted / 2, 0.005)));
  EXPECT_THAT(report_text(report, {}), HasSubstr("MFU 89% (44% causal)"));
}

TEST(GpuCode, GivesNoShareOfThePeakForWhatComesFromACache) {
  SimulatedJob job = job_on_h100();
  job.repeat(50, [](SimulatedJob& run) {
    run.at(7).operation("aten::bmm", "bf16[1024,1,4096] bf16[1024,4096,4096]", 0,
                        [&] { run.kernel(kernels::product, millisecond); });
  });
  const GpuCode row = job.report().code.at(0);
  EXPECT_NE(row.flops_per_s, std::nullopt);
  EXPECT_EQ(row.bytes_per_s, std::nullopt);
  EXPECT_EQ(row.peak_share, std::nullopt);
}

TEST(GpuCode, KnowsNoPeakForASliceOrANamesake) {
  EXPECT_EQ(
      peaks_of({.model = "NVIDIA A100-SXM4-80GB", .sm_count = 108}).value_or(Peaks{}).bytes_per_s,
      2.039 * 1e12);
  EXPECT_FALSE(peaks_of({.model = "NVIDIA A100-SXM4-80GB", .sm_count = 14}));
  EXPECT_FALSE(peaks_of({.model = "NVIDIA A100-SXM4-40GB MIG 1g.5gb"}));
  EXPECT_FALSE(peaks_of({.model = "NVIDIA GeForce RTX 4090 Laptop GPU", .sm_count = 76}));
  EXPECT_FALSE(peaks_of({.model = "NVIDIA RTX A1000"}));
}

TEST(GpuCode, CountsAttentionAndRefusesDamagedShapes) {
  const std::string heads = "bf16[2,4,128,64] ";
  const auto flops = [](const std::string& name, const std::string& inputs) {
    return matrix_work("aten::" + name, inputs).value_or(MatrixWork{}).flops;
  };
  const double product = 2.0 * 2 * 4 * 128 * 128 * 64;
  EXPECT_EQ(flops("_scaled_dot_product_flash_attention", heads + heads + heads), 2 * product);
  EXPECT_EQ(flops("_scaled_dot_product_flash_attention_backward", heads + heads + heads + heads),
            5 * product);
  for (const std::string inputs : {"", "_ _", "bf16[2", "bf16[-1,2] bf16[2,2]", "bf16[] bf16[]",
                                   "f32[1,1,1] f32[1,1,1] _ () () () 0 () 1"}) {
    EXPECT_EQ(flops("mm", inputs) > 0, inputs.starts_with("f32")) << inputs;
    EXPECT_EQ(flops("convolution", inputs) + flops("convolution_backward", inputs), 0) << inputs;
  }
}

TEST(GpuCode, SaysWhatAKernelDoes) {
  using namespace kernels;
  EXPECT_EQ(kernel_operation(add), "add");
  EXPECT_EQ(kernel_operation(multiply), "Mul");
  EXPECT_EQ(kernel_operation(lambda_of("sqrt_kernel_cuda")), "sqrt");
  EXPECT_EQ(kernel_operation(on_lists("UnaryOpFunctor", "at::native::Sqrt")), "foreach Sqrt");
  EXPECT_EQ(kernel_operation(warp_softmax("forward", "true")), "log_softmax");
  EXPECT_EQ(kernel_operation("triton_poi_fused_add_mul_3"), "triton_poi_fused_add_mul_3");
  EXPECT_EQ(kernel_operation("loop_add_fusion_12"), "loop_add_fusion");
  EXPECT_EQ(kernel_operation("void solver::diffuse<float>(float*)"), "diffuse");
}

TEST(GpuCode, GivesJaxItsOperationsNames) {
  SimulatedJob job;
  job.repeat(50, [](SimulatedJob& run) {
    run.at(3).range("Thunk:#name=jit(step)/Mlp/Dense_0/dot_general,hlo_op=custom-call.3#",
                    [&] { run.kernel(kernels::product, 3 * millisecond); });
    run.range("Thunk:#hlo_op=command_buffer_1#",
              [&] { run.kernel("loop_add_fusion_2", millisecond); });
  });
  EXPECT_THAT(code_shares(job.report()),
              ElementsAre(Pair("train.py:3 jit(step)/Mlp/Dense_* dot_general", 75),
                          Pair("train.py:3  loop_add_fusion", 25)));
}

}  // namespace
}  // namespace gpuwhy::testing
