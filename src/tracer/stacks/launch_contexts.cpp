#include "tracer/stacks/launch_contexts.hpp"

#include <algorithm>
#include <bit>

#include "tracer/scramble.hpp"

namespace gpuwhy {
namespace {

/// Where sizes vary, contexts never stop being new. So a kernel gets only this many more samples
/// each time that its launches double.
constexpr std::uint32_t samples_per_doubling = 16;

std::uint64_t joined_context(std::uint64_t context, std::uint64_t more) {
  return scrambled(context << 32 ^ context ^ more * 0x9E3779B97F4A7C15);
}

}  // namespace

std::optional<LaunchContexts::Unseen> LaunchContexts::add(std::uintptr_t what, std::uint64_t grid,
                                                          bool is_kernel, History& history) {
  const std::uint64_t sized = joined_context(scrambled(what), grid);
  Unseen launch{joined_context(sized, history[0]), sized, scrambled(what) % kernels_.size(), false};
  for (const std::uint64_t earlier : history) {
    launch.long_context = joined_context(launch.long_context, earlier);
  }
  if (is_kernel) {
    std::shift_right(history.begin(), history.end(), 1);
    history[0] = sized;
  }
  Kernel& kernel = kernels_[launch.kernel];
  const std::uint32_t launches = kernel.launches.fetch_add(1, std::memory_order_relaxed) + 1;
  if (kernel.samples >= samples_per_doubling * std::bit_width(launches)) return std::nullopt;
  launch.is_short_one_new = !has(launch.short_context);
  if (!launch.is_short_one_new && has(launch.long_context)) return std::nullopt;
  return launch;
}

void LaunchContexts::mark_sampled(const Unseen& launch) {
  insert(launch.short_context);
  insert(launch.long_context);
  ++kernels_[launch.kernel].samples;
}

bool LaunchContexts::has(std::uint64_t context) const {
  return (sampled_[context / 64 % sampled_.size()] >> context % 64 & 1) != 0;
}

void LaunchContexts::insert(std::uint64_t context) {
  sampled_[context / 64 % sampled_.size()] |= std::uint64_t{1} << context % 64;
}

}  // namespace gpuwhy
