#include "tracer/hooks/function_patch.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <string>

namespace gpuwhy {
namespace {

#if defined(__x86_64__)

using namespace std::string_literals;
using Answer = int (*)();

/// In a page of its own, with a word of 7 at byte 256.
Answer function_of(const std::string& code) {
  void* page = ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::ranges::copy(code, static_cast<char*>(page));
  static_cast<char*>(page)[256] = 7;
  ::mprotect(page, 4096, PROT_READ | PROT_EXEC);
  return reinterpret_cast<Answer>(page);
}

void* unpatched = nullptr;
int ten_more() { return 10 + reinterpret_cast<Answer>(unpatched)(); }

bool patch(Answer function) {
  const FunctionPatch one{reinterpret_cast<void*>(function), reinterpret_cast<void*>(ten_more),
                          &unpatched};
  return patch_functions({&one, 1});
}

const std::string returns_one = "\xB8\x01\0\0\0\xC3"s;

TEST(FunctionPatch, MovesThePrologueOfDriver575) {
  // push %rbp; mov %rsp,%rbp; push %r12; sub $8,%rsp; leave
  const Answer function =
      function_of("\x55\x48\x89\xE5\x41\x54\x48\x83\xEC\x08\xC9"s + returns_one);
  ASSERT_TRUE(patch(function));
  EXPECT_EQ(function(), 11);
}

TEST(FunctionPatch, KeepsWhatThePrologueOfDriver595Compares) {
  // cmpl $7,246(%rip); sete %al; movzbl %al,%eax; ret
  const Answer function = function_of("\x81\x3D\xF6\0\0\0\x07\0\0\0\x0F\x94\xC0\x0F\xB6\xC0\xC3"s);
  ASSERT_TRUE(patch(function));
  EXPECT_EQ(function(), 11);
}

TEST(FunctionPatch, FindsTheOnlyGapAmongLibraries) {
  constexpr std::size_t side = std::size_t{2} << 30;
  auto* all = static_cast<char*>(
      ::mmap(nullptr, 2 * side, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  ASSERT_NE(all, MAP_FAILED);
  char* page = all + side;
  ::mprotect(page, 4096, PROT_READ | PROT_WRITE);
  std::ranges::copy("\x55\x48\x89\xE5\x41\x54\xC9"s + returns_one, page);
  ::mprotect(page, 4096, PROT_READ | PROT_EXEC);
  const auto function = reinterpret_cast<Answer>(page);
  EXPECT_FALSE(patch(function));
  ::munmap(page + (std::size_t{1500} << 20), 4096);
  ASSERT_TRUE(patch(function));
  EXPECT_EQ(function(), 11);
  ::munmap(all, 2 * side);
}

TEST(FunctionPatch, LeavesAnUnknownPrologueAlone) {
  const Answer function = function_of(returns_one);
  EXPECT_FALSE(patch(function));
  EXPECT_EQ(function(), 1);
}

#endif

}  // namespace
}  // namespace gpuwhy
