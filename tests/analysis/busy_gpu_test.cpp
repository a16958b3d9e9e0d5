#include <gmock/gmock.h>

#include "analysis/efficiency/kernel_role.hpp"
#include "pytorch_kernels.hpp"
#include "simulated_job.hpp"

namespace gpuwhy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

using KernelTimes = std::vector<std::pair<std::string, double>>;

void run_kernels(SimulatedJob& job, const KernelTimes& milliseconds) {
  for (const auto& [name, time] : milliseconds) job.kernel(name, Nanos(time * millisecond));
}

/// Each step runs these on line 33, and 10 ms of other work on line 20.
Report busy_with(const KernelTimes& milliseconds) {
  SimulatedJob job;
  job.repeat(40, [&](SimulatedJob& run) {
    run.at(20).kernel("own_kernel", 10 * millisecond);
    run_kernels(run.at(33).in_module("Net", "Net").in_module("layers.7").in_module("part"),
                milliseconds);
  });
  return job.report();
}

void expect_only(const Report& report, const std::string& id, double low, double high) {
  ASSERT_THAT(finding_ids(report), ElementsAre(id));
  EXPECT_EQ(report.findings[0].place.where, "train.py:33");
  const Speedup gain = report.findings[0].speedup.value_or(Speedup{});
  EXPECT_NEAR(gain.low, low, 0.01);
  EXPECT_NEAR(gain.high, high, 0.01);
}

TEST(BusyGpu, FindsAttentionThatWritesItsScores) {
  using namespace kernels;
  const Report report = busy_with(
      {{product, 2}, {multiply, 2}, {add, 2}, {warp_softmax("forward"), 2}, {product, 2}});
  expect_only(report, "unfused-attention", 20.0 / 16, 20.0 / 12);
  EXPECT_THAT(report.findings[0].evidence,
              HasSubstr("10.0 ms a step (50%). They are in layers.*.part."));
  EXPECT_THAT(report.findings[0].fix, HasSubstr("by rounding"));
}

TEST(BusyGpu, FindsAttentionInTheBackwardPass) {
  using namespace kernels;
  expect_only(busy_with({{product, 1},
                         {product, 1},
                         {warp_softmax("backward"), 3},
                         {multiply, 3},
                         {product, 1},
                         {product, 1}}),
              "unfused-attention", 20.0 / 17, 20.0 / 12);
}

TEST(BusyGpu, TakesNoClassifiersSoftmaxForAttention) {
  using namespace kernels;
  EXPECT_THAT(
      finding_ids(busy_with({{product, 4}, {warp_softmax("forward", "true"), 2}, {product, 4}})),
      IsEmpty());
  EXPECT_THAT(finding_ids(busy_with({{product, 5}, {warp_softmax("forward"), 0.01}, {product, 5}})),
              IsEmpty());
}

TEST(BusyGpu, TakesNoWideClassifierForAttention) {
  using namespace kernels;
  EXPECT_THAT(finding_ids(busy_with({{product, 8}, {warp_softmax("forward"), 6}, {product, 1}})),
              IsEmpty());
  SimulatedJob job;
  job.repeat(40, [](SimulatedJob& run) {
    run.at(33).operation("aten::mm", "bf16[8192,768] bf16[768,32768]", 0,
                         [&] { run.kernel(product, 4 * millisecond); });
    run.kernel(warp_softmax("forward"), 4 * millisecond);
  });
  EXPECT_THAT(finding_ids(job.report()), IsEmpty());
}

TEST(BusyGpu, CallsNoOtherOptimizerAdam) {
  const Report report =
      busy_with({{kernels::on_lists("PointwiseOpScalarFunctor", "std::multiplies"), 6},
                 {kernels::on_lists("UnaryOpFunctor", "at::native::Sqrt"), 4},
                 {kernels::on_lists("PointwiseOpScalarFunctor", "std::divides"), 8}});
  ASSERT_THAT(finding_ids(report), ElementsAre("unfused-optimizer"));
  EXPECT_THAT(report.findings[0].evidence, Not(HasSubstr("Adam")));
  EXPECT_THAT(report.findings[0].fix, Not(HasSubstr("Use torch.optim.Adam")));
}

TEST(BusyGpu, FindsAdamOnListsButNotAFusedOne) {
  using namespace kernels;
  const KernelTimes update{{on_lists("TernaryOpScalarFunctor", "at::native::LerpFunctor"), 3},
                           {on_lists("BinaryOpScalarFunctor", "std::multiplies"), 2},
                           {on_lists("PointwiseOpScalarFunctor", "std::multiplies"), 3},
                           {on_lists("UnaryOpFunctor", "at::native::Sqrt"), 2},
                           {on_lists("BinaryOpScalarListFunctor", "std::divides"), 2},
                           {on_lists("BinaryOpScalarFunctor", "std::plus"), 2},
                           {on_lists("PointwiseOpScalarListFunctor", "std::divides"), 4}};
  expect_only(busy_with(update), "unfused-optimizer", 28.0 / 24, 28.0 / 17);
  EXPECT_THAT(finding_ids(busy_with({{on_lists("FusedAdamMathFunctor", "float"), 18}})), IsEmpty());
}

TEST(BusyGpu, CountsTheLaunchesOfAdamOnEachTensor) {
  using namespace kernels;
  SimulatedJob job;
  job.repeat(40, [](SimulatedJob& run) {
    run.at(20).kernel("own_kernel", 5 * millisecond);
    run.sync();
    for (int tensor = 0; tensor < 100; ++tensor) {
      for (const char* part : {"lerp_scalar_kernel", "addcmul_cuda_kernel", "sqrt_kernel_cuda",
                               "addcdiv_cuda_kernel"}) {
        run.at(33).kernel(lambda_of(part), 2 * microsecond);
        run.work(10 * microsecond);
      }
    }
  });
  const Report report = job.report();
  const auto found = std::ranges::find(report.findings, "unfused-optimizer", &Finding::id);
  ASSERT_NE(found, report.findings.end());
  EXPECT_THAT(found->evidence, HasSubstr("400 kernels a step"));
  EXPECT_NEAR(found->speedup.value_or(Speedup{}).high, 11.0 / 5.3, 0.1);
}

TEST(BusyGpu, RaisesElementwiseChainsOnlyForAFifthOrMore) {
  using namespace kernels;
  const auto chain = [](double each, int pairs = 4) {
    KernelTimes all;
    for (int pair = 0; pair < pairs; ++pair) all.insert(all.end(), {{add, each}, {multiply, each}});
    return all;
  };
  expect_only(busy_with(chain(1)), "unfused-elementwise", 18.0 / 12, 18.0 / 10);
  EXPECT_THAT(finding_ids(busy_with(chain(0.3))), IsEmpty());
  // Each of these passes over another tensor.
  EXPECT_THAT(finding_ids(busy_with(KernelTimes(8, {add, 1}))), IsEmpty());
  EXPECT_THAT(finding_ids(busy_with(chain(0.5, 20))), IsEmpty());
}

TEST(BusyGpu, RaisesElementwiseChainsWhereASlowHostMayHideSomeOfTheGain) {
  using namespace kernels;
  const auto report_with = [](Nanos launch_time) {
    SimulatedJob job;
    job.repeat(40, [&](SimulatedJob& run) {
      run.at(20).kernel("own_kernel", 10 * millisecond);
      for (int i = 0; i < 100; ++i) {
        run.at(33).work(launch_time - SimulatedJob::call_time);
        run.kernel(i % 10 == 0 ? product : i % 2 == 0 ? add : multiply, 100 * microsecond);
      }
    });
    return job.report();
  };
  const Report report = report_with(180 * microsecond);
  ASSERT_THAT(finding_ids(report), ElementsAre("unfused-elementwise"));
  EXPECT_NEAR(report.findings[0].speedup.value().low, 20.0 / 18, 0.02);
  EXPECT_THAT(finding_ids(report_with(198 * microsecond)), IsEmpty());
}

TEST(BusyGpu, FindsConversionsOfLayout) {
  using namespace kernels;
  expect_only(busy_with({{to_nhwc, 4}, {convolution, 6}}), "layout-conversion", 20.0 / 16,
              20.0 / 16);
  EXPECT_THAT(finding_ids(busy_with({{convolution, 6}})), IsEmpty());
}

Report with_normalization(std::uint32_t channels) {
  SimulatedJob job;
  job.repeat(40, [=](SimulatedJob& run) {
    run_kernels(run.at(33), {{kernels::to_nhwc, 2}, {kernels::convolution, 6}});
    run.at(34).kernel("void cudnn::bn_fw_tr_1C11_kernel_NCHW<float>()", 4 * millisecond, channels);
  });
  return job.report();
}

TEST(BusyGpu, HopesForMoreFromANormalizationThatLeavesTheGpuMostlyEmpty) {
  // 132 blocks of 128 threads are a sixteenth of what 132 SMs hold.
  expect_only(with_normalization(132), "layout-conversion", 12.0 / 10, 12 / (6 + 4.0 / 16));
}

TEST(BusyGpu, BlamesTheConvolutionForItsNormalizationsLayout) {
  const Report report = with_normalization(2048);
  expect_only(report, "layout-conversion", 12.0 / 10, 12.0 / 8);
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("normalizing"));
  EXPECT_THAT(busy_with({{kernels::to_nhwc, 4}, {kernels::convolution, 6}}).findings.at(0).evidence,
              HasSubstr("and back takes"));
}

TEST(BusyGpu, PromisesNoFewerConversionsAroundGroupNormalization) {
  const Report report = busy_with({{kernels::to_nhwc, 4},
                                   {kernels::convolution, 5},
                                   {kernels::lambda_of("GroupNormKernelImplInternal"), 1}});
  expect_only(report, "layout-conversion", 1, 20.0 / 16);
}

TEST(BusyGpu, LeavesAConvolutionItsHostWork) {
  SimulatedJob job;
  job.repeat(40, [](SimulatedJob& run) {
    for (int layer = 0; layer < 100; ++layer) {
      run.at(33).work(40 * microsecond);
      run.kernel(kernels::to_nhwc, 3 * microsecond);
      run.kernel(kernels::convolution, 5 * microsecond);
    }
    run.sync();
  });
  EXPECT_THAT(finding_ids(job.report()), ElementsAre("launch-bound"));
}

TEST(BusyGpu, BlamesTheAddressWhereSidesAreAligned) {
  SimulatedJob job;
  job.repeat(40, [](SimulatedJob& run) {
    run.at(33).operation("aten::mm", "bf16[8192,768] bf16[768,4096]", 0,
                         [&] { run.kernel(kernels::unaligned, 6 * millisecond); });
  });
  EXPECT_THAT(job.report().findings.at(0).fix, HasSubstr("at an odd address"));
}

TEST(BusyGpu, TakesACompilersKernelsToHaveTheTypeOfMostProducts) {
  const auto evidence = [](double narrow_ms) {
    return busy_with(
               {{kernels::plain, 8}, {kernels::product, narrow_ms}, {"triton_poi_fused_0", 8}})
        .findings.at(0)
        .evidence;
  };
  EXPECT_THAT(evidence(1), HasSubstr("Other kernels in 32 bits"));
  EXPECT_THAT(evidence(16), Not(HasSubstr("Other kernels")));
}

TEST(BusyGpu, FindsUnalignedProductsByNameAlone) {
  const Report report = busy_with({{kernels::unaligned, 10}});
  expect_only(report, "unaligned-matmul", 20 / (10 + 10 / std::sqrt(8)), 20 / 11.25);
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("align1"));
}

TEST(BusyGpu, KnowsWhichLoadsAreWhole) {
  const auto bytes = [](const std::string& name) {
    return traits_of_kernel("void cutlass::Kernel2<cutlass_80_" + name + ">()").load_bytes;
  };
  EXPECT_EQ(bytes("tensorop_s1688gemm_128x128_32x3_nn_align1"), 4);
  EXPECT_EQ(bytes("tensorop_s1688gemm_128x128_32x3_nn_align4"), 0);
  EXPECT_EQ(bytes("tensorop_bf16_s16816gemm_relu_bf16_128x128_32x4_tn_align4"), 8);
  EXPECT_EQ(bytes("tensorop_bf16_s16816gemm_relu_bf16_128x128_32x4_tn_align8"), 0);
  EXPECT_EQ(bytes("tensorop_s1688bf16gemm_128x128_16x4_nn_align4"), 0);
  EXPECT_EQ(bytes("tensorop_d884gemm_64x32_16x4_nn_align1"), 0);
  EXPECT_EQ(bytes("simt_sgemm_128x32_8x5_nn_align1"), 0);
}

TEST(BusyGpu, NamesTheOddSideAndTheNextGoodOne) {
  SimulatedJob job;
  job.repeat(40, [](SimulatedJob& run) {
    run.at(20).operation("aten::mm", "bf16[8192,8192] bf16[8192,32768]", 0,
                         [&] { run.kernel(kernels::product, 8 * millisecond); });
    run.at(33).operation("aten::mm", "bf16[8192,768] bf16[768,50257]", 0,
                         [&] { run.kernel(kernels::unaligned, 6 * millisecond); });
  });
  const Finding finding = job.report().findings.at(0);
  EXPECT_EQ(finding.title, "A matrix side of 50,257 forces slow kernels");
  EXPECT_THAT(finding.evidence,
              HasSubstr("They reach 105 TFLOP/s, and this job's aligned ones 550 TFLOP/s."));
  EXPECT_THAT(finding.fix, HasSubstr("a multiple of 64: 50,304."));
}

TEST(BusyGpu, AdvisesInTheFrameworksWords) {
  using namespace kernels;
  const auto finding_in = [](const std::function<void(SimulatedJob&)>& move) {
    SimulatedJob job;
    job.repeat(40, [&](SimulatedJob& run) {
      move(run.at(33));
      run_kernels(run, {{product, 2}, {add, 2}, {warp_softmax("forward"), 2}, {product, 2}});
      run.sync();
    });
    return job.report().findings.at(0);
  };
  EXPECT_THAT(finding_in([](SimulatedJob&) {}).fix, HasSubstr("F.scaled_dot_product_attention"));
  const Finding found = finding_in([](SimulatedJob& job) {
    job.into("transformers/models/llama/modeling_llama.py", "eager_attention_forward")
        .with_setting("attn_implementation", "eager", "train.py:4");
  });
  EXPECT_THAT(found.fix, HasSubstr("Set it to \"sdpa\""));
  EXPECT_EQ(found.setting.value_or(Setting{}).where, "train.py:4");
}

TEST(BusyGpu, LetsAutocastShortenOnlyWhatHasThirtyTwoBits) {
  const auto report_on = [](const std::string& other) {
    SimulatedJob job;
    job.repeat(40, [&](SimulatedJob& run) {
      run_kernels(run.at(33), {{kernels::plain, 16}, {other, 8}});
    });
    return job.report();
  };
  const Report wide = report_on(kernels::add);
  expect_only(wide, "no-tensor-cores", 24.0 / 12, 24.0 / 5);
  EXPECT_THAT(wide.findings[0].evidence, HasSubstr("Other kernels in 32 bits take 33%."));
  const Report narrow = report_on(kernels::narrow_add);
  expect_only(narrow, "no-tensor-cores", 24.0 / 12, 24.0 / 9);
  EXPECT_THAT(narrow.findings[0].evidence, Not(HasSubstr("Other kernels")));
}

}  // namespace
}  // namespace gpuwhy::testing
