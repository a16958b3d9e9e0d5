#pragma once

#include "analysis/cached_map.hpp"
#include "analysis/profile/profile.hpp"
#include "analysis/sweep/launch_sites.hpp"

namespace gpuwhy {

/// The time of each kernel and kind of copy, and from where it is launched.
class WorkSites {
 public:
  struct Work {
    CostKind kind = CostKind::compute;
    double ns = 0;
    Blame blame;
  };

  void add(const GpuOp& op, CostKind kind, double weight, const Launch* launch, HostHistory& host) {
    Work& work = work_[symbol_of(op)];
    const double ns = weight * double(op.end - op.start);
    work.kind = kind;
    work.ns += ns;
    if (launch == nullptr) return;
    // An imported trace has stacks by time, and none for a call.
    const StackId stack = host.catalog().run.origin == Origin::recording
                              ? launch->stack
                              : host.stack_at(op.process, launch->thread, launch->time.start);
    if (stack != 0) {
      work.blame.add_stack(stack, ns);
    } else if (launch->innermost != 0 && work.blame.stacks().empty()) {
      work.blame.add_range(launch->innermost, ns);
    }
  }

  void merge(const WorkSites& other) {
    for (const auto& [symbol, more] : other.work_.all()) {
      Work& work = work_[symbol];
      work.kind = more.kind;
      work.ns += more.ns;
      work.blame.merge(more.blame);
    }
  }

  /// In the same order on every machine.
  std::map<OpSymbol, Work> all() const { return {work_.all().begin(), work_.all().end()}; }

 private:
  CachedMap<Work> work_;
};

}  // namespace gpuwhy
