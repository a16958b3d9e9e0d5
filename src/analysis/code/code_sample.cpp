#include "analysis/code/code_sample.hpp"

#include <set>

namespace gpuwhy {
namespace {

/// These bound the time for one GPU.
constexpr double most_code_ops = 150'000;
constexpr double least_block_ops = 2'000;
constexpr double least_code_blocks = 4;
constexpr double most_code_blocks = 32;
/// The tracer samples a kernel most when it is new. So much is read from there on, and in all.
constexpr double new_line_ops = 10'000;
constexpr double most_lending_ops = 80'000;

class CodeSampler {
 public:
  CodeSampler(const PlannedFile& file, GpuId gpu, const SweptGpu& swept)
      : source_{file.source},
        gpu_{gpu},
        segments_{file.plans.gpus.at(gpu).segments},
        swept_{swept} {}

  std::vector<CodeOp> read() && {
    Work all;
    double counted_ns = 0;
    for (const Segment& each : segments_) {
      all.add(each.work);
      processes_.insert(each.process);
      counted_ns += each.weight * each.work.op_ns;
    }
    if (!(counted_ns > 0)) return {};
    if (all.ops <= most_code_ops) {
      ops_.reserve(std::size_t(all.ops));
      read_whole();
    } else {
      read_new_lines();
      read_blocks(counted_ns);
    }
    return std::move(ops_);
  }

 private:
  void read_whole() {
    auto segment = segments_.begin();
    for (CodeOp& op : append(all_time, -max_time, most_code_ops)) {
      while (segment + 1 != segments_.end() && segment->time.end <= op.start) ++segment;
      op.weight = segment->weight;
    }
  }

  /// The start, and wherever a launch comes from a line that none before did.
  void read_new_lines() {
    append(all_time, -max_time, new_line_ops);
    const Catalog& catalog = source_.catalog();
    if (ops_.empty() || catalog.run.origin != Origin::recording) return;
    std::set<std::array<std::uint32_t, 4>> lines;
    std::vector<bool> is_seen(catalog.stacks.size());
    for (Cursor rows{source_.rows<StackSample>()}; const StackSample* sample = rows.next();) {
      if (sample->correlation == 0 || is_seen[sample->stack] ||
          !processes_.contains(sample->process))
        continue;
      is_seen[sample->stack] = true;
      StackId own = sample->stack;
      while (own != 0 && !catalog.stacks[own].users_own) own = catalog.stacks[own].caller;
      const StackFrame& inner = catalog.stacks[sample->stack];
      const bool is_new =
          lines.insert({inner.file, inner.line, catalog.stacks[own].file, catalog.stacks[own].line})
              .second;
      const bool was_read = sample->process == ops_.back().process &&
                            !is_later(sample->correlation, ops_.back().correlation);
      if (!is_new || was_read) continue;
      // The kernels before it tell it from others.
      const Nanos from = std::max(sample->start - millisecond, ops_.back().start + 1);
      append({from, max_time}, sample->start - second, new_line_ops);
      if (double(ops_.size()) >= most_lending_ops) return;
    }
  }

  static double block_ops(const Segment& each) {
    const double step_ops = each.work.ops / std::max(1.0, each.steps);
    return each.steps > 0 ? std::ceil(least_block_ops / step_ops) * step_ops : least_block_ops;
  }

  /// How long before a segment its first launch was made.
  Nanos host_lead(std::size_t at) const {
    return std::max<Nanos>(0,
                           segments_[at].time.start - swept_.first_launches[at].value_or(max_time));
  }

  /// At even distances in GPU time, so that each block stands for as much of it.
  void read_blocks(double counted_ns) {
    double usual_ops = 0;
    for (const Segment& each : segments_) {
      if (each.work.op_ns > 0)
        usual_ops += each.weight * each.work.op_ns / counted_ns * block_ops(each);
    }
    if (!(usual_ops > 0)) return;
    const double blocks =
        std::clamp(std::floor(most_code_ops / 2 / usual_ops), least_code_blocks, most_code_blocks);
    const double block_ns = counted_ns / blocks;
    double due_ns = block_ns / 2;
    for (std::size_t at = 0; at < segments_.size(); ++at) {
      const double own_ns = segments_[at].weight * segments_[at].work.op_ns;
      while (due_ns < own_ns) {
        read_block(at, due_ns / own_ns, block_ns);
        due_ns += block_ns;
      }
      due_ns -= own_ns;
    }
  }

  /// As many operations as whole steps have are a fair sample wherever they begin. As many before
  /// them hold the forward pass of any that is of a backward one.
  void read_block(std::size_t at, double position, double stands_for_ns) {
    const Segment& segment = segments_[at];
    const double count = std::min({block_ops(segment), segment.work.ops, most_code_ops / 4});
    const double own_share = count / segment.work.ops;
    const Nanos start =
        segment.time.start + Nanos(std::min(position, 1 - own_share) * segment.ns());
    const Nanos before =
        segment.steps > 0 ? Nanos(std::min(segment.step_ns(), own_share * segment.ns())) : 0;
    const Nanos lead = std::max(host_lead(at), host_lead(std::min(at + 1, segments_.size() - 1)));
    const std::span read = append({start - before, segment.time.end},
                                  start - 2 * before - lead - clock_skew, count, start);
    double read_ns = 0;
    for (const CodeOp& op : read) read_ns += double(op.end - op.start);
    for (CodeOp& op : read) op.weight = read_ns > 0 ? stands_for_ns / read_ns : 0;
  }

  /// Reads `time` until there are `count` operations from `from` on, and returns those.
  std::span<CodeOp> append(Interval time, Nanos host_start, double count, Nanos from = -max_time) {
    const std::size_t first = ops_.size();
    std::size_t counted = first;
    for (Cursor rows{source_.rows<GpuOp>(time)}; const GpuOp* op = rows.next(time.end - 1);) {
      if (op->gpu != gpu_ || op->start < time.start || op->migration != Migration::none) continue;
      ops_.push_back({*op});
      if (op->start < from) counted = ops_.size();
      if (double(ops_.size() - counted) >= count || double(ops_.size() - first) >= most_code_ops)
        break;
    }
    if (ops_.size() == first) return {};
    LaunchCodes codes;
    codes.reserve(ops_.size() - first);
    for (const CodeOp& op : std::span{ops_}.subspan(first))
      codes[launch_key(op.process, op.correlation)];
    read_launch_codes(source_, {host_start, ops_.back().start + clock_skew}, codes);
    for (CodeOp& op : std::span{ops_}.subspan(first))
      op.code = codes[launch_key(op.process, op.correlation)];
    return std::span{ops_}.subspan(counted);
  }

  const EventSource& source_;
  GpuId gpu_;
  const std::vector<Segment>& segments_;
  const SweptGpu& swept_;
  std::set<ProcessId> processes_;
  std::vector<CodeOp> ops_;
};

}  // namespace

std::vector<CodeOp> read_code_sample(const PlannedFile& file, GpuId gpu, const SweptGpu& swept) {
  return CodeSampler{file, gpu, swept}.read();
}

}  // namespace gpuwhy
