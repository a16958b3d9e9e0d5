#include "analysis/host/evaluations.hpp"

#include <map>
#include <set>

namespace gpuwhy {
namespace {

/// Bounds the memory. Later ones are joined, as thinning does.
constexpr std::size_t most_evaluations_apart = 1 << 16;

using FunctionKey = std::pair<NameId, NameId>;

FunctionKey function_key(const StackFrame& frame) { return {frame.file, frame.function}; }

/// A test or a search for hyperparameters may be named for an evaluation, and train a model.
std::set<FunctionKey> functions_that_train(const Catalog& catalog) {
  std::vector<bool> training_files;
  training_files.reserve(catalog.names.size());
  for (const std::string& name : catalog.names) training_files.push_back(is_training_code(name));
  std::vector<bool> leads_there(catalog.stacks.size());
  std::set<FunctionKey> functions;
  for (std::size_t id = catalog.stacks.size(); id-- > 1;) {
    const StackFrame& frame = catalog.stacks[id];
    if (!leads_there[id] && !training_files[frame.file]) continue;
    leads_there[frame.caller] = true;
    if (frame.users_own) functions.insert(function_key(frame));
  }
  return functions;
}

}  // namespace

void Evaluations::add(const StackSample& sample, Nanos weight, StackId frame) {
  if (frame == 0) {
    ++samples_outside_;
    return;
  }
  const std::uint64_t before = std::exchange(samples_outside_, 0);
  const bool is_full = list_.size() >= most_evaluations_apart;
  if (list_.empty() || (before > 0 && !is_full)) {
    const Nanos start = std::max(sample.end - weight, list_.empty() ? 0 : list_.back().time.end);
    list_.push_back({.time = {std::min(start, sample.end), sample.end},
                     .samples_before = before,
                     .first_sample = sample.end});
  }
  Evaluation& last = list_.back();
  last.time.end = std::max(last.time.end, sample.end + 1);
  last.ns += double(weight);
  ++last.samples;
  last.is_thinned |= is_full || weight > StackSample::longest_interval;
  blame_.add_stack(frame, double(weight));
}

std::span<const Evaluation> Evaluations::during(Interval time) const {
  const auto first =
      std::ranges::partition_point(list_, [&](auto& each) { return each.time.end <= time.start; });
  const auto is_early = [&](const Evaluation& each) { return each.time.start < time.end; };
  return {first, std::partition_point(first, list_.end(), is_early)};
}

double Evaluations::time_in(Interval time) const {
  double ns = 0;
  for (const Evaluation& each : during(time))
    ns += each.ns * double(each.time.within(time).length()) / double(each.time.length());
  return ns;
}

std::vector<StackId> evaluating_frames(const Catalog& catalog) {
  const std::set<FunctionKey> training = functions_that_train(catalog);
  std::map<FunctionKey, bool> by_function;
  std::vector<StackId> frames(catalog.stacks.size());
  bool has_any = false;
  for (StackId id = 1; id < frames.size(); ++id) {
    const StackFrame& frame = catalog.stacks[id];
    const auto [known, is_new] = by_function.try_emplace(function_key(frame));
    if (is_new) known->second = !training.contains(known->first) && evaluates(frame, catalog);
    has_any |= known->second;
    frames[id] = frames[frame.caller];
    if (frames[id] != 0 || !known->second) continue;
    // The line that calls the user's function decides how often it runs.
    frames[id] = frame.users_own && frame.caller != 0 ? frame.caller : id;
  }
  return has_any ? frames : std::vector<StackId>{};
}

}  // namespace gpuwhy
