#include <fmt/format.h>

#include "analysis/call_sites.hpp"
#include "analysis/failures/describe_causes.hpp"
#include "analysis/failures/last_places.hpp"
#include "analysis/failures/read_causes.hpp"
#include "analysis/memory/holdings.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A leak goes on in an allocator's cache for a while after the GPU is full.
constexpr double most_level_time_before_shortage = 0.5;
/// Less does not explain a shortage, even if the last request was smaller.
constexpr double least_share_of_a_cause = 0.1;
/// A job that got by for this long has done its usual step.
constexpr Nanos least_level_time = 10 * second;

/// After an error, a framework may take this long to stop its workers and upload its logs.
constexpr Nanos longest_teardown = 60 * second;

struct LastShortage {
  FailedCall call;
  bool has_launched_since = false;
};

/// Allocators try again, some with a little less.
bool got_memory_after(const EventSource& source, const FailedCall& call) {
  const Interval after{call.start + 1, call.start + longest_teardown};
  for (Cursor rows{source.rows<MemoryEvent>(after)}; const MemoryEvent* row = rows.next();) {
    if (row->process == call.process && row->kind == MemoryKind::device && !row->released &&
        row->bytes >= call.bytes / 2)
      return true;
  }
  return false;
}

/// Of each process, in order of time.
std::vector<LastShortage> last_shortages(const EventSource& source) {
  std::map<ProcessId, LastShortage> last;
  for (Cursor rows{source.rows<FailedCall>()}; const FailedCall* row = rows.next();) {
    if (row->error == out_of_memory_error) last[row->process] = {*row};
    if (row->error == 0 && last.contains(row->process))
      last[row->process].has_launched_since = true;
  }
  std::vector<LastShortage> all;
  for (const auto& [process, each] : last) {
    if (!got_memory_after(source, each.call)) all.push_back(each);
  }
  std::ranges::stable_sort(all, {}, [](const LastShortage& each) { return each.call.start; });
  return all;
}

bool died_of(const FailedCall& call, const Catalog& catalog, const Ending& ending) {
  // Less than a process needs to end once its job has been told to.
  constexpr Nanos time_to_obey = 5 * second;
  const Nanos ended = catalog.processes[call.process].ended.value_or(max_time);
  const bool was_ended =
      ending.was_ended_from_outside && catalog.end && ended + time_to_obey > catalog.end->wall;
  return ended <= call.start + longest_teardown && !was_ended;
}

Nanos time_at_level(const LevelSeries& series, Nanos failed) {
  // The step that fails may allocate for this long.
  constexpr Nanos last_step = 3 * second;
  const auto level = double(series.ceiling({0, failed - last_step}));
  return level > 0 ? failed - series.time_of_reaching(0.95 * level) : 0;
}

Shortage read_shortage(const EventSource& source, const FailedCall& call) {
  Shortage shortage{call.start, call.bytes};
  if (!call.is_gpu_known) return shortage;
  const Catalog& catalog = source.catalog();
  if (catalog.gpus.size() > 1) shortage.gpu_index = catalog.gpus[call.gpu].index;
  const GpuLevels levels = read_levels(source, call.start)[call.gpu];
  shortage.memory = read_picture(source, call.gpu, call.start, levels.allocated,
                                 {call.start - second / 10, call.start + second / 2});
  shortage.growth = find_growth(source, call.gpu, levels.best(), most_level_time_before_shortage);
  shortage.level_time = time_at_level(levels.best(), call.start);
  return shortage;
}

std::string request_words(std::uint64_t bytes) {
  return bytes > 0 ? format_bytes(bytes) : "memory";
}

Note note_on_shortage(const LastShortage& last, const Place& place) {
  return {"allocation-failed",
          fmt::format("At {}, a request for {} on the GPU failed{}. The process {}.",
                      format_seconds(to_seconds(last.call.start)), request_words(last.call.bytes),
                      place.where.empty() ? "" : " at " + place.where,
                      last.has_launched_since ? "launched again, so that may not be why it ended"
                                              : "lived on, but launched nothing more")};
}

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
  if (shortage.loads_model || 2 * double(memory.of_model) > capacity) {
    return {shortage.loads_model ? "It was still loading a model." : "The model takes most of it.",
            "Use a smaller type, shard the model over several GPUs, or train fewer parameters."};
  }
  const std::string fragmentation =
      " If the error message shows much memory that is reserved but unallocated, it is "
      "fragmented: for PyTorch, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
  if (shortage.level_time >= least_level_time) {
    return {
        fmt::format("It had needed no more for about {}.",
                    format_seconds(to_seconds(shortage.level_time))),
        "Look for an unusually large input, or other work such as an evaluation." + fragmentation};
  }
  return {"", "Use a smaller batch, a 16-bit type or activation checkpointing." + fragmentation};
}

}  // namespace

void add_shortage(const EventSource& source, const LastLaunches& launches, Ending& ending) {
  const Catalog& catalog = source.catalog();
  std::vector<LastShortage> all = last_shortages(source);
  const auto is_final = [&](const FailedCall& call, std::optional<ProcessId> but) {
    return launches.end_at(call.start, ending, rank_of(call.process, catalog).has_value(), but);
  };
  std::erase_if(all, [&](const LastShortage& each) {
    return !is_final(each.call,
                     each.has_launched_since ? std::nullopt : std::optional{each.call.process});
  });
  CallStacks stacks;
  for (const auto& [call, has_launched] : all)
    stacks.want(call.process, call.correlation, call.start);
  stacks.read(source);
  for (const LastShortage& each : all) {
    const StackId stack = stacks.of(each.call.process, each.call.correlation);
    const Place place = place_of_stack(stack, catalog);
    if (each.has_launched_since || !died_of(each.call, catalog, ending)) {
      if (&each == all.data()) ending.notes.push_back(note_on_shortage(each, place));
      continue;
    }
    if (!ending.shortage) {
      ending.shortage = read_shortage(source, each.call);
      ending.shortage->loads_model = loads_a_model(stack, catalog);
    }
    ending.shortage->places.push_back({rank_of(each.call.process, catalog), place});
  }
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
