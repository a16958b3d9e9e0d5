#include "run/memory/tensor_search.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include "run/memory/python_classes.hpp"
#include "run/memory/torch_tensor.hpp"
#include "support/text.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_searched_objects = 1 << 19;
/// A data set must not use up the time before the model is found.
constexpr std::size_t large_container = 512;
constexpr int most_parts_of_a_name = 3;
constexpr std::size_t longest_part_of_a_name = 64;
/// By their bytes, and as many again by their tensors that keep a graph.
constexpr std::size_t most_listed_variables = 6;

/// Breadth first, so that a tensor gets the shortest name that leads to it.
class TensorSearch {
 public:
  TensorSearch(const Memory& memory, const CPythonLayout& layout)
      : layout_{layout}, objects_{memory, layout}, classes_{memory, layout}, tensors_{memory} {}

  void add_roots(const PythonFrame& frame, bool with_globals) try {
    if (with_globals) add_named(objects_.globals(frame), {});
    // What passes through PyTorch's own functions is an activation, and its name there says
    // nothing.
    const bool is_pytorchs = contains(frame.code->file, "-packages/torch/");
    add_named(objects_.locals(frame), {.name_length = is_pytorchs ? most_parts_of_a_name : 0});
  } catch (const Unreadable&) {
    // The frame has ended.
    return;
  }

  void run(Nanos deadline) {
    while (!(near_.empty() && far_.empty()) && wire::now() < deadline) {
      std::deque<Visit>& queue = near_.empty() ? far_ : near_;
      const Visit next = queue.front();
      queue.pop_front();
      try {
        visit(next);
      } catch (const Unreadable& failure) {
        if (failure.error == ESRCH) throw;
      }
    }
  }

  std::vector<CountedTensors> totals() {
    std::map<std::tuple<std::size_t, TensorRole, std::size_t>, HeldTensors> sums;
    for (const auto& [storage, held] : storages_) {
      const std::size_t name = held.role == TensorRole::variable ? held.name : 0;
      HeldTensors& sum = sums[{held.tensor.device, held.role, name}];
      sum.bytes += held.tensor.bytes;
      ++sum.tensors;
      sum.with_graph += held.tensor.has_graph ? 1 : 0;
    }
    // Variables of different frames may have one name.
    std::map<std::tuple<GpuId, TensorRole, std::string>, HeldTensors> named;
    for (const auto& [key, sum] : sums) {
      const auto [device, role, name] = key;
      HeldTensors& row = named[{GpuId(device), role, text_of(name)}];
      row = {0, row.bytes + sum.bytes, row.tensors + sum.tensors, row.with_graph + sum.with_graph};
    }
    std::vector<CountedTensors> all;
    for (auto& [key, row] : named) {
      std::tie(row.gpu, row.role, std::ignore) = key;
      const std::string& name = std::get<std::string>(key);
      if (row.role != TensorRole::variable || !name.empty()) all.push_back({row, name});
    }
    return all;
  }

 private:
  struct NamePart {
    std::size_t before = 0;
    Address text = 0;
  };

  struct Visit {
    Address object = 0;
    std::size_t name = 0;  ///< Its last part, in `parts_`.
    int name_length = 0;   ///< The most inside a container, whose keys are the job's data.
    bool is_optimizer_state = false;
  };

  struct Held {
    TorchTensor tensor;
    TensorRole role;
    std::size_t name;
  };

  std::string text_of(std::size_t name) const try {
    std::string text;
    for (; name != 0; name = parts_[name].before) {
      if (objects_.type_name(parts_[name].text) != "str") return "";
      const std::string part = objects_.text(parts_[name].text);
      if (part.size() > longest_part_of_a_name) return "";
      // A module keeps its submodules, buffers and parameters under these.
      if (part == "_modules" || part == "_buffers" || part == "_parameters") continue;
      text.insert(0, text.empty() ? part : part + ".");
    }
    return text;
  } catch (const Unreadable&) {
    return "";
  }

  /// An optimizer's state may have been seen under another name before.
  bool is_new(Address object, bool is_optimizer_state = false) {
    return object != 0 && seen_.size() < most_searched_objects &&
           seen_.insert(object + (is_optimizer_state ? 1 : 0)).second;
  }

  void add_named(const std::vector<PythonObjects::Item>& items, const Visit& owner) {
    for (const auto& [key, value] : items) {
      if (!is_new(value)) continue;
      Visit& next = near_.emplace_back(Visit{value, owner.name, owner.name_length});
      if (owner.name_length == most_parts_of_a_name) continue;
      next.name = parts_.size();
      ++next.name_length;
      parts_.push_back({owner.name, key});
    }
  }

  void add_contents(const std::vector<Address>& contents, const Visit& owner) {
    const bool is_large = contents.size() > large_container;
    const auto is_plain = [&](Address each) {
      return each != 0 && classes_.kind_of(each) == ObjectKind::plain;
    };
    if (is_large && is_plain(contents.front()) && is_plain(contents.back())) return;
    for (const Address each : contents) {
      if (!is_new(each, owner.is_optimizer_state)) continue;
      (is_large ? far_ : near_)
          .push_back({each, owner.name, most_parts_of_a_name, owner.is_optimizer_state});
    }
  }

  void visit(const Visit& at) {
    const ObjectKind kind = classes_.kind_of(at.object);
    if (kind == ObjectKind::optimizer) {
      const Address state = objects_.attribute(at.object, "state");
      if (is_new(state, true)) near_.push_back({state, 0, most_parts_of_a_name, true});
    }
    if (kind == ObjectKind::tensor || kind == ObjectKind::parameter) {
      add_tensor(at, kind == ObjectKind::parameter);
    } else if (kind == ObjectKind::instance || kind == ObjectKind::optimizer) {
      add_named(objects_.attributes(at.object), at);
    } else if (kind == ObjectKind::dict) {
      std::vector<Address> values;
      for (const PythonObjects::Item& item : objects_.entries(at.object))
        values.push_back(item.value);
      add_contents(values, at);
    } else if (kind != ObjectKind::plain) {
      add_contents(classes_.elements(at.object, kind), at);
    }
  }

  void add_tensor(const Visit& at, bool is_parameter) {
    const std::optional<TorchTensor> tensor =
        tensors_.from_python(at.object + layout_.strings.bytes_size);
    if (!tensor) return;
    const TensorRole role =
        at.is_optimizer_state ? TensorRole::optimizer_state : TensorRole::variable;
    hold({*tensor, is_parameter ? TensorRole::parameter : role, at.name});
    if (const std::optional<TorchTensor> gradient = tensors_.from_native(tensor->gradient)) {
      hold({*gradient, TensorRole::gradient, 0});
    }
  }

  void hold(const Held& held) {
    Held& known = storages_.try_emplace(held.tensor.storage, held).first->second;
    known.role = std::min(known.role, held.role);
  }

  const CPythonLayout& layout_;
  PythonObjects objects_;
  PythonClasses classes_;
  TorchTensorReader tensors_;
  std::deque<Visit> near_;
  std::deque<Visit> far_;
  std::vector<NamePart> parts_{NamePart{}};
  std::unordered_set<Address> seen_;
  std::unordered_map<Address, Held> storages_;
};

bool is_installed_python(const PythonFrame& frame) {
  return contains(frame.code->file, "-packages/") || contains(frame.code->file, "/python3");
}

std::vector<CountedTensors> without_small_variables(std::vector<CountedTensors> all) {
  std::vector<CountedTensors> kept;
  const auto move_first = [&](const auto& measure) {
    std::ranges::stable_sort(all, std::greater{}, measure);
    std::map<GpuId, std::size_t> variables;
    std::erase_if(all, [&](const CountedTensors& each) {
      const bool is_listed =
          each.row.role != TensorRole::variable ||
          (measure(each) > 0 && variables[each.row.gpu]++ < most_listed_variables);
      if (is_listed) kept.push_back(each);
      return is_listed;
    });
  };
  move_first([](const CountedTensors& each) { return each.row.bytes; });
  move_first([](const CountedTensors& each) { return each.row.with_graph; });
  return kept;
}

}  // namespace

std::vector<CountedTensors> count_tensors(const Memory& memory, const CPythonLayout& layout,
                                          std::span<const PythonStack> stacks, Nanos deadline) {
  TensorSearch search{memory, layout};
  // The user's own names come first.
  for (const bool is_installed : {false, true}) {
    for (const PythonStack& stack : stacks | std::views::reverse) {
      for (const PythonFrame& frame : stack | std::views::reverse) {
        if (is_installed_python(frame) == is_installed) search.add_roots(frame, !is_installed);
      }
    }
    search.run(is_installed ? deadline : std::midpoint(wire::now(), deadline));
  }
  return without_small_variables(search.totals());
}

}  // namespace gpuwhy
