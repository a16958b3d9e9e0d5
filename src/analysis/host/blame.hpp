#pragma once

#include <unordered_map>

#include "analysis/host/host_history.hpp"
#include "analysis/profile/stack_table.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// When and where to look for the code that is to blame.
struct BlameInterval {
  Interval time;
  ThreadId thread = 0;
  ProcessId process = 0;
};

/// "train.py:12", or a native function's name.
std::string frame_label(const StackFrame& frame, const Catalog& catalog);

/// How a cost is distributed over stacks and ranges.
class Blame {
 public:
  /// Shares `cost` among the stacks and ranges seen in the interval.
  void add(const BlameInterval& blamed, double cost, HostHistory& host) {
    if (!host.is_unsampled(blamed.process, blamed.time)) look_up(blamed, cost, host);
  }

  void add_stack(StackId stack, double weight) {
    stacks_[stack] += weight;
    squares_ += weight * weight;
  }
  void add_range(NameId range, double weight) { ranges_[range] += weight; }

  /// Adds the other's evidence, scaled to a total of `weight`.
  void add(const Blame& other, double weight);
  void merge(const Blame& other);
  /// The same, with the ids of `table` for those of `file`.
  Blame moved_to(StackTable& table, const Catalog& file) const;

  /// For work between calls, which is not on the line of any.
  void drop_native_lines(const Catalog& catalog);

  bool empty() const { return stacks_.empty() && ranges_.empty(); }
  const std::unordered_map<StackId, double>& stacks() const { return stacks_; }
  const std::unordered_map<NameId, double>& ranges() const { return ranges_; }
  /// How many samples of equal weight would tell as much as those of its stacks.
  double effective_samples() const;

  /// The share of the weight on stacks that `accepts` accepts.
  template <class Accepts>
  double share(const Accepts& accepts) const {
    double all = 0;
    double accepted = 0;
    for (const auto& [stack, weight] : stacks_) {
      all += weight;
      if (accepts(stack)) accepted += weight;
    }
    return all > 0 ? accepted / all : 0;
  }
  /// The same for stacks of which it accepts any frame.
  template <class Accepts>
  double share_under(const Accepts& accepts, const Catalog& catalog) const {
    return share([&](StackId stack) {
      while (stack != 0 && !accepts(stack)) stack = catalog.stacks[stack].caller;
      return stack != 0;
    });
  }

  /// The user's own line, else a range, else the calling function.
  Place place(const Catalog& catalog) const;
  /// By the user's Python function, or else by range. Largest first.
  std::vector<std::pair<double, std::string>> shares(const Catalog& catalog) const;

 private:
  [[gnu::noinline, gnu::flatten]] void look_up(const BlameInterval& blamed, double cost,
                                               HostHistory& host);
  void add_samples(std::span<const StackSample> samples, Interval time, double cost,
                   const Catalog& catalog);
  void add_call_samples(std::span<const StackSample> samples, const BlameInterval& blamed,
                        double cost, HostHistory& host);
  void add_ranges(const BlameInterval& blamed, double cost, HostHistory& host);

  std::unordered_map<StackId, double> stacks_;
  std::unordered_map<NameId, double> ranges_;
  double squares_ = 0;  ///< Of the weights of the stacks' samples.
};

}  // namespace gpuwhy
