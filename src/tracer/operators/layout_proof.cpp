#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "tracer/guest.hpp"
#include "tracer/operators/torch_layout.hpp"

namespace gpuwhy {
namespace {

/// Twice as far into an object as any known release keeps what is looked for.
constexpr std::size_t layout_search_bytes = 512;
constexpr std::uint64_t sequence_numbers_per_trial = 12'345;

/// A call of `aten::expand`, which takes a tensor, a list and a truth value, and computes nothing.
struct LayoutTrial {
  const torch::Library& library;
  std::int32_t type;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> expanded;
  bool is_implicit;
  std::string_view inputs;

  torch::Tensor* tensor = nullptr;
  std::optional<TorchLayout> found;
  const torch::RecordFunction* started = nullptr;
  bool has_ended = false;
};

thread_local LayoutTrial* running_trial = nullptr;

/// A wrong guess at an address gives nothing, and no fault.
template <class Part>
std::optional<Part> peek_at(std::uintptr_t address) {
  Part part{};
  const iovec into{&part, sizeof part};
  const iovec from{reinterpret_cast<void*>(address), sizeof part};
  if (::process_vm_readv(::getpid(), &into, 1, &from, 1, 0) != sizeof part) return std::nullopt;
  return part;
}

std::optional<TorchLayout::Value> peek_value(const TorchLayout::Value* first, std::size_t index) {
  return peek_at<TorchLayout::Value>(reinterpret_cast<std::uintptr_t>(first) +
                                     index * sizeof *first);
}

/// Sets `offset` to that of the first part of the object that fits.
template <class Part, class Fits>
bool find_part(std::uintptr_t object, std::size_t& offset, const Fits& fits) {
  for (offset = 0; offset < layout_search_bytes; offset += sizeof(void*)) {
    const std::optional<Part> part = peek_at<Part>(object + offset);
    if (part && fits(*part)) return true;
  }
  return false;
}

bool find_shape(const LayoutTrial& trial, TorchLayout& layout) {
  const auto fits = [&](const TorchLayout::Shape& shape) {
    return shape.rank == trial.sizes.size() && shape.type == trial.type &&
           std::ranges::equal(std::span{shape.sizes}.first(shape.rank), trial.sizes);
  };
  return find_part<TorchLayout::Shape>(trial.tensor->implementation, layout.shape_offset, fits);
}

bool find_items(const LayoutTrial& trial, std::uintptr_t list, TorchLayout& layout) {
  const auto fits = [&](const TorchLayout::Items& items) {
    const auto bytes =
        reinterpret_cast<std::uintptr_t>(items.end) - reinterpret_cast<std::uintptr_t>(items.first);
    if (bytes != trial.expanded.size() * sizeof *items.first) return false;
    for (std::size_t i = 0; i < trial.expanded.size(); ++i) {
      const auto item = peek_value(items.first, i);
      if (!item || static_cast<std::int64_t>(item->payload) != trial.expanded[i]) return false;
      layout.integer_tag = item->tag;
    }
    return true;
  };
  return find_part<TorchLayout::Items>(list, layout.items_offset, fits);
}

std::optional<TorchLayout> find_layout(const LayoutTrial& trial, std::uintptr_t record) {
  TorchLayout layout;
  const auto sequence = static_cast<std::int64_t>(trial.library.next_sequence());
  const auto fits = [&](const TorchLayout::Call& call) {
    if (call.sequence != sequence || call.count != 3) return false;
    const auto tensor = peek_value(call.arguments, 0);
    const auto list = peek_value(call.arguments, 1);
    const auto truth = peek_value(call.arguments, 2);
    if (!tensor || !list || !truth || tensor->payload != trial.tensor->implementation) return false;
    layout.tensor_tag = tensor->tag;
    layout.list_tag = list->tag;
    layout.truth_tag = truth->tag;
    return find_shape(trial, layout) && find_items(trial, list->payload, layout);
  };
  if (!find_part<TorchLayout::Call>(record, layout.call_offset, fits)) return std::nullopt;
  const std::set tags{layout.tensor_tag, layout.list_tag, layout.integer_tag, layout.truth_tag};
  return tags.size() == 4 ? std::optional{layout} : std::nullopt;
}

torch::Context on_trial_start(const torch::RecordFunction& record) {
  shielded([&] {
    if (running_trial == nullptr || running_trial->started != nullptr) return;
    LayoutTrial& trial = *running_trial;
    trial.started = &record;
    const auto layout = find_layout(trial, reinterpret_cast<std::uintptr_t>(&record));
    if (layout && OperatorReader{trial.library, *layout}.inputs(record) == trial.inputs) {
      trial.found = layout;
    }
  });
  return nullptr;
}

void on_trial_end(const torch::RecordFunction& record, torch::ObserverContext* context) {
  LayoutTrial* trial = running_trial;
  if (trial == nullptr || trial->started != &record || !trial->found) return;
  trial->has_ended =
      context == nullptr && trial->library.name_of(&record) == std::string_view{"aten::expand"};
}

/// Whether PyTorch has understood the callback, found out without letting it call anything.
bool lists_trial_callback(const torch::Library& library, torch::Scope scope) {
  struct SmallVector {
    std::uintptr_t first;
    std::uint32_t count;
  };
  const std::array ours{reinterpret_cast<std::uintptr_t>(on_trial_start),
                        reinterpret_cast<std::uintptr_t>(on_trial_end)};
  const torch::Returned steps = library.callbacks_for(scope);
  const auto pairs = peek_at<SmallVector>(reinterpret_cast<std::uintptr_t>(&steps));
  return pairs && pairs->count > 0 &&
         peek_at<std::array<std::uintptr_t, 2>>(pairs->first + (pairs->count - 1) * sizeof ours) ==
             ours;
}

/// Its two small tensors are never freed.
std::optional<TorchLayout> run_trial(LayoutTrial trial) {
  const torch::Library& library = trial.library;
  const std::vector<std::int64_t> strides(trial.sizes.size(), 1);
  if (library.make_tensor(std::ssize(trial.sizes), trial.sizes.data(), strides.data(), trial.type,
                          library.cpu(), 0, &trial.tensor) != 0 ||
      trial.tensor == nullptr) {
    return std::nullopt;
  }
  for (std::uint64_t i = 0; i < sequence_numbers_per_trial; ++i) library.take_sequence();
  running_trial = &trial;
  library.expand(trial.tensor, torch::Sizes{trial.expanded.data(), trial.expanded.size()},
                 trial.is_implicit);
  running_trial = nullptr;
  return trial.has_ended ? trial.found : std::nullopt;
}

}  // namespace

std::optional<TorchLayout> prove_layout(const torch::Library& library) {
  if (library.undefined_tensor == nullptr) return std::nullopt;
  // It is the thread's own, and ends with it.
  library.add_thread_callback(torch::Callback{
      .start = on_trial_start, .end = on_trial_end, .scopes = {true}, .needs_inputs = true});
  if (!lists_trial_callback(library, torch::Scope::function) ||
      lists_trial_callback(library, torch::Scope::backward_function)) {
    return std::nullopt;
  }
  const std::optional<TorchLayout> first =
      run_trial({library, library.bfloat16(), {3, 1, 7}, {3, 9, 7}, true, "bf16[3,1,7] (3,9,7) 1"});
  if (!first) return std::nullopt;
  const std::optional<TorchLayout> again = run_trial({library,
                                                      library.float32(),
                                                      {5, 2, 11, 4, 1},
                                                      {5, 2, 11, 4, 6},
                                                      false,
                                                      "f32[5,2,11,4,1] (5,2,11,4,6) 0"});
  return first == again ? first : std::nullopt;
}

}  // namespace gpuwhy
