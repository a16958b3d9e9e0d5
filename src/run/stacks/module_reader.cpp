#include "run/stacks/module_reader.hpp"

#include <deque>

#include "model/catalog.hpp"

namespace gpuwhy {
namespace {

/// Opening a module takes about 10 µs, so searches take about 2% of a core at most.
constexpr Nanos search_period = 2 * second;
constexpr std::size_t max_opened_in_period = 4096;
/// The nearest descendants come first, and a module seldom calls one that lies deep.
constexpr std::size_t max_opened_in_search = 512;
constexpr std::size_t max_routes_of_a_module = 4096;
constexpr std::size_t max_route_length = 8;
constexpr std::size_t max_remembered_routes = 1 << 16;
constexpr std::size_t max_module_name_bytes = 256;

/// This is Module.__call__ from PyTorch 2.1 on. `_call_impl` keeps `self` in a cell, which may be
/// gone by the time that it is read.
bool calls_module(const PythonCode& code) {
  return code.name == "_wrapped_call_impl" && code.file.ends_with("torch/nn/modules/module.py");
}

}  // namespace

void ModuleReader::add_frames(PythonStack& stack, Nanos now) {
  objects_.look_anew();
  Address caller = 0;
  for (std::size_t i = stack.size(); i-- > 0;) {
    if (!calls_module(*stack[i].code)) continue;
    const Address module = stack[i].first_local;
    if (std::optional<PythonFrame> frame = frame_for(module, caller, now)) {
      stack.insert(stack.begin() + std::ptrdiff_t(i + 1), std::move(*frame));
      caller = module;
    }
  }
}

std::optional<PythonFrame> ModuleReader::frame_for(Address module, Address caller, Nanos now) try {
  // The object may have been freed since its frame was read.
  if (objects_.attribute(module, "_modules") == 0) return std::nullopt;
  PythonCode code{.file = std::string{module_frame_file},
                  .name = caller != 0 ? name_within(caller, module, now) : "",
                  .scope = objects_.type_name(module),
                  .lines{0, "", 1},
                  .is_module = true};
  if (code.name.empty()) code.name = code.scope;
  code.hash = code.hash_of_names();
  return PythonFrame{std::make_shared<const PythonCode>(std::move(code))};
} catch (const Unreadable&) {
  return std::nullopt;
}

/// Empty if it is no descendant.
std::string ModuleReader::name_within(Address caller, Address module, Nanos now) {
  if (remembered_ + descendants_.size() > max_remembered_routes) {
    descendants_.clear();
    remembered_ = 0;
  }
  Descendants& known = descendants_[caller];
  std::string name = follow(known, caller, module);
  // Code such as `nn.ReLU()(x)` makes a new stranger in each call.
  if (!name.empty() || (!known.routes.contains(module) && now < known.trusted_until)) return name;
  remembered_ -= known.routes.size();
  search(known, caller, module, now);
  remembered_ += known.routes.size();
  return follow(known, caller, module);
}

/// The name as it is now, or nothing if the known route does not lead to the module.
std::string ModuleReader::follow(const Descendants& known, Address caller, Address module) const {
  const auto route = known.routes.find(module);
  if (route == known.routes.end()) return {};
  std::string name;
  Address reached = caller;
  for (const std::uint32_t position : route->second) {
    const std::vector<PythonObjects::Item> child = children(reached, position, 1);
    if (child.empty() || child[0].value == 0 || objects_.type_name(child[0].key) != "str")
      return {};
    name += (name.empty() ? "" : ".") + objects_.text(child[0].key);
    reached = child[0].value;
  }
  return reached == module && name.size() <= max_module_name_bytes ? name : "";
}

void ModuleReader::search(Descendants& known, Address caller, Address module, Nanos now) {
  if (now >= period_end_) {
    period_end_ = now + search_period;
    opened_in_period_ = 0;
  }
  if (opened_in_period_ == max_opened_in_period) return;
  known = {};
  std::deque<std::pair<Address, Route>> waiting{{caller, {}}};
  const std::size_t limit =
      std::min(opened_in_period_ + max_opened_in_search, max_opened_in_period);
  for (; !waiting.empty() && opened_in_period_ < limit; waiting.pop_front(), ++opened_in_period_) {
    auto& [parent, route] = waiting.front();
    route.push_back(0);
    for (const auto& child : children(parent, 0, max_routes_of_a_module - known.routes.size())) {
      const bool is_new = child.value != 0 && known.routes.try_emplace(child.value, route).second;
      if (is_new && route.size() < max_route_length) waiting.emplace_back(child.value, route);
      ++route.back();
    }
    if (known.routes.contains(module)) {
      ++opened_in_period_;
      return;
    }
  }
  known.trusted_until = period_end_;
}

/// None where the object is None, a scripted module, or no longer there.
std::vector<PythonObjects::Item> ModuleReader::children(Address module, std::size_t first,
                                                        std::size_t most) const try {
  return objects_.items(objects_.attribute(module, "_modules"), first, most);
} catch (const Unreadable&) {
  return {};
}

}  // namespace gpuwhy
