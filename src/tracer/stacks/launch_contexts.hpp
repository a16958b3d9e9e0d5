#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace gpuwhy {

/// Knows which kernels have been sampled after which others. The analysis lends a launch the stack
/// of one with the same context, so one sample of each is worth more than many of some.
/// Thread-safe and free of locks; threads that race only take a sample twice.
class LaunchContexts {
 public:
  /// The last kernels of one thread, the latest first.
  using History = std::array<std::uint64_t, 8>;

  struct Unseen {
    std::uint64_t short_context;  ///< With the kernel before it.
    std::uint64_t long_context;   ///< With all of the history.
    std::size_t kernel;
    bool is_short_one_new;
  };

  /// `what` tells kernels, or else functions, apart. Only a kernel joins the history.
  std::optional<Unseen> add(std::uintptr_t what, std::uint64_t grid, bool is_kernel,
                            History& history);
  void mark_sampled(const Unseen& launch);

 private:
  struct Kernel {
    std::atomic<std::uint32_t> launches = 0;
    std::atomic<std::uint32_t> samples = 0;
  };

  bool has(std::uint64_t context) const;
  void insert(std::uint64_t context);

  std::array<Kernel, 4096> kernels_;
  /// A bit for each context. Of 5,000, one in 200 is taken for another.
  std::array<std::atomic<std::uint64_t>, 1 << 14> sampled_{};
};

}  // namespace gpuwhy
