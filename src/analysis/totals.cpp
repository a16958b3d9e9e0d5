#include "analysis/totals.hpp"

#include <algorithm>
#include <bit>

#include "analysis/host/activity.hpp"

namespace gpuwhy {
namespace {

template <class Map>
auto largest_first(const Map& totals) {
  std::vector<typename Map::mapped_type> list;
  list.reserve(totals.size());
  for (const auto& [key, total] : totals) list.push_back(total);
  std::stable_sort(list.begin(), list.end(),
                   [](const auto& a, const auto& b) { return a.total_ns > b.total_ns; });
  return list;
}

}  // namespace

std::string_view copy_kind(const GpuOp& op) {
  constexpr std::string_view directions[] = {"copy",           "host-to-device",
                                             "device-to-host", "device-to-device",
                                             "peer-to-peer",   "host-to-host"};
  return op.kind == OpKind::memset ? "memset" : directions[static_cast<int>(op.direction)];
}

void Totals::fill(Report& report) const {
  report.kernels = largest_first(kernels);
  report.copies = largest_first(copies);
  report.ranges = largest_first(ranges);
}

void OpTally::add(const GpuOp& op, const Launch* launch, bool is_steady) {
  const Nanos duration = op.end - op.start;
  if (launch != nullptr) by_name_[launch->range].launched_inside += duration;
  if (op.kind != OpKind::kernel) {
    CopyTotal& copy = copies_[{op.kind, op.direction, op.pageable}];
    if (copy.count++ == 0) {
      copy.kind = copy_kind(op);
      copy.pageable = op.pageable;
    }
    copy.bytes += op.bytes;
    copy.total_ns += duration;
    return;
  }
  Named& kernel = by_name_[op.name];
  ++kernel.count;
  kernel.total += duration;
  kernel.steady_count += is_steady;
  kernel.steady_total += is_steady ? duration : 0;
  kernel.steady_gpus |= std::uint64_t{is_steady} << op.gpu % 64;
  if (duration > kernel.longest) {
    kernel.longest = duration;
    kernel.shape = op.shape;
  }
}

void OpTally::add_to(Totals& totals, const EventSource& source) const {
  const std::vector<std::string>& names = source.catalog().names;
  for (std::size_t id = 0; id < names.size(); ++id) {
    const Named& named = by_name_[id];
    if (named.count == 0) continue;
    KernelTotal& kernel = totals.kernels[names[id]];
    if (kernel.count == 0 || named.longest > kernel.longest_ns) {
      kernel.name = names[id];
      kernel.shape = named.shape;
      kernel.longest_ns = named.longest;
    }
    kernel.steady_count += named.steady_count;
    kernel.steady_ns += named.steady_total;
    kernel.steady_gpus += std::popcount(named.steady_gpus);
    kernel.count += named.count;
    kernel.total_ns += named.total;
  }
  for (const auto& [key, copy] : copies_) {
    CopyTotal& sum = totals.copies[{copy.kind, copy.pageable}];
    sum.kind = copy.kind;
    sum.pageable = copy.pageable;
    sum.count += copy.count;
    sum.bytes += copy.bytes;
    sum.total_ns += copy.total_ns;
  }

  std::vector<RangeTotal*> range_of(names.size());
  for (Cursor ranges{source.ranges()}; const Range* range = ranges.next();) {
    if (range->kind != RangeKind::annotation) continue;
    RangeTotal*& total = range_of[range->name];
    if (total == nullptr) {
      const std::string family{range_family(names[range->name])};
      total = &totals.ranges.try_emplace(family, RangeTotal{family}).first->second;
      if (range->name != 0) total->gpu_ns += by_name_[range->name].launched_inside;
    }
    ++total->count;
    total->total_ns += range->end - range->start;
  }
}

}  // namespace gpuwhy
