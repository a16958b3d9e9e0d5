#include "run/nested_calls.hpp"

namespace gpuwhy {

void NestedCallFilter::add(const HostCall& call, wire::CallSource source,
                           std::vector<HostCall>& kept) {
  if (call.correlation == 0) return kept.push_back(call);
  std::vector<HostCall>& waiting = waiting_[call.thread];
  if (!waiting.empty() && waiting.back().correlation != call.correlation) {
    kept.insert(kept.end(), waiting.begin(), waiting.end());
    waiting.clear();
  }
  if (source == wire::CallSource::driver) return waiting.push_back(call);
  waiting.clear();
  kept.push_back(call);
}

std::vector<HostCall> NestedCallFilter::release(Nanos time) {
  std::vector<HostCall> released;
  std::erase_if(waiting_, [&](const auto& entry) {
    const std::vector<HostCall>& waiting = entry.second;
    if (!waiting.empty() && waiting.back().end >= time) return false;
    released.insert(released.end(), waiting.begin(), waiting.end());
    return true;
  });
  return released;
}

}  // namespace gpuwhy
