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

/// After an error, a framework may take this long to stop its workers and upload its logs.
constexpr Nanos longest_teardown = 60 * second;

struct LastShortage {
  FailedCall call;
  bool has_launched_since = false;
  std::optional<AllocatorState> error;  ///< That the process ended by.
  bool is_cudas = true;                 ///< Else `call` is made from `error`.
};

bool follows_from(const AllocatorState& error, const FailedCall& call) {
  return error.start - call.start <= longest_teardown && !error.limit;
}

void add_errors(const EventSource& source, std::vector<LastShortage>& all) {
  for (Cursor rows{source.rows<AllocatorState>()}; const AllocatorState* row = rows.next();) {
    if (!row->is_error) continue;
    auto own = std::ranges::find(all, row->process, [](auto& each) { return each.call.process; });
    if (own != all.end() && follows_from(*row, own->call)) {
      *own = {own->call, false, *row};
      continue;
    }
    if (own != all.end()) all.erase(own);
    const FailedCall call{.start = row->start,
                          .bytes = row->requested.value_or(0),
                          .process = row->process,
                          .gpu = row->gpu,
                          .is_gpu_known = row->is_gpu_known};
    all.push_back({call, false, *row, false});
  }
}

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
  add_errors(source, all);
  std::ranges::stable_sort(all, {}, [](const LastShortage& each) { return each.call.start; });
  return all;
}

bool died_of(const FailedCall& call, const Catalog& catalog, const Ending& ending) {
  // Less than a process needs to end once its job has been told to.
  constexpr Nanos termination_grace_period = 5 * second;
  const Nanos ended = catalog.processes[call.process].ended.value_or(max_time);
  const bool was_ended = ending.was_ended_from_outside && catalog.end &&
                         ended + termination_grace_period > catalog.end->wall;
  return ended <= call.start + longest_teardown && !was_ended;
}

Nanos time_at_level(const LevelSeries& series, Nanos failed) {
  // The step that fails may allocate for this long.
  constexpr Nanos last_step = 3 * second;
  const auto level = double(series.ceiling({0, failed - last_step}));
  return level > 0 ? failed - series.time_of_reaching(0.95 * level) : 0;
}

Shortage read_shortage(const EventSource& source, const LastShortage& last) {
  const FailedCall& call = last.call;
  Shortage shortage{call.start, call.bytes};
  shortage.error = last.error;
  shortage.is_cudas = last.is_cudas;
  // An allocator asks CUDA for whole blocks.
  if (last.error) shortage.bytes = last.error->requested.value_or(call.bytes);
  if (!call.is_gpu_known) return shortage;
  const Catalog& catalog = source.catalog();
  if (catalog.gpus.size() > 1) shortage.gpu_index = catalog.gpus[call.gpu].index;
  const GpuLevels levels = read_levels(source, call.start)[call.gpu];
  // Tensors are counted when CUDA refuses, and else now and then.
  const Interval counted{last.is_cudas ? call.start - second / 10 : 0, call.start + second / 2};
  shortage.memory =
      read_picture(source, call.gpu, call.start, levels.allocated, counted, last.error);
  shortage.growth = find_growth(source, call.gpu, levels.best(), most_level_time_before_shortage);
  shortage.level_time = time_at_level(levels.best(), call.start);
  return shortage;
}

Note note_on_shortage(const LastShortage& last, const Place& place) {
  return {"allocation-failed",
          fmt::format("At {}, a request for {} on the GPU failed{}. The process {}.",
                      format_seconds(to_seconds(last.call.start)), request_words(last.call.bytes),
                      place.where.empty() ? "" : " at " + place.where,
                      last.has_launched_since ? "launched again, so that may not be why it ended"
                                              : "lived on, but launched nothing more")};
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
  for (const LastShortage& each : all) {
    if (each.is_cudas) stacks.want(each.call.process, each.call.correlation, each.call.start);
  }
  stacks.read(source);
  for (const LastShortage& each : all) {
    StackId stack = each.is_cudas ? stacks.of(each.call.process, each.call.correlation) : 0;
    if (stack == 0 && each.error) stack = each.error->stack;
    const Place place = place_of_stack(stack, catalog);
    if (each.has_launched_since || !died_of(each.call, catalog, ending)) {
      if (&each == all.data()) ending.notes.push_back(note_on_shortage(each, place));
      continue;
    }
    if (!ending.shortage) {
      ending.shortage = read_shortage(source, each);
      ending.shortage->loads_model = loads_a_model(stack, catalog);
    }
    ending.shortage->places.push_back({rank_of(each.call.process, catalog), place});
  }
}

}  // namespace gpuwhy
