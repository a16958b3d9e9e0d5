#include "analysis/skim/skim.hpp"

#include <cmath>
#include <utility>

#include "analysis/kernel_class.hpp"

namespace gpuwhy {
namespace {

/// Ranks differ in start-up whatever they do later, so a tenth of the run is left out.
constexpr Nanos skipped_part = 10;
/// Choices: the operations that are read for each GPU, in at least so many stretches of the run.
constexpr double ops_read = 50'000;
constexpr Nanos least_stretches = 16;
/// A stretch ends where the next trace window starts, or else after this part of the run.
constexpr Nanos stretch_part = 100;

class GpuSkim {
 public:
  void add(const GpuOp& op, bool communicates) {
    if (ops_++ == 0) counted_.start = op.start;
    if (!std::exchange(is_interrupted_, false)) idle_ += Interval{counted_.end, op.start}.length();
    counted_.end = std::max(counted_.end, op.end);
    busy_.add({op.start, op.end});
    if (!communicates) computing_.add({op.start, op.end});
  }

  /// The time until the next operation is not known to be idle.
  void interrupt() { is_interrupted_ = true; }

  Nanos busy() const { return busy_.total(); }
  Interval counted() const { return counted_; }

  Skim::Figures figures(const Throttling& throttling) const {
    const auto time = double(busy() + idle_);
    const auto computing = double(computing_.total());
    return {computing / time, (double(busy()) - computing) / time, throttling.share,
            std::log(time / double(ops_))};
  }

 private:
  std::uint64_t ops_ = 0;
  Interval counted_{0, -max_time};
  bool is_interrupted_ = true;
  Nanos idle_ = 0;
  UnionLength busy_;
  UnionLength computing_;
};

/// `length` is 0 where the run's is unknown.
std::vector<GpuSkim> skim_gpus(const EventSource& source, const IntervalSet& holes, Nanos length) {
  const Catalog& catalog = source.catalog();
  std::vector<GpuSkim> gpus(catalog.gpus.size());
  std::vector<std::optional<bool>> communicates(catalog.names.size());
  for (Nanos start = length / skipped_part; start < max_time;) {
    // The GPU may run a window's operations well after the host has paused.
    const Interval hole = holes.part_from(start);
    Nanos end = start + std::max(second, length / stretch_part);
    if (end >= length) end = max_time;
    const bool ends_with_hole = hole.length() > 0 && hole.start < end;
    if (ends_with_hole) end = hole.end;
    double ops = 0;
    for (Cursor rows{source.rows<GpuOp>({start, end - 1})}; const GpuOp* op = rows.next();) {
      if (op->start < start) continue;
      std::optional<bool>& is_collective = communicates[op->name];
      if (!is_collective)
        is_collective = classify_kernel(catalog.names[op->name]) == KernelClass::communication;
      gpus[op->gpu].add(*op, *is_collective);
      ++ops;
    }
    const auto used =
        std::ranges::count_if(gpus, [](const GpuSkim& gpu) { return gpu.busy() > 0; });
    const double share =
        std::min(ops / std::max(1.0, double(used)) / ops_read, 1.0 / least_stretches);
    start = std::max(end, start + Nanos(share * double(length)));
    if (ends_with_hole || start > end) std::ranges::for_each(gpus, &GpuSkim::interrupt);
  }
  return gpus;
}

}  // namespace

Skim skim_file(const EventSource& source) {
  const Catalog& catalog = source.catalog();
  Skim skim{catalog};
  skim.ending = read_ending(source);
  skim.catalog.names = std::vector<std::string>{};
  skim.catalog.stacks = std::vector<StackFrame>{};
  std::vector<Interval> untraced;
  for (Cursor rows{source.rows<Hole>()}; const Hole* hole = rows.next();) {
    extend_list(untraced, {hole->start, hole->end});
    skim.lost_records += hole->lost_records;
  }
  const Nanos length = catalog.end ? catalog.end->wall : untraced.empty() ? 0 : untraced.back().end;
  const std::vector<GpuSkim> gpus =
      skim_gpus(source, IntervalSet{std::move(untraced)}, std::clamp<Nanos>(length, 0, max_time));

  std::vector<std::optional<Interval>> counted(gpus.size());
  Nanos most_busy = 0;
  for (std::size_t id = 0; id < gpus.size(); ++id) {
    if (gpus[id].busy() > 0) counted[id] = gpus[id].counted();
    most_busy = std::max(most_busy, gpus[id].busy());
  }
  const std::vector<CounterSummary> counters = summarise_counters(source, counted);
  for (std::size_t id = 0; id < gpus.size(); ++id) {
    if (!counted[id]) continue;
    skim.gpus.emplace(id, counters[id]);
    // A rank often touches other GPUs than its own, briefly.
    if (gpus[id].busy() * 10 >= most_busy)
      skim.ranks.push_back(gpus[id].figures(counters[id].throttling));
  }
  return skim;
}

}  // namespace gpuwhy
