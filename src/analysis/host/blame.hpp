#pragma once

#include <unordered_map>

#include "analysis/host/host_history.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// When and where to look for the code that is to blame.
struct Scene {
  Interval time;
  ThreadId thread = 0;
  ProcessId process = 0;
};

/// Collects evidence on which place in the code costs the most.
class Blame {
 public:
  /// Shares `cost` among the stacks and ranges seen at the scene.
  void add(const Scene& scene, Nanos cost, HostHistory& host);

  void add_stack(StackId stack, double weight) { stacks_[stack] += weight; }
  void add_range(NameId range, double weight) { ranges_[range] += weight; }

  /// Adds the other's evidence, scaled to a total of `weight`.
  void add(const Blame& other, double weight);

  bool empty() const { return stacks_.empty() && ranges_.empty(); }

  /// The user's own line, else a range, else the calling function.
  Place place(const HostHistory& host) const;

 private:
  // Most scenes have neither.
  [[gnu::noinline]] void add_samples(std::span<const StackSample> samples, Interval time,
                                     Nanos cost, const Catalog& catalog);
  [[gnu::noinline]] void add_call_samples(std::span<const StackSample> samples, const Scene& scene,
                                          Nanos cost, HostHistory& host);
  [[gnu::noinline]] void add_ranges(const Scene& scene, Nanos cost, HostHistory& host);

  std::unordered_map<StackId, double> stacks_;
  std::unordered_map<NameId, double> ranges_;
};

}  // namespace gpuwhy
