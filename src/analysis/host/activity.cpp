#include "analysis/host/activity.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "model/frameworks/framework.hpp"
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
    {"/queue.py", Activity::dequeuing},
    {"/multiprocessing/queues", Activity::dequeuing},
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

/// Where a server, a notebook or a prompt stands while nothing has arrived.
constexpr FrameRule waiting_rules[] = {
    {"/asyncio/base_events.py", "_run_once"},
    {"/asyncio/runners.py", "run"},
    {"/uvloop/__init__.py", "run"},
    {"/socketserver.py", "serve_forever"},
    {"/socketserver.py", "handle_request"},
    {"/socket.py", "accept"},
    {"/multiprocessing/connection.py", "accept"},
    {"/grpc/_server.py", "wait_for_termination"},
    {"/zmq/sugar/poll.py"},
    {"/code.py", "raw_input"},
};
/// What those block in. Others block there too.
constexpr FrameRule blocking_rules[] = {
    {"/selectors.py"}, {"/threading.py", "wait"}, {"/grpc/_common.py"}};
/// Loggers that belong to no framework.
constexpr FrameRule logging_rules[] = {
    {"/logging/__init__.py"},           {"/torch/utils/tensorboard/writer.py"},
    {"/tensorboardX/writer.py"},        {"/flax/metrics/tensorboard.py"},
    {"/wandb/sdk/wandb_run.py", "log"}, {"/wandb/sdk/data_types/"},
    {"/mlflow/tracking/fluent.py"},     {"/tqdm/std.py", "refresh"},
};
/// A job that trains writes its weights with these, and any other its results.
constexpr FrameRule array_writers[] = {
    {"/numpy/lib/", "save"}, {"/numpy/lib/", "_savez"}, {"/joblib/numpy_pickle.py", "dump"}};
/// Likewise its samples and plots.
constexpr FrameRule picture_writers[] = {{"/torchvision/utils.py", "save_image"}, {"/matplotlib/"}};
/// Where a logger that was given a tensor waits for its value.
constexpr FrameRule read_back_rules[] = {
    {"/torch/utils/tensorboard/_convert_np.py"},
    {"/tensorboardX/x2num.py"},
    {"/utilities/apply_func.py"},
    {"/wandb/util.py", "json_friendly"},
    {"/torch/_tensor"},
    {"/jax/_src/array.py"},
};
constexpr FrameRule pool_thread{"/concurrent/futures/thread.py", "_worker"};

bool matches_any(std::span<const FrameRule> rules, const StackFrame& frame,
                 const Catalog& catalog) {
  return !frame.users_own && std::ranges::any_of(rules, [&](const FrameRule& rule) {
    return rule.matches(catalog.names[frame.file], catalog.names[frame.function]);
  });
}

/// Whether a line waits for the user, or sleeps for a time that it has computed.
bool paces_itself(std::string_view line) {
  constexpr std::string_view sleep = "time.sleep(";
  if (line.starts_with(sleep) && line.size() > sleep.size())
    return std::islower(static_cast<unsigned char>(line[sleep.size()])) != 0;
  return contains(line, "= input(") || line.starts_with("input(") ||
         line.ends_with(" in sys.stdin:");
}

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

/// Whether a line that takes from a queue speaks of what a client has sent.
bool speaks_of_requests(std::string_view line) {
  return std::ranges::any_of(words_of(line), [](const std::string& word) {
    constexpr std::string_view nouns[] = {"req",  "reqs",    "request",  "requests", "job",
                                          "jobs", "message", "messages", "msg",      "inbox"};
    return std::ranges::count(nouns, word) > 0;
  });
}

/// "run_validation" does, but not "train_and_evaluate", "evaluate_actions" or "validate_input".
bool speaks_of_evaluation(std::string_view name) {
  constexpr std::string_view nouns[] = {"eval",     "evaluate",   "evaluation", "val",
                                        "validate", "validation", "test"};
  constexpr std::string_view others[] = {"run", "do", "model", "net", "one", "epoch", "loop", "fn"};
  const std::vector<std::string> words = words_of(name);
  const auto count_in = [&](std::span<const std::string_view> list) {
    return std::ranges::count_if(words, [&](auto& word) { return std::ranges::count(list, word); });
  };
  return name == "estimate_loss" ||
         (count_in(nouns) > 0 && count_in(nouns) + count_in(others) == std::ssize(words));
}

}  // namespace

bool is_training_code(std::string_view file) {
  const std::string_view path = installed_path(file);
  return path.ends_with(".py") && (contains(path, "torch/optim/") || contains(path, "optax/") ||
                                   contains(path, "torch/autograd/graph"));
}

bool trains(const Catalog& catalog) { return std::ranges::any_of(catalog.names, is_training_code); }

bool is_under_backward(StackId stack, const Catalog& catalog) {
  constexpr FrameRule backward{"/torch/autograd/__init__.py"};
  for (; stack != 0; stack = catalog.stacks[stack].caller) {
    if (backward.matches(catalog.names[catalog.stacks[stack].file], "")) return true;
  }
  return false;
}

bool reads_back(const StackFrame& frame, const Catalog& catalog) {
  return matches_any(read_back_rules, frame, catalog);
}

bool evaluates(const StackFrame& frame, const Catalog& catalog) {
  if (frame.users_own) return speaks_of_evaluation(catalog.names[frame.function]);
  return std::ranges::any_of(all_frameworks(), [&](const Framework* framework) {
    return matches_any(framework->evaluates, frame, catalog);
  });
}

Activity frame_activity(const StackFrame& frame, const Catalog& catalog) {
  const std::string& function = catalog.names[frame.function];
  if (frame.users_own) {
    const bool yields = frame.generator && function != "<genexpr>";
    return yields || speaks_of_input(function) ? Activity::fetching : Activity::other;
  }
  if (catalog.names[frame.file] == collector_file) return Activity::collecting;
  if (matches_any(waiting_rules, frame, catalog)) return Activity::waiting;
  if (pool_thread.matches(catalog.names[frame.file], function)) return Activity::idle_in_pool;
  for (const Framework* framework : all_frameworks()) {
    if (matches_any(framework->saves, frame, catalog)) return Activity::checkpoint;
    if (matches_any(framework->logs, frame, catalog)) return Activity::logging;
  }
  if (matches_any(logging_rules, frame, catalog)) return Activity::logging;
  // Imported traces give paths from the package's name on.
  const std::string path = "/" + std::string{installed_path(catalog.names[frame.file])};
  for (const auto& [part, activity] : library_rules) {
    if (contains(path, part)) return activity;
  }
  return Activity::other;
}

std::vector<Activity> stack_activities(const Catalog& catalog) {
  std::vector<Activity> activities(catalog.stacks.size());
  const bool is_training = trains(catalog);
  const bool may_pace_itself = !is_training;
  // Most frames differ only in their callers.
  std::map<std::tuple<NameId, NameId, bool, bool>, Activity> by_function;
  for (std::size_t id = 1; id < activities.size(); ++id) {
    const StackFrame& frame = catalog.stacks[id];
    Activity outer = activities[frame.caller];
    // A whole job may run as the body of a module that is being imported.
    if (outer == Activity::importing && frame.users_own) outer = Activity::other;
    const auto [known, is_new] =
        by_function.try_emplace({frame.file, frame.function, frame.users_own, frame.generator});
    if (is_new) {
      known->second = frame_activity(frame, catalog);
      if (is_training && matches_any(array_writers, frame, catalog))
        known->second = Activity::checkpoint;
      if (is_training && matches_any(picture_writers, frame, catalog))
        known->second = Activity::logging;
    }
    // It is written in C, and has no frame.
    const bool pickles = is_training && catalog.names[frame.source].starts_with("pickle.dump(");
    const bool awaits_request =
        may_pace_itself && known->second == Activity::dequeuing && outer < Activity::dequeuing &&
        speaks_of_requests(catalog.names[catalog.stacks[frame.caller].source]);
    const bool waits =
        awaits_request ||
        (outer == Activity::waiting && matches_any(blocking_rules, frame, catalog)) ||
        (may_pace_itself && outer != Activity::fetching &&
         paces_itself(catalog.names[frame.source]));
    const Activity own = pickles ? Activity::checkpoint : known->second;
    activities[id] = nested(outer, waits ? Activity::waiting : own);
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
