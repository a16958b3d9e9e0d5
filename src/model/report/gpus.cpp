#include "model/report/gpus.hpp"

#include <algorithm>

namespace gpuwhy {

std::vector<IdleTotal> GpuTrace::idle_totals() const {
  std::vector<IdleTotal> totals;
  for (const IdleCauseName& name : idle_causes) {
    const Nanos time = span.idle[name.cause];
    if (time > 0) totals.push_back({name.cause, time, idle_places[name.cause]});
  }
  std::stable_sort(totals.begin(), totals.end(),
                   [](const IdleTotal& a, const IdleTotal& b) { return a.time > b.time; });
  return totals;
}

}  // namespace gpuwhy
