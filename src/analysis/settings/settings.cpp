#include "analysis/settings/settings.hpp"

#include <algorithm>
#include <bit>

#include "analysis/host/blame.hpp"

namespace gpuwhy {
namespace {

/// Finds the code that made a call, from the stack that was sampled in it.
class CallPlaces {
 public:
  explicit CallPlaces(const EventSource& source)
      : source_{source}, samples_{source.rows<StackSample>()} {}

  /// Calls come in order.
  template <class Call>
  StackId stack_of(const Call& call) {
    // A call's sample is asked for just after the call's time was taken.
    while (const StackSample* sample = samples_.next(call.start + 10 * millisecond)) {
      if (sample->correlation == 0) continue;
      if (recent_.size() == most_recent) recent_.erase(recent_.begin());
      recent_[{sample->correlation, sample->process}] = sample->stack;
    }
    const auto found = recent_.find({call.correlation, call.process});
    return found == recent_.end() ? 0 : found->second;
  }

  void fill(Place& place, StackId stack) {
    if (stack == 0 || !place.where.empty()) return;
    Blame blame;
    blame.add_stack(stack, 1);
    place = blame.place(source_.catalog());
  }

 private:
  static constexpr std::size_t most_recent = 1 << 16;

  const EventSource& source_;
  Cursor<StackSample> samples_;
  std::map<std::pair<Correlation, ProcessId>, StackId> recent_;
};

std::optional<L2Limits> l2_limits_of(const GpuDescription& gpu) {
  if (!gpu.max_window_bytes || !gpu.max_set_aside_bytes) return std::nullopt;
  const L2Support support = gpu.max_window_bytes == 0U      ? L2Support::none
                            : gpu.max_set_aside_bytes == 0U ? L2Support::no_set_aside
                            : gpu.under_mps == true         ? L2Support::fixed_set_aside
                                                            : L2Support::full;
  return L2Limits{.support = support,
                  .max_window_bytes = *gpu.max_window_bytes,
                  .max_set_aside_bytes = *gpu.max_set_aside_bytes};
}

template <class Problem>
SettingUse use_with(std::uint32_t error, const std::optional<Problem>& problem) {
  if (!problem) return {.error = error};
  return {.error = error, .rule = std::string{problem->rule}, .problem = problem->message};
}

WindowUse window_use(const L2Call& call, const std::optional<L2Limits>& limits) {
  // The address is only compared and printed.
  AccessPolicyWindow window{reinterpret_cast<void*>(call.base), call.bytes,
                            std::bit_cast<float>(call.hit_ratio_bits), call.hit_prop,
                            call.miss_prop};
  const auto problem = call.error != 0 && limits ? check_window(window, *limits) : std::nullopt;
  window.base_ptr = nullptr;
  return {call.target, window, use_with(call.error, problem)};
}

SetAsideUse set_aside_use(const L2Call& call, const std::optional<L2Limits>& limits) {
  if (call.error == 0) return {call.bytes, call.set_aside_after};
  const auto problem = limits ? check_set_aside(call.bytes, *limits) : std::nullopt;
  return {call.bytes, std::nullopt, use_with(call.error, problem)};
}

ViewUse view_use(const ViewCall& call) {
  std::optional<ViewProblem> problem;
  if (call.resource == ViewedResource::array) problem = validate_view(call.array, call.view);
  if (call.resource == ViewedResource::linear) problem = validate_view(LinearMemory{}, call.view);
  // Where the job's driver and the rules disagree, the driver is right.
  if (problem && problem->driver_accepts != (call.error == 0)) problem.reset();
  return {call.resource, call.array, call.view, use_with(call.error, problem)};
}

bool same_arguments(const WindowUse& a, const WindowUse& b) {
  const auto key = [](const WindowUse& use) {
    const AccessPolicyWindow& window = use.window;
    return std::tuple{use.target, window.num_bytes, std::bit_cast<std::uint32_t>(window.hit_ratio),
                      window.hit_prop, window.miss_prop};
  };
  return key(a) == key(b);
}
bool same_arguments(const SetAsideUse& a, const SetAsideUse& b) {
  return a.requested_bytes == b.requested_bytes && a.granted_bytes == b.granted_bytes;
}
bool same_arguments(const ViewUse& a, const ViewUse& b) {
  return a.view == b.view && a.resource == b.resource && a.array == b.array;
}

/// Counts a use. Null where the list is full.
template <class Use>
SettingUse* count_use(std::vector<Use>& list, Use added) {
  auto listed = std::find_if(list.rbegin(), list.rend(), [&](const Use& known) {
    return known.use.error == added.use.error && same_arguments(known, added);
  });
  if (listed == list.rend()) {
    if (list.size() >= Settings::most_listed * (added.use.rule.empty() ? 1 : 2)) return nullptr;
    list.push_back(std::move(added));
    listed = list.rbegin();
  }
  ++listed->use.count;
  return &listed->use;
}

void add_l2_calls(const EventSource& source, const std::map<GpuId, Interval>& work,
                  Settings& settings) {
  const Catalog& catalog = source.catalog();
  std::map<std::pair<ProcessId, GpuId>, L2Fit> fits;
  CallPlaces places{source};
  for (Cursor calls{source.rows<L2Call>()}; const L2Call* call = calls.next();) {
    if (const auto span = work.find(call->gpu); span != work.end()) {
      fits.try_emplace({call->process, call->gpu}, span->second).first->second.add(*call);
    }
    const bool is_window = call->target != L2Target::set_aside;
    if (is_window && call->bytes == 0 && call->error == 0) continue;
    const std::optional<L2Limits> limits = l2_limits_of(catalog.gpus[call->gpu]);
    SettingUse* use = is_window ? count_use(settings.uses.windows, window_use(*call, limits))
                                : count_use(settings.uses.set_asides, set_aside_use(*call, limits));
    settings.lists_are_cut |= use == nullptr;
    if (use != nullptr) places.fill(use->place, places.stack_of(*call));
  }
  if (catalog.lost_settings) return;
  for (auto& [lane, fit] : fits) {
    if (settings.misfit) break;
    settings.misfit = fit.finish();
    if (!settings.misfit) continue;
    CallPlaces again{source};
    again.fill(settings.misfit_place, again.stack_of(settings.misfit->call));
  }
}

}  // namespace

void Settings::add(const EventSource& source, const std::map<GpuId, Interval>& work) {
  add_l2_calls(source, work, *this);
  CallPlaces places{source};
  for (Cursor calls{source.rows<ViewCall>()}; const ViewCall* call = calls.next();) {
    SettingUse* use = count_use(uses.views, view_use(*call));
    lists_are_cut |= use == nullptr;
    if (use != nullptr) places.fill(use->place, places.stack_of(*call));
  }
}

}  // namespace gpuwhy
