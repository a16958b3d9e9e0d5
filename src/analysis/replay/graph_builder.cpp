#include "analysis/replay/sample.hpp"

namespace gpuwhy {
namespace {

/// What a GPU usually takes to start an operation after its launch, and after the one before it.
constexpr Nanos usual_launch_latency = 4 * microsecond;
constexpr Nanos usual_queue_latency = microsecond;
/// The most that either can take without waiting for something else.
constexpr Nanos longest_launch_latency = 200 * microsecond;
constexpr Nanos longest_queue_latency = 50 * microsecond;
/// A call that takes longer, although its operation only joins the queue, waits for the GPU.
constexpr Nanos longest_queuing = 20 * microsecond;
/// The host's and the GPU's clocks agree to about this.
constexpr Nanos clock_error = 20 * microsecond;

class GraphBuilder {
 public:
  GraphBuilder(const Sample& sample, const Catalog& catalog)
      : sample_{sample},
        catalog_{catalog},
        op_nodes_(sample.ops.size(), -1),
        call_nodes_(sample.calls.size()) {
    graph_.is_cyclic = sample.is_cyclic;
    if (sample.is_cyclic)
      backlog_end_ =
          sample.time.start - std::max<Nanos>(0, sample.time.end - sample.calls.back().start);
    origin_ = std::min(sample.time.start, sample.calls.empty() ? max_time : sample.calls[0].start);
    for (OpRef op = sample.is_cyclic ? -OpRef(sample.ops.size()) : 0; op < std::ssize(sample.ops);
         ++op) {
      by_end_.push_back(op);
    }
    std::ranges::sort(by_end_, {}, [this](OpRef op) { return end_of(op); });
  }

  Graph build() && {
    const std::size_t calls = sample_.calls.size() - sample_.is_cyclic;
    // A first round without nodes leaves the streams and events as the round before would.
    for (is_priming_ = sample_.is_cyclic;; is_priming_ = false) {
      next_op_ = next_dependency_ = 0;
      for (std::size_t call = 0; call < calls; ++call) add_call(call);
      while (next_op_ < sample_.ops.size()) add_op(std::nullopt);
      if (sample_.is_cyclic) read_dependencies(sample_.calls.back());
      if (!is_priming_) break;
    }
    for (const auto& [edge, op] : earlier_ops_) graph_.edges[edge].from = ~op_nodes_[op];
    if (sample_.is_cyclic) {
      // The host's work before the next round's first call closes the cycle.
      add_host_work(sample_.calls.back());
      graph_.edges[first_host_edge_].from = ~host_;
    }
    return std::move(graph_);
  }

 private:
  /// A position among the sample's operations, or the complement of one in the round before.
  using OpRef = std::int32_t;
  using Stream = std::vector<OpRef>;  ///< What the next operation in it waits for.

  Nanos end_of(OpRef op) const {
    return op >= 0 ? sample_.ops[op].end : sample_.ops[~op].end - sample_.time.length();
  }

  /// Of the operations launched so far, the last to end within `time`.
  std::optional<OpRef> last_to_end(Interval time) const {
    auto op = std::ranges::upper_bound(by_end_, time.end, {},
                                       [this](OpRef each) { return end_of(each); });
    for (int tries = 0; op != by_end_.begin() && end_of(op[-1]) > time.start && tries < 64;
         ++tries) {
      --op;
      if (*op < 0 || op_nodes_[*op] >= 0) return *op;
    }
    return std::nullopt;
  }

  void add_edge(OpRef from, Nanos delay, Edge::Kind kind) {
    if (from < 0) earlier_ops_.emplace_back(graph_.edges.size(), ~from);
    graph_.edges.push_back({from < 0 ? -1 : op_nodes_[from], float(delay), kind});
  }

  std::int32_t add_node(Node node, Interval time, CopyDirection faults) {
    auto fault = std::ranges::lower_bound(sample_.faults, time.start, {}, &GpuOp::start);
    UnionLength moving;
    for (Nanos first = max_time; fault != sample_.faults.end() && fault->start < time.end;
         ++fault) {
      if (fault->direction != faults) continue;
      first = std::min(first, fault->start);
      moving.add(Interval{fault->start, fault->end}.within(time));
      node.bytes += float(fault->bytes);
      node.fault_ns = float(std::min(fault->end, time.end) - first);
    }
    node.migration_ns = float(moving.total());
    node.length = double(time.length());
    node.last_edge = std::uint32_t(graph_.edges.size());
    graph_.nodes.push_back(node);
    return std::int32_t(graph_.nodes.size() - 1);
  }

  /// Takes the thread on to `end`.
  void add_host_node(Node node, Nanos end) {
    if (stall_ && node.cause != IdleCause::tracer) node.cause = *stall_;
    // A host that ends the round with less of a lead has waited for operations before the graph's.
    if (const Nanos until = std::min(end, backlog_end_); until > now_ + millisecond) now_ = until;
    if (host_ < 0 && first_host_edge_ == SIZE_MAX) first_host_edge_ = graph_.edges.size();
    const bool starts_round = host_ < 0 && sample_.is_cyclic;
    graph_.edges.push_back(
        {host_, host_ < 0 && !starts_round ? float(now_ - origin_) : 0, Edge::host});
    if (starts_round && graph_.edges.size() - 1 != first_host_edge_)
      graph_.edges.back().from = first_host_;
    host_ =
        add_node(node, {now_, end},
                 node.role == Node::work ? CopyDirection::device_to_host : CopyDirection::unknown);
    if (first_host_ < 0) first_host_ = host_;
    now_ = std::max(now_, end);
  }

  /// The thread's time until the last of `awaited` ended is no work of its own.
  void add_wait(const Node& node, const Stream& awaited, Nanos end) {
    for (const OpRef op : awaited) {
      add_edge(op, std::min<Nanos>(0, end - end_of(op)), Edge::wait);
      now_ = std::clamp(end_of(op), now_, std::max(now_, end));
    }
    add_host_node(node, end);
  }

  /// A host that is over a round ahead waits for operations that the graph does not have.
  void skip_backlog(const HostCall& call) {
    if (call.end < sample_.time.start) now_ = std::max(now_, call.end - longest_queuing / 2);
  }

  void add_host_work(const Sample::Call& call, Waste waste = {}) {
    stall_ = call.stall;
    host_ = call.after < 0 ? -1 : call_nodes_[call.after];
    now_ = call.after < 0 ? call.start : sample_.calls[call.after].end;
    Nanos end = now_;
    // JAX waits without a call that is recorded. Its thread wakes just after the GPU has run dry.
    const Nanos dry = last_op_ ? end_of(*last_op_) : -max_time;
    if (dry > now_ + millisecond && dry <= call.start && call.start - dry < millisecond / 2 &&
        std::ranges::count(call.work, IdleCause::input, [](auto& part) { return part.first; }) ==
            0) {
      add_wait({.role = Node::wait, .cause = IdleCause::sync}, {*last_op_}, dry);
    }
    for (const auto& [cause, length] : call.work) {
      end += length;
      if (end > now_)
        add_host_node({.cause = cause, .is_one_off = call.is_work_one_off, .waste = waste}, end);
    }
  }

  /// Follows the event records and stream waits before the call. Returns what it waits for, if
  /// known.
  std::optional<Stream> read_dependencies(const HostCall& call) {
    std::optional<Stream> awaited;
    for (; next_dependency_ < sample_.dependencies.size(); ++next_dependency_) {
      const Dependency& row = sample_.dependencies[next_dependency_];
      if (call.correlation == 0 || is_later(row.correlation, call.correlation)) break;
      Stream& stream = streams_[{gpu_of_stream_[row.stream], row.stream}];
      Stream& event = events_[row.event];
      if (row.kind == DependencyKind::event_record) event = stream;
      if (row.kind == DependencyKind::stream_wait) {
        std::ranges::copy_if(event, std::back_inserter(stream),
                             [&](OpRef op) { return std::ranges::count(stream, op) == 0; });
      }
      if (row.correlation != call.correlation) continue;
      if (row.kind == DependencyKind::event_sync && !event.empty()) awaited = event;
      if (row.kind == DependencyKind::stream_sync) awaited = stream;
    }
    return awaited;
  }

  Stream inferred_wait(const HostCall& call) const {
    Stream awaited;
    for (const auto& [id, stream] : streams_) {
      if (!stream.empty()) awaited.push_back(stream[0]);
    }
    if (const auto last = last_to_end({call.start, call.end})) awaited.push_back(*last);
    return awaited;
  }

  void add_call(std::size_t position) {
    const Sample::Call& call = sample_.calls[position];
    const auto is_next = [&](auto test) {
      return next_op_ < sample_.ops.size() && test(sample_.ops[next_op_]);
    };
    const auto is_own = [&](const Sample::Op& op) { return op.call == std::ptrdiff_t(position); };
    while (is_next(
        [&](auto& op) { return op.issued <= call.start && op.call < std::ptrdiff_t(position); }))
      add_op(std::nullopt);
    const std::optional<Stream> recorded = read_dependencies(call);
    if (is_priming_) {
      while (is_next(is_own)) add_op(std::nullopt);
      return;
    }
    // A graph's launch is no single kernel's.
    const bool is_single = is_next(is_own) && !sample_.ops[next_op_].in_graph;
    add_host_work(call, is_single ? sample_.ops[next_op_].waste : Waste{});
    if (is_next(is_own)) {
      add_launch(call, is_own);
    } else if (call.kind == CallKind::sync || call.kind == CallKind::queue_full ||
               call.kind == CallKind::blocking_copy) {
      Stream awaited = recorded ? *recorded : inferred_wait(call);
      std::erase_if(awaited, [&](OpRef op) { return end_of(op) > call.end + clock_error; });
      if (awaited.empty()) skip_backlog(call);
      // Frameworks end each copy from pageable memory with a sync.
      const CostKind before =
          next_op_ > 0 ? sample_.ops[next_op_ - 1].cost_kind : CostKind::compute;
      const bool ends_copy = before == CostKind::pageable_transfer && call.after >= 0 &&
                             sample_.ops[next_op_ - 1].call == call.after;
      add_wait({.role = Node::wait,
                .cause = ends_copy ? IdleCause::pageable_copy : IdleCause::sync,
                .kind = ends_copy ? before : CostKind::compute,
                .is_upload = ends_copy &&
                             sample_.ops[next_op_ - 1].direction == CopyDirection::host_to_device},
               awaited, call.end);
    } else {
      const IdleCause cause = call.kind == CallKind::allocation ? IdleCause::allocation
                              : call.kind == CallKind::tracer   ? IdleCause::tracer
                              : call.kind == CallKind::compile  ? IdleCause::startup
                                                                : IdleCause::launch;
      // Freeing memory waits until the GPU has run dry.
      if (cause == IdleCause::allocation && last_op_ &&
          Interval{call.start, call.end}.contains(end_of(*last_op_))) {
        add_wait({.role = Node::wait, .cause = cause}, {*last_op_}, end_of(*last_op_));
      }
      add_host_node({.role = Node::call, .cause = cause}, call.end);
    }
    call_nodes_[position] = host_;
  }

  void add_launch(const Sample::Call& call, const auto& is_own) {
    const auto first = OpRef(next_op_);
    const Sample::Op& op = sample_.ops[first];
    const bool is_staged = op.cost_kind == CostKind::pageable_transfer;
    const bool blocks = op.kind == OpKind::copy && op.start < call.end &&
                        (op.pageable || call.kind == CallKind::blocking_copy);
    Node node{.role = Node::call,
              .kind = op.cost_kind,
              .is_upload = op.direction == CopyDirection::host_to_device,
              .waste = op.in_graph ? Waste{} : op.waste};
    node.cause = call.kind == CallKind::compile ? IdleCause::startup
                 : is_staged                    ? IdleCause::pageable_copy
                                                : IdleCause::launch;
    Nanos queue_ends = -max_time;
    for (const OpRef before : streams_[{op.gpu, op.stream}])
      queue_ends = std::max(queue_ends, end_of(before));
    Nanos issued = std::clamp(op.start, call.start, call.end);
    if (blocks && queue_ends > call.start) {
      issued = std::min(issued, call.start + longest_queuing / 2);
    } else if (queue_ends > call.end && call.end - call.start > longest_queuing) {
      // The queue is full, and has room again when an operation ends.
      const auto room = last_to_end({call.start, call.end});
      if (room) add_wait(node, {*room}, std::min(call.end, end_of(*room) + longest_queuing / 2));
      if (!room) skip_backlog(call);
    }
    add_host_node(node, issued);
    for (const Launched launched{host_, now_, call.end};
         next_op_ < sample_.ops.size() && is_own(sample_.ops[next_op_]);)
      add_op(launched);
    if (blocks) {
      node.role = Node::wait;
      node.cause = is_staged ? IdleCause::pageable_copy : IdleCause::sync;
      add_wait(node, {first}, call.end);
    } else if (now_ < call.end) {
      add_host_node(node, call.end);
    }
  }

  struct Launched {
    std::int32_t node;
    Nanos time;
    Nanos call_end;
  };

  void add_op(const std::optional<Launched>& launch) {
    const auto self = OpRef(next_op_++);
    const Sample::Op& op = sample_.ops[self];
    gpu_of_stream_[op.stream] = op.gpu;
    Stream before = std::exchange(streams_[{op.gpu, op.stream}], {is_priming_ ? ~self : self});
    if (!is_priming_) add_op_node(self, launch, std::move(before));
    const OpRef ref = is_priming_ ? ~self : self;
    if (!last_op_ || end_of(ref) >= end_of(*last_op_)) last_op_ = ref;
  }

  /// The gap after the round before was measured at this round's end. A host that has lost some of
  /// its lead by then launches that much later.
  Nanos lost_lead() const {
    const Nanos host_time = sample_.calls.back().start - sample_.calls[0].start;
    return std::max<Nanos>(0, host_time - sample_.time.length());
  }

  void add_op_node(OpRef self, std::optional<Launched> launch, Stream before) {
    const Sample::Op& op = sample_.ops[self];
    if (launch && !before.empty() && std::ranges::max(before) < 0) {
      const Nanos later = std::min(lost_lead(), std::max<Nanos>(0, op.start - launch->time));
      launch = {launch->node, launch->time + later, launch->call_end + later};
    }
    Nanos ready = launch ? launch->time : -max_time;
    // Kernels of one stream may overlap a little. What ends later still cannot have been awaited.
    std::erase_if(before, [&](OpRef other) { return end_of(other) > op.end; });
    for (const OpRef other : before) ready = std::max(ready, end_of(other));
    const bool is_prompt = launch && op.start - launch->call_end <= longest_launch_latency;
    const Nanos reach = launch && !is_prompt ? max_time : longest_queue_latency;
    if (op.start - ready > clock_error) {
      if (const auto other = last_to_end({std::max(ready, op.start - reach), op.start})) {
        before.push_back(*other);
        ready = end_of(*other);
      }
    }
    // An operation that was launched and still waited was behind work that the trace lacks, and no
    // fix shortens that. Without its launch, it may as well have waited for the host.
    const bool is_explained = launch || op.start - ready <= longest_queue_latency;
    // The driver stages a pageable copy after the stream has reached it.
    const Nanos start = op.cost_kind == CostKind::pageable_transfer && is_prompt
                            ? std::min(op.start, ready + usual_launch_latency)
                            : op.start;
    // It waited for work from before the sample.
    const bool is_pinned = before.empty() && !is_prompt && !sample_.is_cyclic;
    const auto delay = [&](Nanos from, Nanos usual) {
      return from == ready && is_explained && !is_pinned ? start - from
                                                         : std::min(start - from, usual);
    };
    if (launch)
      graph_.edges.push_back(
          {launch->node, float(delay(launch->time, usual_launch_latency)), Edge::launch});
    for (const OpRef other : before)
      add_edge(other, delay(end_of(other), usual_queue_latency), Edge::gpu);
    if (is_pinned || (!launch && before.empty())) {
      graph_.edges.push_back({-1, sample_.is_cyclic ? 0 : float(start - origin_), Edge::host});
    }
    const std::optional<int> sms = catalog_.gpus[op.gpu].sm_count;
    const double sm_share = sms > 0 ? blocks_of(op.shape) / *sms : 0;
    constexpr double threads_of_an_sm = 2048;
    const auto& block = op.shape.block;
    op_nodes_[self] = add_node(
        {.role = Node::op,
         .kind = op.cost_kind,
         .in_graph = op.in_graph,
         .is_upload = op.direction == CopyDirection::host_to_device,
         .bytes = float(op.bytes),
         .sm_share = float(sm_share),
         .thread_share = float(sm_share * std::max(32.0, 1.0 * block[0] * block[1] * block[2]) /
                               threads_of_an_sm),
         .waste = op.waste},
        {start, op.end},
        op.kind == OpKind::kernel ? CopyDirection::host_to_device : CopyDirection::unknown);
  }

  const Sample& sample_;
  const Catalog& catalog_;
  Nanos backlog_end_ = -max_time;
  Graph graph_;
  Nanos origin_ = 0;
  std::vector<OpRef> by_end_;
  std::vector<std::int32_t> op_nodes_;
  std::vector<std::int32_t> call_nodes_;                    ///< The last of each call.
  std::vector<std::pair<std::size_t, OpRef>> earlier_ops_;  ///< Edges whose nodes come later.

  bool is_priming_ = false;
  std::size_t next_op_ = 0;
  std::size_t next_dependency_ = 0;
  std::optional<OpRef> last_op_;  ///< The one that ends last.
  std::map<std::pair<GpuId, std::uint32_t>, Stream> streams_;
  std::map<std::uint32_t, GpuId> gpu_of_stream_;
  std::map<std::uint64_t, Stream> events_;

  std::int32_t host_ = -1;          ///< The thread's last node,
  Nanos now_ = 0;                   ///< and when it ended.
  std::optional<IdleCause> stall_;  ///< That the thread is in.
  std::int32_t first_host_ = -1;
  std::size_t first_host_edge_ = SIZE_MAX;
};

}  // namespace

Graph build_graph(const Sample& sample, const Catalog& catalog) {
  return GraphBuilder{sample, catalog}.build();
}

}  // namespace gpuwhy
