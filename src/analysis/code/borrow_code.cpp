#include "analysis/code/borrow_code.hpp"

#include <boost/container_hash/hash.hpp>

namespace gpuwhy {
namespace {

/// How many kernels before an operation must match too. Last, its name alone will do.
constexpr std::array<std::size_t, 5> context_lengths{8, 4, 2, 1, 0};
/// These have a context. Set-up, and a graph's warm-up, lend only to what is that much like them.
constexpr std::size_t close_likenesses = 4;
using Likenesses = std::array<std::size_t, context_lengths.size() + 1>;

std::vector<Likenesses> likenesses_of(std::span<const CodeOp> ops) {
  std::vector<Likenesses> all(ops.size());
  std::map<std::pair<ProcessId, std::uint32_t>, std::array<std::size_t, context_lengths[0]>>
      earlier;
  for (auto own = all.begin(); const CodeOp& op : ops) {
    own->back() = boost::hash_value(std::tuple{op.process, op.kind, op.direction, op.name});
    const std::size_t sized = boost::hash_value(std::tuple{own->back(), op.shape.grid, op.bytes});
    auto& before = earlier[{op.process, op.stream}];
    std::size_t hash = sized;
    for (std::size_t level = context_lengths.size(), used = 0; level-- > 0;) {
      while (used < context_lengths[level]) boost::hash_combine(hash, before[used++]);
      (*own)[level] = hash;
    }
    ++own;
    if (op.kind != OpKind::kernel) continue;
    std::shift_right(before.begin(), before.end(), 1);
    before[0] = sized;
  }
  return all;
}

class SimilarOps {
 public:
  explicit SimilarOps(std::span<CodeOp> ops) : ops_{ops}, likenesses_{likenesses_of(ops)} {}

  /// Calls `take(op, lender)` for each op that `needs`, with one of the same `group` that `lends`.
  void lend(const auto& lends, const auto& needs, const auto& group, const auto& take,
            std::size_t levels = std::tuple_size_v<Likenesses>) {
    if (std::ranges::none_of(ops_, needs)) return;
    const auto key_of = [&](std::size_t op, std::size_t level, bool is_set_up = false) {
      return boost::hash_value(
          std::tuple{likenesses_[op][level], level, is_set_up, group(ops_[op])});
    };
    std::unordered_map<std::size_t, Lenders> lenders;
    for (std::size_t op = 0; op < ops_.size(); ++op) {
      for (std::size_t level = 0; level < levels && lends(ops_[op]); ++level) {
        Lenders& alike =
            lenders[key_of(op, level, level >= close_likenesses && ops_[op].weight == 0)];
        alike.push_back(std::uint32_t(op));
      }
    }
    const auto closest = [&](std::size_t op) -> const Lenders* {
      for (std::size_t level = 0; level < 2 * levels; ++level) {
        const auto found = lenders.find(key_of(op, level % levels, level >= levels));
        if (found != lenders.end()) return &found->second;
      }
      return nullptr;
    };
    std::unordered_map<std::size_t, const Lenders*> known;
    for (std::size_t op = 0; op < ops_.size() && !lenders.empty(); ++op) {
      if (!needs(ops_[op])) continue;
      const auto [entry, is_new] = known.try_emplace(key_of(op, 0));
      if (is_new) entry->second = closest(op);
      // Taking turns could fall in step with the loop, and always pick the wrong one.
      const std::size_t chance = op * 0x9E3779B97F4A7C15 >> 32;
      if (const Lenders* alike = entry->second)
        take(ops_[op], ops_[(*alike)[chance % alike->size()]]);
    }
  }

 private:
  using Lenders = std::vector<std::uint32_t>;

  std::span<CodeOp> ops_;
  std::vector<Likenesses> likenesses_;
};

void take_forward_stacks(std::span<CodeOp> ops) {
  std::unordered_map<std::uint64_t, StackId> stacks;
  for (const CodeOp& op : ops) {
    if (op.code.operation != 0) stacks[launch_key(op.process, op.correlation)] = op.code.stack;
  }
  for (CodeOp& op : ops) {
    if (op.code.forward_launch == 0) continue;
    const auto forward = stacks.find(launch_key(op.process, op.code.forward_launch));
    if (forward != stacks.end() && forward->second != 0) op.code.stack = forward->second;
  }
}

void borrow_for_sampled_launches(std::span<CodeOp> ops, SimilarOps& similar) {
  // The two passes share kernels, but not their thread.
  const auto launcher = [](const CodeOp& op) { return std::pair{op.code.thread, op.in_graph}; };
  const auto has_stack = [](const CodeOp& op) { return op.code.stack != 0; };
  similar.lend(has_stack, std::not_fn(has_stack), launcher,
               [](CodeOp& op, const CodeOp& lender) { op.code.stack = lender.code.stack; });
  take_forward_stacks(ops);
  const auto has_operator = [](const CodeOp& op) { return op.code.operation != 0; };
  similar.lend(has_operator, std::not_fn(has_operator), launcher,
               [](CodeOp& op, const CodeOp& lender) {
                 op.code.operation = lender.code.operation;
                 op.code.is_backward = lender.code.is_backward;
                 op.rate = lender.rate;
                 if (lender.code.is_backward) op.code.stack = lender.code.stack;
               });
}

}  // namespace

void borrow_code(std::span<CodeOp> ops, const Catalog& file) {
  SimilarOps similar{ops};
  if (file.run.origin == Origin::recording) borrow_for_sampled_launches(ops, similar);
  // A graph is captured from code that has just run without one, to warm up.
  similar.lend(
      [](const CodeOp& op) {
        return !op.in_graph && (op.code.stack != 0 || op.code.operation != 0);
      },
      [](const CodeOp& op) { return op.in_graph; }, [](const CodeOp&) { return 0; },
      [](CodeOp& op, const CodeOp& lender) {
        op.code = lender.code;
        op.rate = lender.rate;
      },
      close_likenesses);
}

}  // namespace gpuwhy
