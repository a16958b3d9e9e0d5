#include "analysis/failures/failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "analysis/failures/describe_causes.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

struct WaitWords {
  const char* state;
  const char* fix;
};

/// By WaitKind.
constexpr WaitWords wait_words[]{
    {"a loader's worker",
     "Find what that worker waits for. A lock or a connection that was made before the worker was "
     "forked is a common cause; DataLoader(timeout=…) turns such a wait into an error."},
    {"has ended", "Look at the output of the rank that ended: the others still wait for it."},
    {"blocked", "Find what that line waits for: it uses no CPU, and reads and writes nothing."},
    {"waits for its loader",
     "Its workers are idle or gone. Run with no workers to see their error, or set "
     "DataLoader(timeout=…)."},
    {"in the backward pass",
     "The backward pass waits, as it does for a rank that skipped it or used other parameters."},
    {"waits for the GPU",
     "A kernel does not end, or a collective waits for another rank. If the queued work just takes "
     "this long, raise --hang-after."},
    {"in a collective",
     "Make every rank enter the same collectives in the same order, with the same sizes. If ranks "
     "are missing here, report on their recordings together with these."},
    {"another thread", ""},
};

constexpr const char* endless_kernel_fix =
    "Check the kernel's loops, barriers and flags. If the queued work just takes this long, raise "
    "--hang-after.";

const WaitWords& words_for(WaitKind wait_kind) { return wait_words[std::size_t(wait_kind)]; }

struct RankGroup {
  WaitKind wait_kind;
  std::size_t count = 0;
  RankPlace row;
};

/// The smallest group first, and of equal ones that which waits for no other.
std::vector<RankGroup> grouped(std::span<const Ending> files,
                               std::vector<LastPlace> Ending::*list) {
  std::map<std::tuple<WaitKind, std::string, std::string>, RankGroup> by_place;
  for (const Ending& file : files) {
    for (const auto& [rank, wait_kind, place] : file.*list) {
      const RankPlace row{{}, place.where, place.source, place.inside, words_for(wait_kind).state};
      RankGroup& group =
          by_place.try_emplace({wait_kind, place.where, place.inside}, RankGroup{wait_kind, 0, row})
              .first->second;
      ++group.count;
      if (rank) group.row.ranks.push_back(*rank);
    }
  }
  std::vector<RankGroup> groups;
  for (auto& [key, group] : by_place) {
    std::vector<int>& ranks = group.row.ranks;
    std::ranges::sort(ranks);
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, {}, &RankGroup::count);
  return groups;
}

bool hangs(std::span<const Ending> files) {
  const auto is_in_the_way = [](const Ending& file) { return file.is_at_work; };
  const auto goes_on = [](const Ending& file) {
    return file.is_running && file.silence.length() == 0;
  };
  return std::ranges::any_of(files, &Ending::is_hang) &&
         std::ranges::none_of(files, is_in_the_way) && std::ranges::none_of(files, goes_on);
}

/// Those of the group's first process that has a list. One that waits for no collective comes
/// before, since the others may wait for it.
const Unfinished* unfinished_of(std::span<const Ending> files, const RankPlace& group) {
  const Unfinished* first = nullptr;
  for (const Ending& file : files) {
    for (const Unfinished& each : file.unfinished) {
      const bool is_member = !each.rank || std::ranges::count(group.ranks, each.rank) > 0;
      if (!is_member || each.rows.empty()) continue;
      if (!each.has_communication && !each.is_cut) return &each;
      if (first == nullptr) first = &each;
    }
  }
  return first;
}

Failure describe_hang(std::span<const Ending> files) {
  const Ending& first = *std::ranges::find_if(files, &Ending::is_hang);
  const std::vector<RankGroup> ranks = grouped(files, &Ending::launchers);
  const std::vector<RankGroup> others = grouped(files, &Ending::others);
  const std::string length = format_seconds(to_seconds(first.silence.length()));
  const bool gpu_may_work = std::ranges::count(ranks, WaitKind::gpu, &RankGroup::wait_kind) > 0;
  const char* missing = gpu_may_work ? "new GPU work" : "GPU work";
  Failure failure{.kind = "hang", .may_be_pause = first.silence.length() < first.limit};
  failure.title = failure.may_be_pause
                      ? fmt::format("The job ended after {} without {}", length, missing)
                      : fmt::format("The job {}: no {} for {}", first.is_running ? "hangs" : "hung",
                                    missing, length);
  failure.evidence = fmt::format("It {} at {}, and has done nothing else since.",
                                 first.has_launched ? "last fed the GPU" : "started CUDA",
                                 format_seconds(to_seconds(first.silence.start)));
  const std::string unmatched = describe_unmatched_collective(files);
  if (!unmatched.empty()) failure.evidence += " " + unmatched;
  for (const RankGroup& group : ranks) failure.ranks.push_back(group.row);
  for (const RankGroup& group : others) failure.threads.push_back(group.row);
  if (ranks.empty()) return failure;

  const RankGroup* cause = &ranks[0];
  // All that wait in a collective may be the victims of one that does something else.
  const auto outside = std::ranges::min_element(ranks, {}, &RankGroup::wait_kind);
  if (outside->wait_kind <= WaitKind::loader) cause = &*outside;
  const auto worker = std::ranges::find(others, WaitKind::worker, &RankGroup::wait_kind);
  if (cause->wait_kind == WaitKind::loader && worker != others.end()) cause = &*worker;
  failure.where = cause->row.where;
  failure.source = cause->row.source;
  const bool ranks_differ =
      (ranks.size() > 1 || !unmatched.empty()) && cause->wait_kind > WaitKind::loader;
  failure.fix = words_for(ranks_differ ? WaitKind::collective : cause->wait_kind).fix;
  const Unfinished* kernels = unfinished_of(files, cause->row);
  if (cause->wait_kind != WaitKind::gpu || kernels == nullptr) return failure;
  // Else a rank may be late for the collective because its own kernel does not end.
  if (kernels->has_communication && !unmatched.empty()) return failure;
  add_kernels(*kernels, failure);
  if (!kernels->has_communication && !kernels->is_cut) failure.fix = endless_kernel_fix;
  return failure;
}

std::optional<std::string_view> name_of_crash(int signal) {
  constexpr std::pair<int, std::string_view> names[]{
      {SIGSEGV, "SIGSEGV, a bad memory access"},
      {SIGBUS, "SIGBUS, as when shared memory is full or a mapped file shrinks"},
      {SIGILL, "SIGILL, an instruction that this CPU lacks"},
      {SIGFPE, "SIGFPE, as for an integer division by zero"},
      {SIGABRT, "SIGABRT, an abort by native code"}};
  const auto* known = std::ranges::find(names, signal, &std::pair<int, std::string_view>::first);
  return known != std::end(names) ? std::optional{known->second} : std::nullopt;
}

Failure describe_crash(int signal, const CrashSite* site) {
  Failure failure{
      .kind = "signal",
      .title = fmt::format("The job crashed with {}", name_of_crash(signal).value_or("a signal")),
      .evidence = "No stack was taken: it runs no Python, or handles the signal itself.",
      .fix = "For the native frames, run it under gdb or open its core dump."};
  if (signal == SIGABRT) failure.fix = "The reason is usually in its last output. " + failure.fix;
  if (site == nullptr) return failure;
  const auto& [rank, wait_kind, place] = site->last;
  failure.where = place.where;
  failure.source = place.source;
  failure.evidence = fmt::format(
      "At {}, {}.", format_seconds(to_seconds(site->time)),
      site->in_python_thread ? "in native code under this line"
                             : "on a native thread, while the main thread was on this line");
  failure.ranks.push_back({rank ? std::vector{*rank} : std::vector<int>{}, place.where,
                           place.source, place.inside, "crashed"});
  return failure;
}

/// The file in which it happened first, or null.
template <class Cause>
const Ending* first_with(std::span<const Ending> files, std::optional<Cause> Ending::*cause) {
  const auto time_of = [&](const Ending& file) {
    return file.*cause ? (file.*cause)->time : max_time;
  };
  const auto first = std::ranges::min_element(files, {}, time_of);
  return first != files.end() && (*first).*cause ? &*first : nullptr;
}

/// These make other ranks crash or hang, and those before make them fault.
std::optional<Failure> find_error(std::span<const Ending> files, std::optional<double> step_s) {
  for (const Ending& file : files) {
    if (file.killed) return describe_host_kill(*file.killed);
  }
  if (const Shortage* first = first_shortage(files))
    return describe_shortage(*first, files, step_s);
  if (const Ending* file = first_with(files, &Ending::fault); file != nullptr && file->fault)
    return describe_fault(*file->fault, file->xid);
  if (const Ending* file = first_with(files, &Ending::xid); file != nullptr && file->xid)
    return describe_hardware_error(*file->xid);
  return std::nullopt;
}

}  // namespace

const Shortage* first_shortage(std::span<const Ending> files) {
  const Ending* file = first_with(files, &Ending::shortage);
  return file != nullptr && file->shortage ? &*file->shortage : nullptr;
}

std::optional<Failure> find_failure(std::span<const Ending> files, std::optional<int> signal,
                                    std::optional<double> step_s) {
  if (std::optional<Failure> error = find_error(files, step_s)) return error;
  const bool is_hang = hangs(files);
  // A watchdog aborts a rank that hangs. A rank that crashes at work makes the others hang.
  const CrashSite* first = nullptr;
  for (const Ending& file : files) {
    for (const CrashSite& site : file.crashes) {
      if (is_hang && site.follows_silence) continue;
      if (first == nullptr || site.time < first->time) first = &site;
    }
  }
  if (first != nullptr) return describe_crash(first->signal, first);
  if (is_hang) return describe_hang(files);
  if (signal && name_of_crash(*signal)) return describe_crash(*signal, nullptr);
  return std::nullopt;
}

void report_failure(std::span<const Ending> files, Report& report) {
  report.failure = find_failure(files, report.time_range ? std::nullopt : report.signal,
                                even_step_s(report.steps, report));
  if (const Shortage* first = first_shortage(files)) report.memory = first->memory.parts;
  for (const Ending& file : files) {
    for (const Note& note : file.notes) {
      if (std::ranges::count(report.notes, note.id, &Note::id) == 0) report.notes.push_back(note);
    }
  }
}

}  // namespace gpuwhy
