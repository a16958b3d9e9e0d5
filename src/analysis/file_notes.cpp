#include "analysis/file_notes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "support/lists.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// Without the job's `size`, only gaps in the numbers show.
std::optional<Note> note_on_missing(const std::set<int>& present, int size, std::string_view noun) {
  NumberList missing;
  std::int64_t next = 0;
  for (const std::int64_t number : present)
    missing.add(std::exchange(next, number + 1), number - 1);
  missing.add(next, size - 1);
  if (present.empty() || missing.size() == 0) return std::nullopt;
  const bool is_one = missing.size() == 1;
  const std::string named = fmt::format("{}{} {}", noun, is_one ? "" : "s", missing.text());
  const std::string of_job =
      size >= next ? fmt::format(" of the job's {}", format_count(size, noun)) : "";
  // Each rank's own `run` prints this too, where nothing is amiss.
  const std::string lead =
      present.size() == 1
          ? fmt::format("This is only {} {}{}, without {}", noun, next - 1, of_job, named)
          : fmt::format(
                "The report is missing {}{}", named,
                of_job.empty() ? "" : ": the files hold " + format_whole(present.size()) + of_job);
  return Note{"missing-ranks",
              fmt::format("{}. Time in collectives may be a wait for {}.", lead,
                          is_one ? "it" : "one of them"),
              true};
}

std::optional<Note> note_on_missing_ranks(const std::vector<FileSummary>& files) {
  std::set<int> outer;
  std::set<int> inner;
  int size = 0;
  for (const FileSummary& file : files) {
    if (file.rank) outer.insert(*file.rank);
    inner.insert(file.inner_ranks.begin(), file.inner_ranks.end());
    size = std::max(size, file.world_size.value_or(0));
  }
  // Where srun starts torchrun, its numbers are not those of the report's ranks.
  const auto note = note_on_missing(outer, size, inner.empty() ? "rank" : "launcher task");
  return note || files.size() == 1 ? note : note_on_missing(inner, 0, "rank");
}

std::string label_of(const std::vector<FileSummary>& files, std::size_t at) {
  return files[at].name.empty() ? fmt::format("number {}", at + 1) : files[at].name;
}

std::optional<Note> note_on_repeats(const std::vector<FileSummary>& files) {
  std::set<std::tuple<std::optional<int>, std::string, std::int64_t>> seen;
  for (const FileSummary& file : files) {
    const bool is_new =
        file.rank ? seen.emplace(file.rank, "", 0).second
                  : !file.pid || seen.emplace(std::nullopt, file.hostname, *file.pid).second;
    if (is_new) continue;
    return Note{"repeated-rank",
                fmt::format("Several files are of {}, and each counts as a GPU of its own here. If "
                            "they follow each other in time, report on one round at a time.",
                            file.rank ? fmt::format("rank {}", *file.rank) : "one process"),
                true};
  }
  return std::nullopt;
}

std::optional<Note> note_on_separate_runs(const std::vector<FileSummary>& files) {
  std::map<std::string, Interval> common_time;  // By host.
  for (const FileSummary& file : files) {
    if (file.rank || !file.unix_time) continue;
    Interval& common = common_time.try_emplace(file.hostname, *file.unix_time).first->second;
    common = common.within(*file.unix_time);
    if (common.length() > 0) continue;
    return Note{
        "separate-runs",
        "These files have no ranks, and were not recorded at the same time. Each counts as a "
        "GPU of one job here. Report on one at a time, or compare them with `gpuwhy diff`.",
        true};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Note> notes_on_ranks(const Summary& run) {
  const std::vector<FileSummary>& files = run.files;
  std::vector<Note> notes;
  const auto lacks_work = [](const FileSummary& file) { return !file.why_no_gpu_work.empty(); };
  if (!files.empty() && std::ranges::all_of(files, lacks_work)) {
    return {{"no-gpu-events", files.front().why_no_gpu_work, true}};
  }
  // A profiler is often run on one rank alone.
  if (files.size() < 2 && (run.run.origin != Origin::recording || !run.run.world_size))
    return notes;
  const std::optional<Note> repeats = note_on_repeats(files);
  for (const auto& note :
       {note_on_missing_ranks(files), repeats ? repeats : note_on_separate_runs(files)}) {
    if (note) notes.push_back(*note);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!lacks_work(files[i])) continue;
    const std::string label =
        files[i].rank ? fmt::format("of rank {}", *files[i].rank) : label_of(files, i);
    notes.push_back({"no-gpu-events", fmt::format("The file {} holds no GPU work.", label), true});
  }
  return notes;
}

std::vector<Note> notes_on_incomplete(const std::vector<FileSummary>& files) {
  std::vector<Note> notes;
  if (std::ranges::any_of(files, &FileSummary::is_being_written))
    notes.push_back({"still-running", "The job is still running; this is its recording so far."});
  std::vector<std::string> cut;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].complete && !files[i].is_being_written) cut.push_back(label_of(files, i));
  }
  if (cut.size() > 1) {
    notes.push_back({"incomplete", fmt::format("The files {} are cut or damaged; this is what they "
                                               "hold.",
                                               format_list(cut))});
  } else if (!cut.empty()) {
    notes.push_back(
        {"incomplete", fmt::format("The file{} is cut or damaged; this is what it holds.",
                                   files.size() > 1 ? " " + cut[0] : "")});
  }
  return notes;
}

}  // namespace gpuwhy
