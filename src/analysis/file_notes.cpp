#include "analysis/file_notes.hpp"

#include <fmt/format.h>

#include <set>
#include <tuple>

namespace gpuwhy {
namespace {

std::optional<Note> note_on_missing_ranks(const std::vector<FileSummary>& files) {
  std::set<int> ranks;
  int world_size = 0;
  for (const FileSummary& file : files) {
    if (file.rank) ranks.insert(*file.rank);
    world_size = std::max(world_size, file.world_size.value_or(0));
  }
  if (ranks.empty() || std::ssize(ranks) >= world_size) return std::nullopt;
  return Note{"missing-ranks",
              fmt::format("The files hold {} of the job's {} ranks. Time in collectives may be a "
                          "wait for one of the others.",
                          ranks.size(), world_size)};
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
                            file.rank ? fmt::format("rank {}", *file.rank) : "one process")};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Note> notes_on_files(const std::vector<FileSummary>& files) {
  std::vector<Note> notes;
  if (files.size() < 2) return notes;
  for (const auto& note : {note_on_missing_ranks(files), note_on_repeats(files)}) {
    if (note) notes.push_back(*note);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].lacks_gpu_work) continue;
    notes.push_back(
        {"no-gpu-events", (files[i].rank ? fmt::format("The file of rank {}", *files[i].rank)
                                         : fmt::format("File {} of {}", i + 1, files.size())) +
                              " holds no GPU work."});
  }
  return notes;
}

}  // namespace gpuwhy
