#include "analysis/call_sites.hpp"

#include "analysis/host/inside.hpp"

namespace gpuwhy {

Place place_of_stack(StackId stack, const Catalog& catalog) {
  Blame blame;
  blame.add_stack(stack, 1);
  Place place = blame.place(catalog);
  place.inside = inside_of(blame, place.where, catalog);
  return place;
}

void CallStacks::want(ProcessId process, Correlation call, Nanos time) {
  // A sample is taken as its call begins, and the call may wait for the GPU.
  constexpr Nanos longest_call = 10 * second;
  if (call == 0) return;
  stacks_.try_emplace({process, call});
  time_ = {std::min(time_.start, time - longest_call), std::max(time_.end, time + second)};
}

void CallStacks::read(const EventSource& source) {
  if (stacks_.empty()) return;
  for (Cursor rows{source.rows<StackSample>(time_)}; const StackSample* row = rows.next();) {
    if (row->correlation == 0) continue;
    const auto wanted = stacks_.find({row->process, row->correlation});
    if (wanted != stacks_.end()) wanted->second = row->stack;
  }
}

StackId CallStacks::of(ProcessId process, Correlation call) const {
  const auto found = stacks_.find({process, call});
  return found != stacks_.end() ? found->second : 0;
}

}  // namespace gpuwhy
