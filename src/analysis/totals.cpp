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

void add_copies(CopyTotal& sum, const CopyTotal& copy) {
  sum.kind = copy.kind;
  sum.pageable = copy.pageable;
  sum.count += copy.count;
  sum.bytes += copy.bytes;
  sum.total_ns += copy.total_ns;
  sum.untraced_count += copy.untraced_count;
  sum.untraced_bytes += copy.untraced_bytes;
  sum.untraced_ns += copy.untraced_ns;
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

void OpTally::add(const GpuOp& op, const Launch* launch, bool is_steady, double untraced) {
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
    copy.untraced_count += untraced;
    copy.untraced_bytes += untraced * double(op.bytes);
    copy.untraced_ns += untraced * double(duration);
    return;
  }
  Named& kernel = by_name_[op.name];
  ++kernel.count;
  kernel.total += duration;
  kernel.untraced_count += untraced;
  kernel.untraced_ns += untraced * double(duration);
  kernel.steady_count += is_steady;
  kernel.steady_total += is_steady ? duration : 0;
  kernel.steady_gpus |= std::uint64_t{is_steady} << op.gpu % 64;
  if (duration > kernel.longest) {
    kernel.longest = duration;
    kernel.shape = op.shape;
  }
}

void OpTally::merge(const OpTally& other) {
  for (std::size_t id = 0; id < by_name_.size(); ++id) {
    Named& sum = by_name_[id];
    const Named& part = other.by_name_[id];
    if (part.longest >= sum.longest)
      std::tie(sum.longest, sum.shape) = std::tie(part.longest, part.shape);
    sum.count += part.count;
    sum.total += part.total;
    sum.steady_count += part.steady_count;
    sum.steady_total += part.steady_total;
    sum.steady_gpus |= part.steady_gpus;
    sum.untraced_count += part.untraced_count;
    sum.untraced_ns += part.untraced_ns;
    sum.launched_inside += part.launched_inside;
  }
  for (const auto& [key, copy] : other.copies_) add_copies(copies_[key], copy);
}

void OpTally::add_to(Totals& totals, const EventSource& source, std::size_t weight) const {
  const auto unseen = [others = double(weight - 1)](auto traced, double untraced) {
    return untraced + others * (double(traced) + untraced);
  };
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
    kernel.untraced_count += unseen(named.count, named.untraced_count);
    kernel.untraced_ns += unseen(named.total, named.untraced_ns);
  }
  for (auto [key, copy] : copies_) {
    copy.untraced_count = unseen(copy.count, copy.untraced_count);
    copy.untraced_bytes = unseen(copy.bytes, copy.untraced_bytes);
    copy.untraced_ns = unseen(copy.total_ns, copy.untraced_ns);
    add_copies(totals.copies[{copy.kind, copy.pageable}], copy);
  }

  std::vector<RangeTotal*> range_of(names.size());
  const Interval time = source.catalog().range.time;
  for (Cursor ranges{source.rows<Range>(time)}; const Range* range = ranges.next();) {
    if (range->kind != RangeKind::annotation) continue;
    RangeTotal*& total = range_of[range->name];
    if (total == nullptr) {
      const std::string family{range_family(names[range->name])};
      total = &totals.ranges.try_emplace(family, RangeTotal{family}).first->second;
      if (range->name != 0) total->gpu_ns += by_name_[range->name].launched_inside;
    }
    ++total->count;
    total->total_ns += Interval{range->start, range->end}.within(time).length();
  }
}

}  // namespace gpuwhy
