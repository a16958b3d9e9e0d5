#include "analysis/segment/loops.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace gpuwhy {
namespace {

/// These bound the time and memory that a job with ever new work can take.
constexpr int most_searches = 8;
constexpr std::size_t most_loops = 1024;

/// Libraries pick another matrix kernel for each shape.
std::size_t bin_of(const OpDigest& op) {
  return (op.traits & trait::matmul) != 0 ? 0 : op.symbol * 0x9E3779B1U >> 25;
}

std::size_t total_ops(const std::vector<OpRange>& ranges) {
  return std::transform_reduce(ranges.begin(), ranges.end(), std::size_t{0}, std::plus{},
                               std::mem_fn(&OpRange::size));
}

/// How many of the operations the loop's typical step has too, if it runs `steps` times.
double shared_ops(std::span<const OpDigest> ops, OpRange range, const Loop& loop,
                  std::uint32_t steps = 1) {
  static thread_local std::array<std::uint32_t, 128> used{};
  const auto part = ops.subspan(range.first, range.size());
  std::size_t shared = 0;
  for (const OpDigest& op : part) shared += ++used[bin_of(op)] <= steps * loop.symbols[bin_of(op)];
  for (const OpDigest& op : part) used[bin_of(op)] = 0;
  return double(shared);
}

bool runs_backward(std::span<const OpDigest> ops, OpRange range) {
  return std::ranges::any_of(ops.subspan(range.first, range.size()),
                             [](const OpDigest& op) { return (op.traits & trait::backward) != 0; });
}

/// From each occurrence of the anchor to the next, or to the end of the range.
[[gnu::flatten]] std::vector<OpRange> periods_in(std::span<const OpDigest> ops,
                                                 const OpRange& range, const Anchor& anchor) {
  std::vector<OpRange> periods;
  for (std::size_t at = range.first; at < range.last; ++at) {
    const auto features = features_of(ops, at, range, anchor.granularity);
    if (std::ranges::find(features, anchor.feature) == features.end()) continue;
    if (!periods.empty()) periods.back().last = at;
    periods.push_back({at, range.last});
  }
  return periods;
}

/// Its typical step has the median length of those that the operations lie in.
std::optional<Loop> loop_at(std::span<const OpDigest> ops, std::span<const OpRange> ranges,
                            const Anchor& anchor) {
  std::vector<OpRange> steps;
  for (const OpRange& range : ranges) {
    const std::vector<OpRange> periods = periods_in(ops, range, anchor);
    const bool is_only_mark = anchor.granularity == Granularity::marks && periods.size() == 1;
    if (!periods.empty()) steps.insert(steps.end(), periods.begin(), periods.end() - !is_only_mark);
  }
  if (steps.empty()) return std::nullopt;
  std::ranges::stable_sort(steps, {}, &OpRange::size);
  // A period far longer than most holds other work too.
  const std::size_t longest = 4 * steps[steps.size() / 2].size();
  std::erase_if(steps, [&](const OpRange& step) { return step.size() > longest; });
  auto median = steps.begin();
  for (auto rest = std::int64_t(total_ops(steps) / 2); (rest -= median->size()) > 0;) ++median;
  return Loop{ops, *median, anchor};
}

std::optional<Loop> find_loop(std::span<const OpDigest> ops, std::span<const OpRange> ranges) {
  const std::optional<Anchors> anchors = find_anchors(ops, ranges);
  std::optional<Loop> loop = anchors ? loop_at(ops, ranges, anchors->usual) : std::nullopt;
  if (!loop) return std::nullopt;
  if (!loop->has(trait::optimizer)) {
    const std::optional<Loop> outer = loop_at(ops, ranges, anchors->outermost);
    if (outer && (loop->is_layer() || outer->has(trait::optimizer))) loop = outer;
  }
  if (!loop->has(trait::optimizer)) return loop;
  // An epoch repeats as regularly as its steps do.
  const std::span epoch{&loop->typical, 1};
  const std::optional<Anchors> within = find_anchors(ops, epoch);
  std::optional<Loop> step = within ? loop_at(ops, epoch, within->usual) : std::nullopt;
  // So do a few batches of different shapes, and each step may hold a longer loop of its own.
  if (step && !step->has(trait::optimizer)) step = loop_at(ops, epoch, within->outermost);
  const bool is_training_step =
      step && step->has(trait::optimizer) && 2 * step->optimizer_kernels < step->kernels &&
      2 * periods_in(ops, epoch[0], step->anchor).size() * step->kernels >= loop->kernels;
  return is_training_step ? step : loop;
}

}  // namespace

Loop::Loop(std::span<const OpDigest> ops, OpRange step, Anchor found_by)
    : anchor{found_by}, typical{step} {
  std::map<std::uint32_t, int> backward;
  for (const OpDigest& op : ops.subspan(step.first, step.size())) {
    ++symbols[bin_of(op)];
    if (&op != &ops[step.first]) longest_gap = std::max(longest_gap, op.start - (&op)[-1].end);
    traits |= op.traits;
    kernels += op.is_kernel;
    attention_kernels += (op.traits & trait::attention) != 0;
    optimizer_kernels += (op.traits & trait::optimizer) != 0;
    if (op.is_kernel) kernel_ns += double(op.end - op.start);
    if ((op.traits & trait::backward) != 0) ++backward[op.symbol];
  }
  has_one_backward_pass = std::ranges::any_of(backward, [](auto each) { return each.second == 1; });
}

bool Loop::is_step_like() const {
  return kernels >= 5 && has(trait::matmul | trait::attention) &&
         has(trait::optimizer | trait::readback | trait::begins_graph);
}

bool Loop::is_layer() const {
  // Self-attention and cross-attention take up to two kernels each.
  return !is_marked() && has(trait::attention) && has(trait::norm) && attention_kernels <= 4 &&
         !has(trait::optimizer | trait::upload | trait::readback | trait::begins_graph);
}

double Loop::overlap(const Loop& other) const {
  double shared = 0;
  for (std::size_t i = 0; i < symbols.size(); ++i) shared += std::min(symbols[i], other.symbols[i]);
  return shared / double(std::min(typical.size(), other.typical.size()));
}

LoopId LoopFinder::register_loop(const Loop& loop) {
  const auto within = [](double a, double b, double share) {
    return std::min(a, b) >= share * std::max(a, b);
  };
  const auto alike = std::ranges::find_if(loops_, [&](const Loop& other) {
    return loop.overlap(other) >= least_overlap && within(loop.kernel_ns, other.kernel_ns, 0.5) &&
           within(loop.typical.size(), other.typical.size(), 0.9) &&
           loop.anchor.granularity == other.anchor.granularity && !loop.is_marked();
  });
  if (alike != loops_.end()) return LoopId(alike - loops_.begin());
  loops_.push_back(loop);
  return LoopId(loops_.size() - 1);
}

/// Leaves in `ranges` what is no step of the loop.
void LoopFinder::take_steps(const Known& known, std::vector<OpRange>& ranges) {
  const Loop& loop = loops_[known.id];
  const bool is_marked = known.anchor.granularity == Granularity::marks;
  const std::size_t usual = loop.typical.size();
  const auto is_alike = [&](OpRange ops, std::size_t least_size) {
    if (is_marked ||
        shared_ops(ops_, ops, loop) >= least_overlap * double(std::max(ops.size(), least_size)))
      return true;
    // A training step is one whatever its kernels.
    const auto updates = [](const OpDigest& op) { return (op.traits & trait::optimizer) != 0; };
    return loop.has(trait::optimizer) && 2 * ops.size() >= usual && 2 * ops.size() <= 3 * usual &&
           std::ranges::any_of(ops_.subspan(ops.first, ops.size()), updates);
  };
  for (OpRange rest : std::exchange(ranges, {})) {
    const std::vector<OpRange> periods = periods_in(ops_, rest, known.anchor);
    bool follows_step = is_marked;
    for (std::size_t i = 0; i < periods.size(); ++i) {
      Piece piece{periods[i], known.id, Piece::step};
      const bool is_last = i + 1 == periods.size();
      // One odd step among like ones, such as a prefill, does not end the loop.
      const bool is_step =
          !is_last && (is_alike(piece.ops, usual) ||
                       (follows_step && 2 * piece.ops.size() <= 3 * usual &&
                        i + 2 < periods.size() && is_alike(periods[i + 1], usual)));
      const bool may_hold_other_work =
          is_step && ops_[piece.ops.last - 1].end - ops_[piece.ops.first].start > parting_gap &&
          i + 2 < periods.size() && !is_alike(periods[i + 1], usual);
      if (!is_step || may_hold_other_work) {
        if (is_last && rest.closes_window && (is_marked || piece.ops.size() < 2 * usual)) break;
        // A training step begins as a batch of an evaluation does.
        follows_step &= is_marked || is_step || loop.trains() || !runs_backward(ops_, piece.ops);
        if (!is_marked) piece.ops.last = std::min(piece.ops.last, piece.ops.first + usual);
        piece.kind = Piece::last_step;
        follows_step &= is_alike(piece.ops, piece.ops.last == ops_.size() ? 0 : usual);
        if (!follows_step) continue;
        // The anchor may lie in mid-step, and then what looks like the step's end is other work.
        for (std::size_t at = piece.ops.first + 1; !is_marked && at < piece.ops.last; ++at) {
          if (ops_[at].start - ops_[at - 1].end > millisecond + 2 * loop.longest_gap)
            piece.ops.last = at;
        }
      }
      if (piece.ops.first > rest.first) {
        ranges.push_back({rest.first, piece.ops.first, rest.opens_window});
      }
      if (loop.is_layer()) piece = {piece.ops};
      pieces_.push_back(piece);
      rest = {piece.ops.last, rest.last, false, rest.closes_window};
      follows_step = true;
    }
    if (rest.size() > 0) ranges.push_back(rest);
  }
}

void LoopFinder::add_rest(const OpRange& range) {
  Piece& piece = pieces_.emplace_back(Piece{range});
  if (!range.opens_window && !range.closes_window) return;
  double most = least_overlap * double(range.size());
  for (const Known& known : marked_ ? std::vector{*marked_} : known_) {
    const Loop& loop = loops_[known.id];
    // A window without a whole step may hold the end of one and the start of the next.
    const bool may_cut_two = range.closes_window && range.size() > loop.typical.size() &&
                             range.size() < 2 * loop.typical.size();
    const double shared = shared_ops(ops_, range, loop, may_cut_two ? 2 : 1);
    if (shared < most || loop.is_layer()) continue;
    most = shared + 1;
    piece = {range, known.id, Piece::cut_step};
  }
}

std::vector<Piece> LoopFinder::split(std::span<const OpDigest> ops,
                                     const std::vector<OpRange>& ranges, OpRange marked,
                                     bool may_search) {
  ops_ = ops;
  std::vector<OpRange> inside;
  std::vector<OpRange> rest;
  for (const OpRange& range : ranges) {
    const auto add = [&](std::vector<OpRange>& list, std::size_t first, std::size_t last) {
      if (first >= last) return;
      list.push_back({first, last, range.opens_window && first == range.first,
                      range.closes_window && last == range.last});
    };
    add(rest, range.first, std::min(range.last, marked.first));
    add(inside, std::max(range.first, marked.first), std::min(range.last, marked.last));
    add(rest, std::max(range.first, marked.last), range.last);
  }
  if (const auto loop = marked_ ? std::nullopt : loop_at(ops, inside, {})) {
    marked_ = {register_loop(*loop), {}};
  }
  if (marked_) take_steps(*marked_, inside);
  for (const OpRange& range : inside) add_rest(range);

  // The loops of earlier blocks spare a search, unless the job has moved on to other work.
  const std::size_t marked_pieces = pieces_.size();
  const std::vector<OpRange> unmarked = rest;
  for (const Known& known : known_) take_steps(known, rest);
  if (may_search && 2 * total_ops(rest) > total_ops(unmarked)) {
    pieces_.resize(marked_pieces);
    known_.clear();
    rest = unmarked;
  }
  for (int search = 0; may_search && search < most_searches && loops_.size() < most_loops;
       ++search) {
    // What is left of a step, as at a trace window's edge, would pass for a loop of its layers.
    std::erase_if(rest, [&](const OpRange& range) {
      add_rest(range);
      const auto holds_it = [&](const Known& known) {
        const Loop& loop = loops_[known.id];
        return range.size() <= loop.typical.size() &&
               shared_ops(ops_, range, loop) >= least_overlap * double(range.size());
      };
      if (pieces_.back().kind == Piece::cut_step || std::ranges::any_of(known_, holds_it))
        return true;
      pieces_.pop_back();
      return false;
    });
    const std::optional<Loop> loop = find_loop(ops, rest);
    if (!loop) break;
    const std::size_t taken = pieces_.size();
    const Known found{register_loop(*loop), loop->anchor};
    take_steps(found, rest);
    if (pieces_.size() == taken) break;
    if (known_.size() < most_searches) known_.push_back(found);
  }
  for (const OpRange& range : rest) add_rest(range);
  std::ranges::sort(pieces_, {}, [](const Piece& piece) { return piece.ops.first; });
  // Loops may share kernels, so a cut step is more likely its neighbour's than another's.
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    Piece& cut = pieces_[i];
    if (cut.kind != Piece::cut_step || cut.ops.opens_window == cut.ops.closes_window) continue;
    const std::size_t beside = cut.ops.opens_window ? i + 1 : i - 1;
    const LoopId loop = beside < pieces_.size() ? pieces_[beside].loop : no_loop;
    if (loop != no_loop &&
        shared_ops(ops_, cut.ops, loops_[loop]) >= least_overlap * double(cut.ops.size()))
      cut.loop = loop;
  }
  return std::exchange(pieces_, {});
}

}  // namespace gpuwhy
