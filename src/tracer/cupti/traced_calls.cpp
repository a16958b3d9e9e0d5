#include "tracer/cupti/traced_calls.hpp"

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

}  // namespace gpuwhy
