#include "analysis/host/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace gpuwhy {
namespace {

/// A thread stays on its line for a little longer than the call that it makes there.
constexpr Nanos line_margin = 10 * microsecond;
constexpr Nanos typical_sample_interval = 5 * millisecond;

/// The innermost frame of the user's own code, or 0.
StackId users_frame(StackId stack, const Catalog& catalog) {
  while (stack != 0 && !catalog.stacks[stack].users_own) stack = catalog.stacks[stack].caller;
  return stack;
}

/// Without the lines inside a native function.
StackId native_function(StackId stack, const Catalog& catalog) {
  StackId outer = users_frame(stack, catalog);
  while (catalog.stacks[outer].line != 0) outer = catalog.stacks[outer].caller;
  return catalog.stacks[outer].users_own ? outer : stack;
}

/// The label with the most weight, and its heaviest id. Ties go the same way on every machine.
template <class Label>
std::uint32_t heaviest(const std::unordered_map<std::uint32_t, double>& weights,
                       const Label& label_of) {
  struct Group {
    double total = 0;
    double most = 0;
    std::uint32_t id = 0;
  };
  std::map<std::string, Group> groups;
  double unlabelled = 0;
  for (const auto& [id, weight] : std::map{weights.begin(), weights.end()}) {
    std::string label = label_of(id);
    if (label.empty()) {
      unlabelled += weight;
      continue;
    }
    Group& group = groups[std::move(label)];
    group.total += weight;
    if (weight > group.most) group = {group.total, weight, id};
  }
  Group best;
  for (const auto& [label, group] : groups) {
    if (group.total > best.total) best = group;
  }
  // A place that was seen only by chance is no better than none.
  return best.total * 10 >= unlabelled ? best.id : 0;
}

void add_scaled(std::unordered_map<std::uint32_t, double>& sum,
                const std::unordered_map<std::uint32_t, double>& weights, double wanted_total) {
  double total = 0;
  for (const auto& [id, weight] : weights) total += weight;
  if (total <= 0) return;
  for (const auto& [id, weight] : weights) sum[id] += weight * wanted_total / total;
}

Place line_place(StackId own, const Catalog& catalog) {
  const StackFrame& frame = catalog.stacks[own];
  Place place{frame_label(frame, catalog), catalog.names[frame.source]};
  StackId outside = own;
  for (StackId at = own; at != 0; at = catalog.stacks[at].caller) {
    if (frame_activity(catalog.stacks[at], catalog) == Activity::loader) outside = at;
  }
  outside = users_frame(outside, catalog);
  if (outside != own && outside != 0) {
    place.caller_where = frame_label(catalog.stacks[outside], catalog);
    place.caller_source = catalog.names[catalog.stacks[outside].source];
  }
  return place;
}

}  // namespace

std::string frame_label(const StackFrame& frame, const Catalog& catalog) {
  if (frame.line == 0) return catalog.names[frame.function];
  return fmt::format("{}:{}", catalog.names[frame.file], frame.line);
}

void Blame::look_up(const BlameInterval& blamed, double cost, HostHistory& host) {
  const bool is_timed = host.has_timed_samples(blamed.process);
  const Nanos margin = is_timed ? line_margin : call_margin;
  const Interval widened{blamed.time.start - margin, blamed.time.end + margin};
  const auto samples = host.samples_around(blamed.process, blamed.thread, widened);
  if (!samples.empty()) {
    if (is_timed) {
      add_samples(samples, widened, cost, host.catalog());
    } else {
      add_call_samples(samples, blamed, cost, host);
    }
  }
  if (host.has_ranges(blamed.process)) add_ranges(blamed, cost, host);
}

void Blame::add_samples(std::span<const StackSample> samples, Interval time, double cost,
                        const Catalog& catalog) {
  // A short interval is rarely sampled, so its sample also stands for those that were missed.
  const double missed = std::max(1.0, double{typical_sample_interval} / time.length());
  const auto covered = [&](const StackSample& sample) {
    return static_cast<double>(Interval{sample.start, sample.end}.within(time).length() + 1);
  };
  // Imported stacks are exact intervals; a recording's each stand for an equal time.
  const bool exact = catalog.run.origin != Origin::recording;
  // A sample that a call asked for stands for no time, so it counts only where no other does.
  const std::size_t timed = std::ranges::count(samples, 0U, &StackSample::correlation);
  for (const StackSample& sample : samples) {
    if (timed > 0 && sample.correlation != 0) continue;
    const double share =
        exact ? covered(sample) / time.length() : missed / (timed > 0 ? timed : samples.size());
    add_stack(sample.stack, cost * share);
  }
}

void Blame::add_call_samples(std::span<const StackSample> samples, const BlameInterval& blamed,
                             double cost, HostHistory& host) {
  const auto calls = host.thread(blamed.process, blamed.thread).calls.during(blamed.time);
  // A call that is microseconds away may come from another function, so nearness is no evidence.
  for (const StackSample& sample : samples) {
    const bool is_of_this_call = std::any_of(calls.begin(), calls.end(), [&](const auto& call) {
      return call.value.correlation == sample.correlation;
    });
    const bool was_delayed = calls.empty() && sample.start == blamed.time.end;
    // Work between calls is not on the line of the next call.
    const StackId stack =
        calls.empty() ? native_function(sample.stack, host.catalog()) : sample.stack;
    if (is_of_this_call || was_delayed) {
      add_stack(stack, cost * host.weight_of(sample));
    } else if (Interval{sample.start, sample.end}.within(blamed.time).length() > 0) {
      // The sampling itself took this time.
      add_stack(stack, cost);
    }
  }
}

void Blame::add_ranges(const BlameInterval& blamed, double cost, HostHistory& host) {
  const Track<RangeMark>& ranges = host.ranges_around(blamed.process, blamed.thread, blamed.time);
  if (ranges.empty()) return;
  for (const auto& open : ranges.during(blamed.time)) {
    const auto share = static_cast<double>(open.time.within(blamed.time).length()) /
                       static_cast<double>(std::max<Nanos>(1, blamed.time.length()));
    const bool is_loaders = open.value.activity == Activity::loader && open.value.annotation != 0;
    add_range(is_loaders ? open.value.annotation : open.value.name, cost * share);
  }
}

void Blame::add(const Blame& other, double weight) {
  add_scaled(stacks_, other.stacks_, weight);
  if (other.squares_ > 0) squares_ += weight * weight / other.effective_samples();
  add_scaled(ranges_, other.ranges_, weight);
}

void Blame::merge(const Blame& other) {
  for (const auto& [stack, weight] : other.stacks_) stacks_[stack] += weight;
  squares_ += other.squares_;
  for (const auto& [range, weight] : other.ranges_) add_range(range, weight);
}

void Blame::drop_native_lines(const Catalog& catalog) {
  for (const auto& [stack, weight] : std::exchange(stacks_, {}))
    stacks_[native_function(stack, catalog)] += weight;
}

Blame Blame::moved_to(StackTable& table, const Catalog& file) const {
  Blame moved;
  // In order, so that ids are the same on every machine.
  for (const auto& [stack, weight] : std::map{stacks_.begin(), stacks_.end()})
    moved.add_stack(table.stack(stack, file), weight);
  for (const auto& [range, weight] : std::map{ranges_.begin(), ranges_.end()})
    moved.add_range(table.name(range, file), weight);
  moved.squares_ = squares_;
  return moved;
}

double Blame::effective_samples() const {
  double all = 0;
  for (const auto& [stack, weight] : stacks_) all += weight;
  return squares_ > 0 ? all * all / squares_ : 0;
}

std::vector<std::pair<double, std::string>> Blame::shares(const Catalog& catalog) const {
  std::map<std::string, double> weights;
  for (const auto& [stack, weight] : stacks_) {
    const StackFrame& frame = catalog.stacks[users_frame(stack, catalog)];
    if (frame.line != 0) weights[catalog.names[frame.function]] += weight;
  }
  if (weights.empty()) {
    for (const auto& [range, weight] : ranges_)
      weights[std::string{range_family(catalog.names[range])}] += weight;
  }
  double all = 0;
  for (const auto& [name, weight] : weights) all += weight;
  std::vector<std::pair<double, std::string>> shares;
  shares.reserve(weights.size());
  for (const auto& [name, weight] : weights) shares.emplace_back(weight / all, name);
  std::ranges::sort(shares, std::greater{});
  return shares;
}

Place Blame::place(const Catalog& catalog) const {
  const StackId with_line = heaviest(stacks_, [&](StackId stack) {
    const StackFrame& frame = catalog.stacks[users_frame(stack, catalog)];
    return frame.line == 0 ? "" : frame_label(frame, catalog);
  });
  if (with_line != 0) return line_place(users_frame(with_line, catalog), catalog);

  const auto family = [&](NameId name) { return std::string{range_family(catalog.names[name])}; };
  if (const NameId range = heaviest(ranges_, family)) return {family(range)};

  const auto function = [&](StackId stack) {
    const StackId own = users_frame(stack, catalog);
    // A job may be all installed Python, but a function inside CUDA would tell nobody anything.
    const bool is_python = catalog.stacks[stack].line != 0;
    return frame_label(catalog.stacks[own == 0 && is_python ? stack : own], catalog);
  };
  return {function(heaviest(stacks_, function))};
}

}  // namespace gpuwhy
