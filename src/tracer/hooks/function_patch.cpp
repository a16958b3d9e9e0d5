#include "tracer/hooks/function_patch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

namespace gpuwhy {
namespace {

#if defined(__x86_64__)
constexpr bool knows_instructions = true;
#else
constexpr bool knows_instructions = false;
#endif

constexpr std::size_t jump_bytes = 5;
/// A far jump to the replacement, and then the moved instructions with a jump back.
constexpr std::size_t stub_bytes = 48;
constexpr std::size_t far_jump_bytes = 16;
/// A jump reaches 2 GiB, some of which is left for the library's own size.
constexpr std::intptr_t largest_library = 256 << 20;
constexpr std::intptr_t farthest_stub = INT32_MAX - largest_library;

std::intptr_t distance_between(const void* from, const void* to) {
  return reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from);
}

template <class Number>
std::string code_bytes(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string jump_code(const char* from, const char* to) {
  return "\xE9" + code_bytes(std::int32_t(distance_between(from + jump_bytes, to)));
}

/// The instruction at `from`, as it must read at `to`. Empty unless a prologue may hold it.
std::string moved_instruction(const char* from, const char* to) {
  const std::string_view code{from, 10};
  const auto is_push = [](char byte) { return (byte & 0xF8) == 0x50; };
  if (is_push(code[0])) return {from, 1};
  if (code[0] == '\x41' && is_push(code[1])) return {from, 2};
  if (code.starts_with("\x48\x89\xE5")) return {from, 3};      // mov %rsp,%rbp
  if (code.starts_with("\x48\x83\xEC")) return {from, 4};      // sub $imm8,%rsp
  if (code.starts_with("\x48\x81\xEC")) return {from, 7};      // sub $imm32,%rsp
  if (code.starts_with("\xF3\x0F\x1E\xFA")) return {from, 4};  // endbr64
  if (!code.starts_with("\x81\x3D")) return {};                // cmpl $imm32,offset(%rip)
  std::int32_t offset = 0;
  std::memcpy(&offset, from + 2, sizeof offset);
  const std::intptr_t moved = offset + distance_between(to, from);
  if (moved != std::int32_t(moved)) return {};
  return std::string{code}.replace(2, sizeof offset, code_bytes(std::int32_t(moved)));
}

bool write_stub(const FunctionPatch& patch, char* stub) {
  const auto* function = static_cast<const char*>(patch.function);
  char* original = stub + far_jump_bytes;
  std::string code;
  while (code.size() < jump_bytes) {
    const std::string next = moved_instruction(function + code.size(), original + code.size());
    if (next.empty()) return false;
    code += next;
  }
  code += jump_code(original + code.size(), function + code.size());
  std::ranges::copy(code, original);
  // movabs $replacement,%r11; jmp *%r11. Reading the address as data would miss the cache.
  std::ranges::copy("\x49\xBB" + code_bytes(patch.replacement) + "\x41\xFF\xE3", stub);
  // Other threads may call the function as soon as it is patched.
  std::atomic_ref{*patch.original}.store(original, std::memory_order_release);
  return true;
}

/// A process with a framework has gigabytes of libraries in a row, with few gaps between them.
char* map_near(char* place, std::size_t size) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> maps{std::fopen("/proc/self/maps", "re"),
                                                             std::fclose};
  std::intptr_t free_from = 0;
  for (char line[PATH_MAX + 128]; maps && std::fgets(line, sizeof line, maps.get()) != nullptr;) {
    char* dash = nullptr;
    const auto start = std::intptr_t(std::strtoull(line, &dash, 16));
    // Each gap is tried at both ends.
    for (const std::intptr_t at : {free_from, start - std::intptr_t(size)}) {
      const std::intptr_t offset = at - distance_between(nullptr, place);
      if (start - free_from < std::intptr_t(size) || std::abs(offset) >= farthest_stub) continue;
      void* memory =
          ::mmap(place + offset, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory == place + offset) return place + offset;
      if (memory != MAP_FAILED) ::munmap(memory, size);
    }
    free_from = std::intptr_t(std::strtoull(dash + 1, nullptr, 16));
  }
  return nullptr;
}

}  // namespace

bool patch_functions(std::span<const FunctionPatch> patches) {
  if (!knows_instructions || patches.empty()) return false;
  const auto [first, last] = std::ranges::minmax(patches, {}, &FunctionPatch::function);
  char* text = static_cast<char*>(first.function) -
               distance_between(nullptr, first.function) % ::sysconf(_SC_PAGESIZE);
  const std::size_t text_size = distance_between(text, last.function) + sizeof(std::uint64_t);
  const auto page = std::size_t(::sysconf(_SC_PAGESIZE));
  const std::size_t size = (patches.size() * stub_bytes / page + 1) * page;
  char* stubs = text_size < largest_library ? map_near(text, size) : nullptr;
  if (stubs == nullptr) return false;
  bool is_ready = true;
  for (std::size_t i = 0; i < patches.size(); ++i)
    is_ready = is_ready && write_stub(patches[i], stubs + i * stub_bytes);
  // Other threads may be running the code beside these functions.
  if (!is_ready || ::mprotect(stubs, size, PROT_READ | PROT_EXEC) != 0 ||
      ::mprotect(text, text_size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    ::munmap(stubs, size);
    return false;
  }
  for (std::size_t i = 0; i < patches.size(); ++i) {
    auto* function = static_cast<char*>(patches[i].function);
    // One store, so that a thread that arrives finds the old code or the new.
    std::uint64_t word = 0;
    std::memcpy(&word, function, sizeof word);
    const char* target = static_cast<const char*>(patches[i].replacement);
    if (std::abs(distance_between(function, target)) >= farthest_stub)
      target = stubs + i * stub_bytes;
    std::memcpy(&word, jump_code(function, target).data(), jump_bytes);
    std::memcpy(function, &word, sizeof word);
  }
  ::mprotect(text, text_size, PROT_READ | PROT_EXEC);
  return true;
}

}  // namespace gpuwhy
