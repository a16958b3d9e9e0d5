#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "model/events.hpp"

namespace gpuwhy {

/// What an operation shows of the loop that it is part of.
namespace trait {
enum : std::uint8_t {
  optimizer = 1,
  backward = 2,
  attention = 4,
  norm = 8,
  upload = 16,
  readback = 32,
  begins_graph = 64,
  matmul = 128,
};
}

/// Goes by the names that PyTorch, cuDNN, Apex and the attention libraries give their kernels.
std::uint8_t kernel_traits(std::string_view name);

/// CUPTI gives the nodes within a graph's loop or branch no correlation.
inline bool is_conditional_node(const GpuOp& op) { return op.in_graph && op.correlation == 0; }

inline std::uint64_t hash_with(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return (hash ^ hash >> 29) | 1;
}

/// What the search for steps needs of an operation. Many are held at a time.
struct OpDigest {
  Nanos start = 0;
  Nanos end = 0;
  std::uint32_t symbol = 0;  ///< A kernel's name, or a copy's direction.
  std::uint32_t shape = 0;   ///< A hash of the grid or the size.
  float blocks = 0;
  std::uint8_t traits = 0;
  bool is_kernel = false;
  bool in_graph = false;
  bool is_conditional = false;
  bool follows_gap = false;
  bool is_trial = false;   ///< A compiler ran it to tune a kernel.
  bool is_marked = false;  ///< The job said that a step begins here.

  NameId name() const { return symbol >> 3; }
};

/// Digests the operations of one lane, in order.
class Digester {
 public:
  [[gnu::always_inline]] void digest(const GpuOp& op, std::uint8_t name_traits, OpDigest& out) {
    const bool is_kernel = op.kind == OpKind::kernel;
    const bool begins_graph = op.in_graph && !is_conditional_node(op) &&
                              (!last_graph_ || is_later(op.correlation, *last_graph_));
    if (begins_graph) last_graph_ = op.correlation;
    const Nanos gap = std::clamp<Nanos>(op.start - busy_until_, 0, second);
    const bool after_gap = gap > least_gap && gap > least_gap_factor * usual_gap_;
    usual_gap_ = std::max(gap > least_gap ? 0 : gap, usual_gap_ - usual_gap_ / 16);
    const auto& grid = op.shape.grid;
    out.start = op.start;
    out.end = op.end;
    out.symbol = op.name << 3 | (is_kernel ? 7 : op.kind == OpKind::memset ? 6 : int(op.direction));
    out.shape = hash_with(op.bytes + grid[0], std::uint64_t{grid[1]} << 32 | grid[2]);
    out.blocks = float(grid[0]) * float(grid[1]) * float(grid[2]);
    out.traits = name_traits | (begins_graph ? trait::begins_graph : 0) |
                 (op.direction == CopyDirection::host_to_device ? trait::upload : 0) |
                 (op.direction == CopyDirection::device_to_host ? trait::readback : 0);
    out.is_kernel = is_kernel;
    out.in_graph = op.in_graph;
    out.is_conditional = is_conditional_node(op);
    out.follows_gap = after_gap && ops_since_gap_ <= most_ops_between_gaps;
    ops_since_gap_ = after_gap ? 1 : ops_since_gap_ + 1;
    busy_until_ = std::max(busy_until_, op.end);
  }

 private:
  /// Far longer than a launch takes.
  static constexpr Nanos least_gap = 200 * microsecond;
  /// Among gaps that are all nearly so long, a slow call of the driver sets no step apart.
  static constexpr Nanos least_gap_factor = 4;
  /// Tracing itself can pause a job at regular distances, of about 100,000 kernels.
  static constexpr std::uint64_t most_ops_between_gaps = 20'000;

  std::optional<Correlation> last_graph_;
  Nanos busy_until_ = -2 * max_time;
  Nanos usual_gap_ = 0;  ///< The longest short one of late.
  std::uint64_t ops_since_gap_ = 0;
};

/// Consecutive digests, by their positions.
struct OpRange {
  std::size_t first = 0;
  std::size_t last = 0;
  bool opens_window = false;  ///< Tracing was paused just before it.
  bool closes_window = false;

  std::size_t size() const { return last - first; }
};

}  // namespace gpuwhy
