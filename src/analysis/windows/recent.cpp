#include "analysis/windows/recent.hpp"

#include <utility>

namespace gpuwhy {

void spread_over(Nanos working, Report& report) {
  for (GpuReport& gpu : report.gpus) {
    if (!gpu.trace) continue;
    TimeSplit& time = gpu.trace->steady;
    time.total -= std::exchange(time.idle[IdleCause::tracer], 0);
    if (time.traced() <= 0 || working <= 0) continue;
    const auto spread = [&](Nanos part) { return Nanos(time.share(part) * double(working)); };
    TimeSplit whole{.compute = spread(time.compute),
                    .communication = spread(time.communication),
                    .copy = spread(time.copy)};
    whole.total = whole.busy();
    for (const IdleCauseName& name : idle_causes) {
      whole.total += whole.idle[name.cause] = spread(time.idle[name.cause]);
    }
    time = whole;
  }
}

}  // namespace gpuwhy
