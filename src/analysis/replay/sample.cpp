#include "analysis/replay/sample.hpp"

#include "analysis/efficiency/mark_waste.hpp"

namespace gpuwhy {
namespace {

/// A thread that pauses for longer than it takes to get to a launch may be waiting for another.
constexpr Nanos least_handoff = 250 * microsecond;

void read_calls(const EventSource& source, const SampleTime& time, Sample& sample) {
  const Interval host{time.first_launch, time.next_launch.value_or(time.gpu.end + clock_skew)};
  std::map<ThreadId, std::ptrdiff_t> latest;
  for (Cursor rows{source.rows<HostCall>(host)}; const HostCall* row = rows.next();) {
    if (row->process != time.process || row->start < host.start) continue;
    if (sample.calls.size() >= 4 * most_sample_ops) break;
    std::ptrdiff_t& own = latest.try_emplace(row->thread, -1).first->second;
    if (own >= 0 && row->start < sample.calls[own].end) continue;
    Sample::Call call{*row, own};
    if (own < 0 || row->start - sample.calls[own].end > least_handoff) {
      for (const auto& [thread, other] : latest) {
        const bool is_later_call =
            other >= 0 &&
            (call.after < 0 || sample.calls[other].end > sample.calls[call.after].end);
        if (is_later_call && sample.calls[other].end <= row->start) call.after = other;
      }
    }
    own = std::ssize(sample.calls);
    sample.calls.push_back(call);
    if (time.next_launch && row->start == host.end) break;
  }
  sample.is_cyclic =
      time.next_launch && sample.calls.size() > 1 && sample.calls.back().start == host.end;
}

void read_ops(const EventSource& source, const SampleTime& time, OpClassifier& kinds,
              Sample& sample) {
  std::unordered_map<Correlation, std::ptrdiff_t> launches;
  for (std::ptrdiff_t i = 0; i < std::ssize(sample.calls); ++i) {
    if (sample.calls[i].correlation != 0) launches.try_emplace(sample.calls[i].correlation, i);
  }
  // Other streams may run a step's work a step earlier or later than the main one does.
  const Nanos reach = sample.is_cyclic ? time.gpu.length() : 0;
  const Interval around{time.gpu.start - reach, time.gpu.end + reach};
  for (Cursor rows{source.rows<GpuOp>(around)}; const GpuOp* op = rows.next();) {
    if (op->process != time.process || op->start < around.start) continue;
    if (op->migration == Migration::fault) sample.faults.push_back(*op);
    if (op->migration != Migration::none) continue;
    const auto launch = launches.find(op->correlation);
    const std::ptrdiff_t call = launch != launches.end() ? launch->second : -1;
    if (sample.is_cyclic) {
      const bool is_of_other_step =
          op->correlation != 0 && (is_later(sample.calls[0].correlation, op->correlation) ||
                                   !is_later(sample.calls.back().correlation, op->correlation));
      if (call < 0 ? is_of_other_step || !time.gpu.contains(op->start)
                   : call + 1 == std::ssize(sample.calls))
        continue;
    }
    sample.ops.push_back({*op, kinds(*op), call, call < 0 ? op->start : sample.calls[call].start});
    if (sample.is_cyclic) continue;
    // The operation that follows the sample only ends its last gap.
    const bool is_next = op->start >= time.gpu.end || sample.ops.size() >= most_sample_ops;
    if (is_next) sample.ops.back().end = op->start;
    sample.time = {
        sample.ops[0].start,
        std::max(sample.ops.size() > 1 ? sample.time.end : op->start, sample.ops.back().end)};
    if (is_next) break;
  }
  // An operation without a launch keeps its place in its stream.
  std::map<std::pair<GpuId, std::uint32_t>, Nanos> next_issued;
  for (Sample::Op& op : sample.ops | std::views::reverse) {
    Nanos& next = next_issued.try_emplace({op.gpu, op.stream}, max_time).first->second;
    next = op.issued = op.call < 0 ? std::min(op.issued, next) : op.issued;
  }
  std::ranges::stable_sort(sample.ops, {}, &Sample::Op::issued);
}

void count_operators(const EventSource& source, ProcessId process, Sample& sample) {
  if (source.catalog().run.origin != Origin::recording) return;
  const Interval host{sample.calls[0].start, sample.calls.back().start};
  for (Cursor rows{source.rows<Range>(host)}; const Range* row = rows.next(host.end);) {
    sample.recorded_operators += row->process == process && row->start >= host.start &&
                                 row->kind == RangeKind::framework_operator;
  }
}

/// Where a sample begins or ends with a gap, an empty launch marks its edge.
void mark_edges(Interval time, Sample& sample) {
  const auto mark = [&](Nanos at, std::ptrdiff_t call, const Sample::Call& beside) {
    Sample::Call launch{{at, at, 0, 0, beside.thread, beside.process, CallKind::launch}, call - 1};
    sample.calls.insert(sample.calls.begin() + call, launch);
    return Sample::Op{{.start = at, .end = at, .stream = UINT32_MAX, .process = launch.process},
                      CostKind::device_copy,
                      call,
                      at};
  };
  if (time.start < std::min(sample.time.start, sample.calls[0].start)) {
    for (Sample::Call& call : sample.calls) ++call.after;
    for (Sample::Op& op : sample.ops) op.call += op.call >= 0;
    sample.ops.insert(sample.ops.begin(), mark(sample.time.start = time.start, 0, sample.calls[0]));
  }
  if (time.end > std::max(sample.time.end, sample.calls.back().end) &&
      sample.ops.size() < most_sample_ops) {
    sample.ops.push_back(
        mark(sample.time.end = time.end, std::ssize(sample.calls), sample.calls.back()));
  }
}

void name_host_work(HostHistory& host, StretchReader& reader, const IntervalSet& one_offs,
                    Sample& sample) {
  std::vector<IdlePiece> pieces;
  std::size_t next = 0;
  for (Sample::Call& call : sample.calls) {
    if (call.after < 0) continue;
    while (next < sample.ops.size() && sample.ops[next].issued < call.start) ++next;
    const Interval stretch{sample.calls[call.after].end, call.start};
    const Launch launch{.thread = call.thread};
    const std::size_t count = sample.ops.size();
    host.read_until(call.start);
    pieces.clear();
    reader.explain(
        stretch,
        {stretch, sample.ops[(next + count - 1) % count], {}, sample.ops[next % count], &launch},
        pieces);
    call.is_work_one_off = 2 * one_offs.overlap(stretch) > stretch.length();
    const bool is_other_work = call.is_work_one_off && stretch.length() >= second;
    for (const IdlePiece& piece : pieces)
      call.work.emplace_back(is_other_work ? IdleCause::unknown : piece.cause, piece.length);
    if (2 * one_offs.overlap({call.start, call.end}) > call.end - call.start)
      call.kind = CallKind::compile;
  }
}

/// A save or a log reads its tensors one by one. The moments between them, which are too short for
/// a stack of their own, go when it does.
void add_to_stalls(const Stalls& stalls, Sample& sample) {
  for (Sample::Call& call : sample.calls) {
    if (call.after < 0) continue;
    const Interval time{sample.calls[call.after].end, call.end};
    for (const Stall& stall : stalls.during(time)) {
      const bool reads = stall.cause == IdleCause::checkpoint || stall.cause == IdleCause::logging;
      // The first sample also stands for the time before it.
      const Interval surely{stall.first_sample, stall.time.end};
      if (reads && stall.count <= 1 && time.within(surely) == time) call.stall = stall.cause;
    }
  }
}

}  // namespace

Sample read_sample(const EventSource& source, Sweep& sweep, const StretchReader& learned,
                   const SampleTime& time, const IntervalSet& one_offs, const Stalls& stalls) {
  Sample sample{time.gpu};
  read_calls(source, time, sample);
  read_ops(source, time, sweep.kinds, sample);
  if (sample.ops.empty() || sample.calls.empty()) return sample;
  const Correlation first = sample.calls[0].correlation;
  count_operators(source, time.process, sample);
  mark_waste(std::span{sample.ops}, sweep.traits);
  if (!sample.is_cyclic) mark_edges(time.gpu, sample);
  const Interval calls{sample.calls[0].start - 10 * clock_skew,
                       sample.calls.back().end + 10 * clock_skew};
  HostHistory host{source, sweep.host, calls};
  StretchReader reader{host, learned};
  name_host_work(host, reader, one_offs, sample);
  add_to_stalls(stalls, sample);
  for (Cursor rows{source.rows<Dependency>(calls)}; const Dependency* row = rows.next();) {
    if (row->process == time.process && !is_later(first, row->correlation)) {
      sample.dependencies.push_back(*row);
    }
  }
  std::ranges::stable_sort(sample.dependencies, {}, [&](const Dependency& row) {
    return Correlation{row.correlation - first};
  });
  return sample;
}

}  // namespace gpuwhy
