#include "support/kernel_title.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(KernelTitle, DropsReturnTypeNamespacesAndParameters) {
  const std::pair<const char*, const char*> cases[] = {
      {"void at::native::(anonymous namespace)::fill<c10::Half, 4>(int)", "fill<Half, 4>"},
      {"void at::<unnamed>::fill<float, (int)4>(T1 *)", "fill<float, (int)4>"},
      {"std::enable_if<(((4)>(0)))&&traits<float>::ok, void>::type demo::norm<float, 4>(float*)",
       "norm<float, 4>"},
      {"std::enable_if<T2>(int)0&&vllm::convert<T1>::exists, void>::type vllm::norm<(int)8>(T1 *)",
       "norm<(int)8>"},
      {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(P<float const>)",
       "kernel<int, float>"},
      {"std::enable_if<(4)<(8), void>::type (anonymous namespace)::scan<4>(int)", "scan<4>"},
      {"std::enable_if<N > 0, void>::type scan<4>", "scan<4>"},
      {"decltype (f((1)>(0))) scan<4>(int)", "scan<4>"},
      {"void scan<((4)>(0)), (4)<(8)>(int)", "scan<((4)>(0)), (4)<(8)>"},
      {"void deep_ep::internode::dispatch<false, 4>(int4*)", "dispatch<false, 4>"},
      {"ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)", "ncclDevKernel_SendRecv"},
      {"scan<A<int> const, unsigned int>", "scan<A<int> const, unsigned int>"},
      {"CUDA graph 2", "CUDA graph 2"},
      {"(unnamed kernel)", "(unnamed kernel)"}};
  for (const auto& [name, title] : cases) EXPECT_EQ(kernel_title(name), title);
}

TEST(KernelFunction, KeepsItsNamespaces) {
  EXPECT_EQ(kernel_function("void a::<unnamed>::b<c::D>(int)"), "a::<unnamed>::b");
  EXPECT_EQ(kernel_function("(anonymous namespace)::b(int)"), "(anonymous namespace)::b");
}

}  // namespace
}  // namespace gpuwhy
