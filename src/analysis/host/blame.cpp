#include "analysis/host/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace gpuwhy {
namespace {

/// A thread stays on its line for a little longer than the call that it makes there.
constexpr Nanos line_margin = 10 * microsecond;
/// Reaches the sample of a native call, which takes tens of microseconds and precedes the call.
constexpr Nanos call_margin = 200 * microsecond;
constexpr Nanos typical_sample_interval = 5 * millisecond;

/// The innermost frame of the user's own code, or 0.
StackId users_frame(StackId stack, const Catalog& catalog) {
  while (stack != 0 && !catalog.stacks[stack].users_own) stack = catalog.stacks[stack].caller;
  return stack;
}

std::string frame_label(const StackFrame& frame, const Catalog& catalog) {
  if (frame.line == 0) return catalog.names[frame.function];
  return fmt::format("{}:{}", catalog.names[frame.file], frame.line);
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

Place line_place(StackId own, const HostHistory& host) {
  const Catalog& catalog = host.catalog();
  const StackFrame& frame = catalog.stacks[own];
  Place place{frame_label(frame, catalog), catalog.names[frame.source]};
  StackId outside = own;
  while (host.activity_of(outside) == Activity::loader) outside = catalog.stacks[outside].caller;
  outside = users_frame(outside, catalog);
  if (outside != own && outside != 0) {
    place.caller_where = frame_label(catalog.stacks[outside], catalog);
    place.caller_source = catalog.names[catalog.stacks[outside].source];
  }
  return place;
}

}  // namespace

[[gnu::flatten]] void Blame::add(const Scene& scene, Nanos cost, HostHistory& host) {
  const bool is_timed = host.has_timed_samples(scene.process);
  const Nanos margin = is_timed ? line_margin : call_margin;
  const Interval widened{scene.time.start - margin, scene.time.end + margin};
  const auto samples = host.samples_around(scene.process, scene.thread, widened);
  if (!samples.empty()) {
    if (is_timed) {
      add_samples(samples, widened, cost, host.catalog());
    } else {
      add_call_samples(samples, scene, cost, host);
    }
  }
  if (host.has_ranges(scene.process)) add_ranges(scene, cost, host);
}

void Blame::add_samples(std::span<const StackSample> samples, Interval time, Nanos cost,
                        const Catalog& catalog) {
  // A short scene is rarely sampled, so its sample also stands for those that were missed.
  const double missed = std::max(1.0, double{typical_sample_interval} / time.length());
  const auto covered = [&](const StackSample& sample) {
    return static_cast<double>(Interval{sample.start, sample.end}.within(time).length() + 1);
  };
  // Imported stacks are exact intervals; a recording's each stand for an equal time.
  const bool exact = catalog.run.origin != Origin::recording;
  for (const StackSample& sample : samples) {
    const double share = exact ? covered(sample) / time.length() : missed / samples.size();
    add_stack(sample.stack, static_cast<double>(cost) * share);
  }
}

void Blame::add_call_samples(std::span<const StackSample> samples, const Scene& scene, Nanos cost,
                             HostHistory& host) {
  const auto calls = host.thread(scene.process, scene.thread).calls.during(scene.time);
  // A call that is microseconds away may come from another function, so nearness is no evidence.
  for (const StackSample& sample : samples) {
    const bool is_of_this_call = std::any_of(calls.begin(), calls.end(), [&](const auto& call) {
      return call.value.correlation == sample.correlation;
    });
    const bool was_delayed = calls.empty() && sample.start == scene.time.end;
    if (is_of_this_call || was_delayed) {
      add_stack(sample.stack, static_cast<double>(cost) * host.weight_of(sample));
    } else if (Interval{sample.start, sample.end}.within(scene.time).length() > 0) {
      // The sampling itself is the scene.
      add_stack(sample.stack, static_cast<double>(cost));
    }
  }
}

void Blame::add_ranges(const Scene& scene, Nanos cost, HostHistory& host) {
  const Track<RangeMark>& ranges = host.ranges_around(scene.process, scene.thread, scene.time);
  if (ranges.empty()) return;
  for (const auto& open : ranges.during(scene.time)) {
    const auto share = static_cast<double>(open.time.within(scene.time).length()) /
                       static_cast<double>(std::max<Nanos>(1, scene.time.length()));
    const bool is_loaders = open.value.activity == Activity::loader && open.value.annotation != 0;
    add_range(is_loaders ? open.value.annotation : open.value.name, cost * share);
  }
}

void Blame::add(const Blame& other, double weight) {
  add_scaled(stacks_, other.stacks_, weight);
  add_scaled(ranges_, other.ranges_, weight);
}

Place Blame::place(const HostHistory& host) const {
  const Catalog& catalog = host.catalog();
  const StackId with_line = heaviest(stacks_, [&](StackId stack) {
    const StackFrame& frame = catalog.stacks[users_frame(stack, catalog)];
    return frame.line == 0 ? "" : frame_label(frame, catalog);
  });
  if (with_line != 0) return line_place(users_frame(with_line, catalog), host);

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
