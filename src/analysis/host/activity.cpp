#include "analysis/host/activity.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

using PathRule = std::pair<std::string_view, Activity>;

/// Parts of the paths of installed code. The first match counts.
constexpr PathRule library_rules[] = {
    {"/<frozen importlib", Activity::importing},
    {"/torch/_dynamo/convert_frame", Activity::compiling},
    {"/torch/_inductor/compile_fx", Activity::compiling},
    {"/torch/_inductor/async_compile", Activity::compiling},
    {"/torch/_inductor/runtime/benchmarking", Activity::compiling},
    {"/triton/compiler/", Activity::compiling},
    {"/triton/testing", Activity::compiling},
    {"/jax/_src/compiler", Activity::compiling},
    {"/jax/_src/interpreters/mlir", Activity::compiling},
    {"/jax/_src/interpreters/partial_eval", Activity::compiling},
    {"/cupy/cuda/compiler", Activity::compiling},
    {"/numba/core/compiler", Activity::compiling},
    {"/torch/utils/data/", Activity::loader},
    {"/torchdata/", Activity::loader},
    {"/tensorflow/python/data/", Activity::loader},
    {"/accelerate/data_loader", Activity::loader},
    {"/datasets/", Activity::loader},
    {"/webdataset/", Activity::loader},
    {"/nvidia/dali/", Activity::loader},
    {"/grain/", Activity::loader},
    {"/ray/data/", Activity::loader},
    {"/torch/distributed/distributed_c10d", Activity::collective},
    {"/jax/experimental/multihost_utils", Activity::collective},
    {"/horovod/torch/mpi_ops", Activity::collective},
    {"/queue.py", Activity::fetching},
    {"/multiprocessing/queues", Activity::fetching},
    {"/torch/serialization", Activity::other},
    {"/torch/utils/tensorboard/", Activity::other},
    {"/torch/autograd/", Activity::backward},
    {"/torch/", Activity::framework},
    {"/torchvision/models/", Activity::framework},
    {"/transformers/", Activity::framework},
    {"/timm/", Activity::framework},
    {"/triton/", Activity::framework},
    {"/jax/", Activity::framework},
    {"/flax/", Activity::framework},
    {"/optax/", Activity::framework},
    {"/cupy/", Activity::framework},
    {"/tensorflow/", Activity::framework},
    {"/keras/", Activity::framework},
};

/// The lower-case words of a name in snake_case, camelCase or prose.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char letter : name) {
    if (std::isalpha(letter)) {
      if (!std::isalpha(previous) || (std::islower(previous) && std::isupper(letter))) {
        words.emplace_back();
      }
      words.back() += static_cast<char>(std::tolower(letter));
    }
    previous = letter;
  }
  return words;
}

/// Whether a function's or range's name speaks of getting input. "train_batch" does not.
bool speaks_of_input(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  const auto has = [&](std::initializer_list<std::string_view> wanted) {
    return std::find_first_of(words.begin(), words.end(), wanted.begin(), wanted.end()) !=
           words.end();
  };
  if (has({"load", "loader", "loading", "read", "fetch", "prefetch", "collate", "getitem"})) {
    return true;
  }
  const bool names_input = has({"batch", "batches", "data", "input", "inputs"});
  return name == "__next__" ||
         (names_input && (words.size() == 1 || has({"get", "next", "make", "sample", "prepare"})));
}

Activity frame_activity(const StackFrame& frame, const Catalog& catalog) {
  const std::string& function = catalog.names[frame.function];
  if (frame.users_own) {
    const bool yields = frame.generator && function != "<genexpr>";
    return yields || speaks_of_input(function) ? Activity::fetching : Activity::other;
  }
  // Imported traces give paths from the package's name on.
  const std::string path = "/" + catalog.names[frame.file];
  for (const auto& [part, activity] : library_rules) {
    if (contains(path, part)) return activity;
  }
  return Activity::other;
}

}  // namespace

std::vector<Activity> stack_activities(const Catalog& catalog) {
  std::vector<Activity> activities(catalog.stacks.size());
  for (std::size_t id = 1; id < activities.size(); ++id) {
    const StackFrame& frame = catalog.stacks[id];
    Activity outer = activities[frame.caller];
    // A whole job may run as the body of a module that is being imported.
    if (outer == Activity::importing && frame.users_own) outer = Activity::other;
    activities[id] = nested(outer, frame_activity(frame, catalog));
  }
  return activities;
}

Activity range_activity(std::string_view name, RangeKind kind) {
  std::string letters;
  for (const std::string& word : words_of(name)) letters += word;
  if (contains(letters, "dataload")) return Activity::loader;
  if (name.starts_with("gloo:") || name.starts_with("c10d::")) return Activity::collective;
  const bool is_xla_compiler = name.starts_with("XlaCompile") || name.starts_with("XlaPass") ||
                               name.starts_with("XlaAutotun") || name.starts_with("XlaEmit");
  if (is_xla_compiler || contains(name, "(dynamo_timed)")) return Activity::compiling;
  if (kind == RangeKind::framework_operator || name.starts_with("aten::") ||
      name.starts_with("Optimizer.")) {
    return Activity::framework;
  }
  return speaks_of_input(name) ? Activity::fetching : Activity::other;
}

std::string_view range_family(std::string_view name) {
  name = name.substr(0, std::min(name.find(", seq = "), name.find(", op_id = ")));
  const std::size_t mark = name.find_last_not_of("0123456789");
  const bool numbered =
      mark != std::string_view::npos && mark > 0 && name[mark] == '#' && mark + 1 < name.size();
  return numbered ? name.substr(0, mark) : name;
}

}  // namespace gpuwhy
