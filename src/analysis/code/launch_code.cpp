#include "analysis/code/launch_code.hpp"

#include <map>

namespace gpuwhy {
namespace {

/// Bounds on what a damaged file, or a long wait for the GPU, can pile up.
constexpr std::size_t most_open_ranges = 256;
constexpr std::size_t most_forward_sites = 1 << 18;

/// Follows each thread's ranges and exact stacks, in the order of time.
class HostCode {
 public:
  explicit HostCode(const Catalog& catalog) : names_{catalog.names} {}

  void add_exact(const StackSample& sample) {
    Thread& thread = threads_[{sample.process, sample.thread}];
    thread.sample = sample;
    if (sample.main_thread) main_threads_[sample.process] = &thread;
  }

  void add(const Range& range) {
    Thread& thread = threads_[{range.process, range.thread}];
    std::erase_if(thread.open, [&](const Open& open) {
      return open.end <= range.start && open.start < range.start;
    });
    if (thread.open.size() == most_open_ranges) return;
    // A coarse clock gives an inner range the start of the one around it.
    const auto inner = std::ranges::find_if(thread.open, [&](const Open& open) {
      return open.start == range.start && open.end < range.end;
    });
    thread.open.insert(inner, {range});
    if (range.sequence == 0 || range.is_backward) return;
    const auto is_node = [&](const Open& open) {
      return open.is_backward && open.end >= range.end;
    };
    LaunchCodes& sites = std::ranges::any_of(thread.open, is_node) ? recomputed_ : forward_;
    if (sites.size() == most_forward_sites) sites.clear();
    sites[launch_key(range.process, range.sequence)] = own_code(thread, {range.start, range.end});
  }

  LaunchCode code_of(const HostCall& call) {
    Thread& thread = threads_[{call.process, call.thread}];
    LaunchCode code = own_code(thread, {call.start, call.end});
    const Open* node = nullptr;
    const LaunchCode* forward = nullptr;
    std::uint32_t outer_node = 0;
    for (Open& open : thread.open) {
      if (open.end < call.end) continue;
      const bool is_first = open.first_launch == 0;
      if (is_first) open.first_launch = call.correlation;
      // Under autocast and DTensor, the innermost has the tensors that the kernel gets.
      if (open.inputs != 0) {
        std::tie(code.matrix_launch, code.matrix_operator, code.matrix_inputs) =
            std::tie(open.first_launch, open.name, open.inputs);
      }
      if (open.sequence != 0) {
        // A pass that recomputes its activations runs forward operators, and nodes, inside a node.
        if (open.is_backward && outer_node == 0) outer_node = open.sequence;
        const bool is_recomputed =
            outer_node != 0 && (!open.is_backward || open.sequence != outer_node);
        LaunchCodes& sites = is_recomputed ? recomputed_ : forward_;
        const auto site = sites.find(launch_key(call.process, open.sequence));
        node = open.is_backward ? &open : nullptr;
        forward = open.is_backward && site != sites.end() ? &site->second : nullptr;
        if (is_first && !open.is_backward && site != sites.end())
          site->second.forward_launch = call.correlation;
      }
      code.is_backward |= open.is_backward;
    }
    if (forward != nullptr) {
      std::tie(code.stack, code.annotation, code.operation, code.forward_launch) = std::tie(
          forward->stack, forward->annotation, forward->operation, forward->forward_launch);
    } else if (node != nullptr) {
      code.operation = node->name;
    }
    // PyTorch's autograd threads only serve the main one.
    const auto main = main_threads_.find(call.process);
    if (code.stack == 0 && main != main_threads_.end())
      code.stack = main->second->stack_at(call.start);
    code.thread = call.thread;
    return code;
  }

 private:
  struct Open : Range {
    Correlation first_launch = 0;
  };
  struct Thread {
    std::vector<Open> open;  ///< The outermost first.
    StackSample sample;

    StackId stack_at(Nanos time) const { return time < sample.end ? sample.stack : 0; }
  };

  /// The operator is the one that the code calls, not those that it is made of.
  LaunchCode own_code(const Thread& thread, Interval time) const {
    LaunchCode code{.stack = thread.stack_at(time.start)};
    bool is_settled = false;
    for (const Open& open : thread.open) {
      if (open.end < time.end) continue;
      const std::string& name = names_[open.name];
      if (open.kind == RangeKind::annotation) {
        if (!name.starts_with("ProfilerStep")) code.annotation = open.name;
      } else if (!is_settled) {
        code.operation = open.name;
        is_settled = name.starts_with("aten::");
      }
    }
    return code;
  }

  const std::vector<std::string>& names_;
  std::map<std::pair<ProcessId, ThreadId>, Thread> threads_;
  std::map<ProcessId, const Thread*> main_threads_;
  /// By sequence number, which autograd's threads count for themselves.
  LaunchCodes forward_;
  LaunchCodes recomputed_;
};

}  // namespace

void read_launch_codes(const EventSource& source, Interval time, LaunchCodes& codes) {
  const bool has_exact_stacks = source.catalog().run.origin != Origin::recording;
  HostCode host{source.catalog()};
  Cursor ranges{source.rows<Range>(time)};
  Cursor samples{source.rows<StackSample>(time)};
  const auto read_exact_stacks = [&](Nanos until) {
    while (const StackSample* sample = has_exact_stacks ? samples.next(until) : nullptr)
      host.add_exact(*sample);
  };
  const auto wanted = [&](const auto& row) {
    const auto found = codes.find(launch_key(row.process, row.correlation));
    return row.correlation != 0 && found != codes.end() ? &found->second : nullptr;
  };
  for (Cursor calls{source.rows<HostCall>(time)}; const HostCall* call = calls.next(time.end);) {
    LaunchCode* code = wanted(*call);
    if (code == nullptr) continue;
    while (const Range* range = ranges.next(call->start)) {
      read_exact_stacks(range->start);
      host.add(*range);
    }
    read_exact_stacks(call->start);
    *code = host.code_of(*call);
  }
  while (const StackSample* sample = samples.next(time.end)) {
    if (LaunchCode* code = wanted(*sample)) code->stack = sample->stack;
  }
}

}  // namespace gpuwhy
