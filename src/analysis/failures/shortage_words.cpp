#include <fmt/format.h>

#include "analysis/failures/describe_causes.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// Less does not explain a shortage, even if the last request was smaller.
constexpr double least_share_of_a_cause = 0.1;
/// A job that got by for this long has done its usual step.
constexpr Nanos least_level_time = 10 * second;

std::string contents_words(const Shortage& shortage) {
  constexpr std::size_t most_named = 3;
  const MemoryPicture& memory = shortage.memory;
  const std::string time = format_seconds(to_seconds(shortage.time));
  if (memory.parts.empty()) return fmt::format("That was at {}.", time);
  std::vector<std::string> named;
  for (const MemoryPart& part : memory.parts) {
    if (named.size() < most_named) named.push_back(format_bytes(part.bytes) + " " + part.name);
  }
  return fmt::format("At {}, {}{} were taken: {}.", time, format_bytes(memory.bytes()),
                     memory.capacity ? " of " + format_bytes(memory.capacity) : "",
                     fmt::join(named, "; "));
}

/// Activations grow with the batch, and in a forward pass with each layer. The backward pass needs
/// more yet, so this is an upper bound.
std::string fitting_batch(const Shortage& shortage, double room) {
  // Nearer to the whole batch, the bound tells nothing.
  constexpr double most_share_told = 0.9;
  const auto held = double(shortage.memory.of_activations);
  double needed = held + double(shortage.bytes);
  std::string layer;
  if (const auto& error = shortage.error; error && error->layer > 0) {
    needed = std::max(needed, held * error->layers / error->layer);
    layer = fmt::format("It was in layer {} of {}. ", error->layer, error->layers);
  }
  const double share = (held + std::max(0.0, room)) / needed;
  if (held == 0 || share > most_share_told) return {};
  return fmt::format("{}At most about {} of this batch would fit.", layer, format_percent(share));
}

/// For a framework that refused without asking CUDA. Nothing where its size is not the reason.
std::optional<std::pair<std::string, std::string>> explain_own_limit(const Shortage& shortage) {
  if (shortage.is_cudas || !shortage.error) return std::nullopt;
  if (const std::optional<std::uint64_t> limit = shortage.error->limit) {
    const bool is_cupys = shortage.error->allocator == Allocator::cupy;
    return {{fmt::format("The job has limited itself to {}.", format_bytes(*limit)),
             fmt::format("Raise {}, or use a smaller batch.",
                         is_cupys ? "CUPY_GPU_MEMORY_LIMIT or the pool's set_limit"
                                  : "torch.cuda.set_per_process_memory_fraction")}};
  }
  if (shortage.error->allocator != Allocator::jax) return std::nullopt;
  return {{"The request did not fit in JAX's pool, which JAX takes from the GPU in advance.",
           "Use a smaller batch, jax.checkpoint or donate_argnums, and keep no arrays of earlier "
           "steps. XLA_PYTHON_CLIENT_MEM_FRACTION sizes the pool: by default, 0.75 of the GPU."}};
}

/// More evidence, and the fix.
std::pair<std::string, std::string> explain_shortage(const Shortage& shortage,
                                                     std::optional<double> step_s) {
  const MemoryPicture& memory = shortage.memory;
  const auto capacity = double(memory.capacity.value_or(memory.bytes()));
  const double lacking = double(shortage.bytes) - (capacity - double(memory.bytes()));
  const double enough = std::max(lacking, least_share_of_a_cause * capacity);
  if (memory.capacity && shortage.bytes > memory.capacity) {
    return {"That one request is larger than the GPU.",
            "Check the sizes on that line, or do its work in pieces."};
  }
  if (const auto words = explain_own_limit(shortage)) return *words;
  if (shortage.growth && shortage.growth->bytes() >= enough)
    return {shortage.growth->evidence(step_s), shortage.growth->fix()};
  if (memory.of_others > 0 && double(memory.of_others) >= enough) {
    return {"Without the other processes, at least this request would have fitted.",
            "Use a GPU that is free; `gpuwhy top` lists who is on this one."};
  }
  if (memory.of_siblings > 0 && double(memory.of_siblings) >= enough) {
    return {"Several of the job's processes share this GPU.",
            "Give each its own GPU, or run fewer at once."};
  }
  const std::optional<std::uint64_t> unused =
      shortage.error ? shortage.error->unused : std::nullopt;
  constexpr const char* defragment = "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
  if (unused && double(*unused) >= enough) {
    return {fmt::format("Its memory is fragmented: {} were unused, but in smaller pieces than the "
                        "request.",
                        format_bytes(*unused)),
            fmt::format("Keep sizes the same from step to step, or {}", defragment)};
  }
  if (shortage.loads_model || 2 * double(memory.of_model) > capacity) {
    return {shortage.loads_model ? "It was still loading a model." : "The model takes most of it.",
            "Use a smaller type, shard the model over several GPUs, or train fewer parameters."};
  }
  const std::string fragmentation =
      unused ? ""
             : fmt::format(
                   " If the error message shows much memory that is reserved but "
                   "unallocated, it is fragmented: for PyTorch, {}",
                   defragment);
  const std::string fitting =
      fitting_batch(shortage, capacity - double(memory.bytes()) + double(unused.value_or(0)));
  if (shortage.level_time >= least_level_time) {
    return {
        fmt::format("It had needed no more for about {}.{}",
                    format_seconds(to_seconds(shortage.level_time)),
                    fitting.empty() ? "" : " " + fitting),
        "Look for an unusually large input, or other work such as an evaluation." + fragmentation};
  }
  return {fitting,
          "Use a smaller batch, a 16-bit type or activation checkpointing." + fragmentation};
}

}  // namespace

std::string request_words(std::uint64_t bytes) {
  return bytes > 0 ? format_bytes(bytes) : "memory";
}

Failure describe_shortage(const Shortage& first, std::span<const Ending> files,
                          std::optional<double> step_s) {
  const auto [evidence, fix] = explain_shortage(first, step_s);
  Failure failure{.kind = "out-of-memory",
                  .title = "The job ran out of GPU memory",
                  .where = first.places[0].place.where,
                  .source = first.places[0].place.source,
                  .evidence = contents_words(first) + (evidence.empty() ? "" : " " + evidence),
                  .fix = fix};
  if (first.gpu_index) failure.title += fmt::format(" on GPU {}", *first.gpu_index);
  failure.ranks.push_back(rank_place(first.places[0], "asked for " + request_words(first.bytes)));
  for (const Ending& file : files) {
    if (!file.shortage) continue;
    for (const FailedPlace& each : file.shortage->places) {
      if (&each == first.places.data() || !each.rank) continue;
      const auto same = std::find_if(failure.ranks.begin() + 1, failure.ranks.end(),
                                     [&](auto& row) { return row.where == each.place.where; });
      if (same != failure.ranks.end()) {
        same->ranks.push_back(*each.rank);
      } else {
        failure.ranks.push_back(rank_place(each, "ran out too"));
      }
    }
  }
  return failure;
}

}  // namespace gpuwhy
