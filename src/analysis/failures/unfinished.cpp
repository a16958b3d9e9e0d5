#include <fmt/format.h>

#include <set>

#include "analysis/call_sites.hpp"
#include "analysis/failures/describe_causes.hpp"
#include "analysis/failures/last_places.hpp"
#include "analysis/failures/read_causes.hpp"
#include "analysis/kernel_class.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_kernel_rows = 200;
/// Longer than a launch waits in a stream's queue in most jobs.
constexpr Nanos longest_queueing = 30 * second;

/// In lower case: PyTorch's kernels that assert on an index, a label or a probability.
constexpr std::string_view asserting_kernels[]{"index",         "gather",     "scatter",
                                               "embedding",     "nll_loss",   "assert",
                                               "cross_entropy", "multinomial"};
/// Kernels that millions of jobs run are rarely at fault.
constexpr std::string_view library_kernels[]{"at::",  "cublas", "cutlass", "cudnn", "xmma",
                                             "nvjet", "cub::",  "gemm",    "flash", "nccl"};

bool names_any(std::string_view kernel, std::span<const std::string_view> words) {
  const std::string name = lower_case(kernel);
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
}

bool is_collective_kernel(std::string_view name) {
  return classify_kernel(name) == KernelClass::communication;
}

bool asserts_on_input(std::string_view name) {
  return names_any(name, asserting_kernels) && !is_collective_kernel(name);
}

struct LaunchLists {
  std::vector<LoggedLaunch> unfinished;
  std::multimap<std::uint64_t, LoggedLaunch> sampled;  ///< By subject.
};

LaunchLists read_launch_lists(const EventSource& source, ProcessId process, Interval time) {
  LaunchLists lists;
  for (Cursor rows{source.rows<LoggedLaunch>()}; const LoggedLaunch* row = rows.next(time.end);) {
    if (row->process != process) continue;
    if (row->unfinished == 0) {
      lists.sampled.emplace(row->subject, *row);
    } else if (row->start >= time.start) {
      if (!lists.unfinished.empty() && lists.unfinished[0].start != row->start)
        lists.unfinished.clear();
      lists.unfinished.push_back(*row);
    }
  }
  return lists;
}

/// In a trace window, records show more than synchronizes do. A kernel that faults may have a
/// record too, but nothing runs after it in its stream.
void drop_finished(const EventSource& source, bool has_faulted, std::vector<LoggedLaunch>& list) {
  const ProcessId process = list[0].process;
  const Interval time{list[0].start - longest_queueing, list[0].start};
  std::map<Correlation, std::uint32_t> streams_of_launches;
  std::map<std::uint32_t, Correlation> last_in_stream;
  std::map<NameId, std::set<std::uint32_t>> streams_of_kernels;
  for (const LoggedLaunch& each : list) streams_of_launches[each.correlation] = UINT32_MAX;
  for (Cursor ops{source.rows<GpuOp>(time)}; const GpuOp* op = ops.next();) {
    if (op->process != process || op->correlation == 0) continue;
    last_in_stream[op->stream] = op->correlation;
    streams_of_kernels[op->name].insert(op->stream);
    if (streams_of_launches.contains(op->correlation))
      streams_of_launches[op->correlation] = op->stream;
  }
  std::erase_if(list, [&](const LoggedLaunch& each) {
    const std::uint32_t stream = streams_of_launches[each.correlation];
    if (each.is_graph || stream == UINT32_MAX) return false;
    if (each.unfinished > 1 && streams_of_kernels[each.name].size() > 1) return false;
    return !has_faulted || is_later(last_in_stream[stream], each.correlation);
  });
}

/// By the records of the graph's first sampled launch, if that was traced.
std::string graph_name(const EventSource& source, const LoggedLaunch* first) {
  constexpr std::size_t most_named = 3;
  std::set<std::string> kernels;
  const Interval time = first != nullptr
                            ? Interval{first->start - second, first->start + longest_queueing}
                            : Interval{};
  for (Cursor ops{source.rows<GpuOp>(time)}; const GpuOp* op = first ? ops.next() : nullptr;) {
    if (op->process == first->process && op->correlation == first->correlation &&
        op->kind == OpKind::kernel)
      kernels.insert(kernel_title(source.catalog().names[op->name]));
  }
  if (kernels.empty()) return "a CUDA graph";
  if (kernels.size() <= most_named)
    return fmt::format("a CUDA graph with {}", fmt::join(kernels, ", "));
  return fmt::format("a CUDA graph of {} different kernels", kernels.size());
}

std::string name_of_launch(const EventSource& source, const LoggedLaunch& launch,
                           const LaunchLists& lists) {
  const auto [first, last] = lists.sampled.equal_range(launch.subject);
  if (launch.is_graph) return graph_name(source, first != last ? &first->second : nullptr);
  return launch.name != 0 ? kernel_title(source.catalog().names[launch.name]) : "an unnamed kernel";
}

/// The launch's own line, or else all that were seen to launch the same. Never empty.
std::vector<Place> lines_of_launch(const LoggedLaunch& launch, const LaunchLists& lists,
                                   const CallStacks& stacks, const Catalog& catalog) {
  std::set<StackId> seen{stacks.of(launch.process, launch.correlation)};
  if (launch.unfinished > 1 || seen.contains(0)) {
    for (auto [at, end] = lists.sampled.equal_range(launch.subject); at != end; ++at)
      seen.insert(stacks.of(launch.process, at->second.correlation));
  }
  std::vector<Place> places;
  for (const StackId stack : seen) {
    Place place = place_of_stack(stack, catalog);
    if (!place.where.empty() && std::ranges::count(places, place.where, &Place::where) == 0)
      places.push_back(std::move(place));
  }
  places.resize(std::max<std::size_t>(1, places.size()));
  return places;
}

CallStacks stacks_of_launches(const EventSource& source, const LaunchLists& lists) {
  CallStacks stacks;
  for (const LoggedLaunch& launch : lists.unfinished) {
    // A launch that returns its own kernel's error is sampled then, whatever it was on entry.
    stacks.want(launch.process, launch.correlation, launch.start);
    for (auto [at, end] = lists.sampled.equal_range(launch.subject); at != end; ++at)
      stacks.want(launch.process, at->second.correlation, at->second.start);
  }
  stacks.read(source);
  return stacks;
}

}  // namespace

Unfinished read_unfinished(const EventSource& source, ProcessId process, Interval time,
                           std::uint32_t error) {
  const Catalog& catalog = source.catalog();
  LaunchLists lists = read_launch_lists(source, process, time);
  std::vector<LoggedLaunch>& list = lists.unfinished;
  Unfinished found{rank_of(process, catalog)};
  if (list.empty()) return found;
  found.is_cut = list[0].is_list_cut;
  drop_finished(source, error != 0, list);
  const auto checks_indices = [&](const LoggedLaunch& each) {
    return error == assert_error && asserts_on_input(catalog.names[each.name]);
  };
  std::ranges::stable_sort(list, {}, [&](const LoggedLaunch& each) {
    const std::string& name = catalog.names[each.name];
    // A collective's kernel waits for as long as another rank does.
    const bool may_wait = error == 0 && is_collective_kernel(name);
    return std::pair{!checks_indices(each), !may_wait && names_any(name, library_kernels)};
  });
  found.kernels = list.size();
  found.checks_indices = !list.empty() && checks_indices(list[0]);
  found.has_communication = std::ranges::any_of(list, [&](const LoggedLaunch& each) {
    return is_collective_kernel(catalog.names[each.name]);
  });
  const CallStacks stacks = stacks_of_launches(source, lists);
  found.has_own_line =
      list.size() == 1 && list[0].unfinished == 1 && stacks.of(process, list[0].correlation) != 0;
  for (const LoggedLaunch& launch : list) {
    if (found.rows.size() >= most_kernel_rows) break;
    const std::string name = name_of_launch(source, launch, lists);
    for (const Place& place : lines_of_launch(launch, lists, stacks, catalog))
      found.rows.push_back({name, launch.unfinished, place.where, place.source, place.inside});
  }
  return found;
}

void add_kernels(const Unfinished& unfinished, Failure& failure) {
  if (unfinished.rows.empty()) return;
  failure.kernels = unfinished.rows;
  failure.are_kernels_candidates = !unfinished.is_certain();
  const UnfinishedKernel& first = unfinished.rows[0];
  const bool has_one_line = std::ranges::all_of(
      unfinished.rows, [&](const UnfinishedKernel& row) { return row.where == first.where; });
  if (has_one_line && !unfinished.is_cut && !first.where.empty()) {
    failure.where = first.where;
    failure.source = first.source;
  }
  if (unfinished.is_certain()) {
    failure.evidence += " No other kernel was unfinished.";
    if (!unfinished.has_own_line && !first.where.empty()) {
      failure.evidence += fmt::format(" {} seen to launch it, but not every launch is sampled.",
                                      has_one_line ? "This line was" : "These lines were");
    }
    return;
  }
  failure.evidence += fmt::format(
      " Only candidates are known: {}{} had not been seen to finish.{}",
      unfinished.is_cut ? "at least " : "", format_count(unfinished.kernels, "kernel"),
      unfinished.checks_indices ? " Those that check indices or labels come first." : "");
}

}  // namespace gpuwhy
