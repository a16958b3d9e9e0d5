#pragma once

#include <mutex>
#include <unordered_map>

#include "tracer/hooks/hook_arguments.hpp"
#include "tracer/row_queue.hpp"

namespace gpuwhy {

/// Makes the rows for allocations, since a CUPTI that comes and goes misses some. Thread-safe.
class AllocationLog {
 public:
  explicit AllocationLog(RowQueue& rows) : rows_{rows} {}

  void add(const Allocation& block, CUdevice device, Correlation call) {
    const MemoryEvent row{wire::now(), block.bytes, 0,    GpuId(device),
                          block.kind,  false,       call, block.address};
    const std::lock_guard lock{mutex_};
    // Without its release, a block would pass for a leak.
    if (blocks_.size() >= max_blocks) return;
    blocks_[block.address] = row;
    rows_.add_lasting(row);
  }

  /// Call it before the driver may give the address to another thread.
  void release(std::uint64_t address) {
    const std::lock_guard lock{mutex_};
    const auto block = blocks_.extract(address);
    if (!block) return;
    MemoryEvent& row = block.mapped();
    std::tie(row.start, row.released, row.call) = std::tuple{wire::now(), true, 0};
    rows_.add_lasting(row);
  }

 private:
  static constexpr std::size_t max_blocks = 1 << 17;

  RowQueue& rows_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, MemoryEvent> blocks_;
};

}  // namespace gpuwhy
