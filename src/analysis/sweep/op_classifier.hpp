#pragma once

#include "analysis/kernel_class.hpp"
#include "analysis/profile/subject.hpp"
#include "analysis/sweep/gap.hpp"

namespace gpuwhy {

inline double blocks_of(const LaunchShape& shape) {
  return 1.0 * shape.grid[0] * shape.grid[1] * shape.grid[2];
}

class OpClassifier {
 public:
  explicit OpClassifier(const Catalog& catalog)
      : catalog_{catalog}, by_name_(catalog.names.size()) {}

  CostKind operator()(const GpuOp& op) {
    if (op.migration == Migration::fault) return CostKind::page_fault;
    if (op.kind != OpKind::kernel) {
      if (is_bulk(op, CopyDirection::host_to_device) ||
          is_bulk(op, CopyDirection::device_to_host)) {
        return op.pageable ? CostKind::pageable_transfer : CostKind::pinned_transfer;
      }
      const bool is_readback = op.direction == CopyDirection::device_to_host;
      return is_readback ? CostKind::small_readback : CostKind::device_copy;
    }
    std::optional<CostKind>& named = by_name_[op.name];
    if (!named) named = of_name(catalog_.names[op.name]);
    if (*named >= CostKind::communication) return *named;
    if (op.end - op.start < least_tunable_kernel) return CostKind::compute;
    const double blocks = blocks_of(op.shape);
    return blocks > 0 && blocks * 4 <= catalog_.gpus[op.gpu].sm_count ? CostKind::small_grid
                                                                      : *named;
  }

 private:
  /// A shorter kernel is bound by latency, whatever its grid or its arithmetic.
  static constexpr Nanos least_tunable_kernel = 20 * microsecond;

  static CostKind of_name(std::string_view name) {
    const KernelClass kernel = classify_kernel(name);
    if (kernel == KernelClass::communication) {
      return is_point_to_point(name) ? CostKind::point_to_point : CostKind::communication;
    }
    return kernel == KernelClass::plain_matrix_math ? CostKind::plain_matrix_math
                                                    : CostKind::compute;
  }

  const Catalog& catalog_;
  std::vector<std::optional<CostKind>> by_name_;
};

}  // namespace gpuwhy
