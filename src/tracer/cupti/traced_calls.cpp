#include "tracer/cupti/traced_calls.hpp"

#include <algorithm>
#include <iterator>

#include "model/call_kind.hpp"

namespace gpuwhy {
namespace {

bool takes_gpu_memory(std::string_view name) {
  const auto has = [name](std::string_view word) { return name.find(word) != name.npos; };
  return classify_call(name) == CallKind::allocation && !has("Host") && !has("Managed") &&
         (has("alloc") || has("Alloc") || has("Create"));
}

}  // namespace

TracedCalls::TracedCalls(const Cupti& cupti, CUpti_CallbackDomain domain) {
  for (CUpti_CallbackId id = 1; id < beyond_any_id; ++id) {
    const char* name = nullptr;
    if (cupti.callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    calls_.resize(id + 1);
    calls_[id] = {id,
                  classify_call(name),
                  plain_call_name(name),
                  find_setting_function(domain, id),
                  takes_gpu_memory(name),
                  grid_reader(domain, id)};
  }
}

std::vector<TracedCalls::Call> TracedCalls::list() const {
  std::vector<Call> traced;
  std::copy_if(calls_.begin(), calls_.end(), std::back_inserter(traced),
               [](const Call& call) { return call.kind != CallKind::other; });
  return traced;
}

}  // namespace gpuwhy
