#include "tracer/stacks/launch_contexts.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "tracer/stacks/launch_grid.hpp"

namespace gpuwhy {
namespace {

struct SampledThread {
  std::unique_ptr<LaunchContexts> contexts = std::make_unique<LaunchContexts>();
  LaunchContexts::History history{};

  /// A letter is a kernel, and a dot a copy. Gives S or L for a new short or long context.
  std::string launch(std::string_view work, std::uint64_t grid = 1, bool has_time = true) {
    std::string marks;
    for (const char what : work) {
      const auto unseen = contexts->add(what, grid, what != '.', history);
      marks += !unseen ? '-' : unseen->is_short_one_new ? 'S' : 'L';
      if (unseen && has_time) contexts->mark_sampled(*unseen);
    }
    return marks;
  }
};

TEST(LaunchContexts, AsksForEachPlaceInAStepOnce) {
  SampledThread thread;
  EXPECT_EQ(thread.launch("nggg.a.gxy"), "SSSLSSSSSS");
  thread.launch("nggg.a.gxy");
  EXPECT_EQ(thread.launch("nggg.a.gxy"), "----------");
  EXPECT_EQ(thread.launch("n", 2), "S");
}

TEST(LaunchContexts, AsksAgainUntilThereIsTime) {
  SampledThread thread;
  thread.launch("abcdefgh", 1, false);
  EXPECT_EQ(thread.launch("abcdefgh", 1, false), "SSSSSSSS");
}

TEST(LaunchContexts, AsksEverLessOftenWhereSizesVary) {
  SampledThread thread;
  int samples = 0;
  for (int grid = 0; grid < 100'000; ++grid) samples += thread.launch("a", grid) == "-" ? 0 : 1;
  EXPECT_EQ(samples, 16 * 17);
}

TEST(LaunchGrid, IsTheSameThroughEveryFunction) {
  const auto runtime = [](CUpti_CallbackId id, const auto& given) {
    return grid_reader(CUPTI_CB_DOMAIN_RUNTIME_API, id)(&given);
  };
  const auto driver = [](CUpti_CallbackId id, const auto& given) {
    return grid_reader(CUPTI_CB_DOMAIN_DRIVER_API, id)(&given);
  };
  const auto plain = [&](dim3 grid) {
    return runtime(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                   cudaLaunchKernel_v7000_params{.gridDim = grid});
  };
  const std::uint64_t grid = plain({5, 6, 7});
  EXPECT_NE(grid, plain({5, 7, 6}));
  const cudaLaunchConfig_t by_runtime{.gridDim = {5, 6, 7}};
  EXPECT_EQ(grid, runtime(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060,
                          cudaLaunchKernelExC_v11060_params{&by_runtime}));
  EXPECT_EQ(grid, driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                         cuLaunchKernel_params{nullptr, 5, 6, 7}));
  const CUlaunchConfig by_driver{5, 6, 7};
  constexpr auto extended = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx;
  EXPECT_EQ(grid, driver(extended, cuLaunchKernelEx_params{&by_driver}));
  EXPECT_EQ(0, driver(extended, cuLaunchKernelEx_params{nullptr}));
}

}  // namespace
}  // namespace gpuwhy
