#include "cli/one_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <map>
#include <set>

#include "cli/file_kinds.hpp"
#include "gpuwhy/error.hpp"
#include "recording/open.hpp"
#include "recording/reader.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_choices_listed = 12;
/// A choice: the hosts of one job start within this time of each other, by their own clocks.
constexpr Nanos most_start_spread = 600 * second;

struct FoundFile {
  std::string name;
  std::filesystem::path path;
  std::optional<RunInfo> run;  ///< Only of a recording.
};

/// Whether launchers give each process or machine its own value of this option or variable.
bool is_set_by_launcher(std::string_view option) {
  constexpr std::string_view names[] = {
      "rank",      "localrank", "globalrank", "noderank", "machinerank", "nodeid",
      "processid", "procid",    "taskindex",  "taskid",   "workerid",    "gpu",
      "gpuid",     "device",    "deviceid",   "ishost",   "localaddr",   "cudavisibledevices"};
  std::string name = lower_case(option);
  std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
  return std::ranges::count(names, name) > 0;
}

/// The command without what differs between the ranks of a job.
std::vector<std::string> shared_words(const RunInfo& run) {
  std::vector<std::string> words;
  bool is_value = false;
  for (const std::string& word : run.command) {
    if (std::exchange(is_value, false) && !word.starts_with("--")) continue;
    const std::size_t equals = word.find('=');
    const bool is_option = word.starts_with('-') || equals != std::string::npos;
    if (is_option && is_set_by_launcher(word.substr(0, equals))) {
      is_value = equals == std::string::npos;
      continue;
    }
    std::string& kept = words.emplace_back(word);
    if (const auto at = kept.find(run.hostname); at != std::string::npos)
      kept.erase(at, run.hostname.size());
  }
  return words;
}

[[noreturn]] void refuse_choices(const std::string& problem, std::vector<std::string> choices) {
  if (const std::size_t count = choices.size(); count > most_choices_listed) {
    choices.resize(most_choices_listed - 1);
    choices.push_back(fmt::format("and {} more", count - choices.size()));
  }
  throw InputError{fmt::format("{}:\n  {}\nName one of them, or the files of one job.", problem,
                               fmt::join(choices, "\n  "))};
}

void check_one_command(const std::string& folder, const std::vector<FoundFile>& files) {
  std::map<std::vector<std::string>, std::vector<const FoundFile*>> by_command;
  std::set<int> ranks;
  std::set<int> sizes;
  std::set<std::string> job_ids;
  bool each_is_a_rank = true;
  for (const FoundFile& file : files) {
    if (!file.run) continue;
    by_command[shared_words(*file.run)].push_back(&file);
    each_is_a_rank &= file.run->rank && ranks.insert(*file.run->rank).second;
    if (file.run->world_size) sizes.insert(*file.run->world_size);
    job_ids.insert(file.run->job_id);
  }
  // A launcher may give its ranks any arguments, and even different programs.
  if (by_command.size() < 2 || (each_is_a_rank && sizes.size() < 2 && job_ids.size() < 2)) return;
  std::vector<std::string> choices;
  for (const auto& [words, group] : by_command) {
    std::vector<std::string> names;
    for (const FoundFile* file : group) names.push_back(file->name);
    const std::string command = fmt::to_string(fmt::join(group[0]->run->command, " "));
    choices.push_back(format_list(names) + ": " + shorten(printable(command), 200));
  }
  std::ranges::sort(choices);
  refuse_choices(fmt::format("{} holds recordings of {} different commands", printable(folder),
                             choices.size()),
                 choices);
}

/// XLA names a folder after the second in which a host wrote to it.
std::optional<Nanos> time_of_xla_folder(const std::filesystem::path& folder) {
  std::tm time{};
  if (::strptime(folder.filename().c_str(), "%Y_%m_%d_%H_%M_%S", &time) == nullptr) return {};
  return std::clamp<Nanos>(::timegm(&time), 0, UINT32_MAX) * second;
}

/// PyTorch writes it ahead of the events.
std::string rank_in_trace(const std::string& path) {
  const std::string start = start_of_content(path);
  const std::size_t key = start.find(R"("rank":)", start.find(R"("distributedInfo")"));
  const std::size_t first = start.find_first_of("0123456789", key);
  if (first == std::string::npos) return {};
  return start.substr(first, start.find_first_not_of("0123456789", first) - first);
}

/// What no file in another folder of the same run has.
std::string part_of_job(const FoundFile& file) {
  if (file.run) return file.run->rank ? std::to_string(*file.run->rank) : file.run->hostname;
  if (time_of_xla_folder(file.path.parent_path())) {
    const std::string name = file.path.filename();
    return name.substr(0, std::min(name.find(".trace."), name.find(".xplane.")));
  }
  if (std::string rank = rank_in_trace(file.path); !rank.empty()) return rank;
  for (const auto& part : std::filesystem::path{file.name}.parent_path()) {
    std::string name = lower_case(part.string());
    if (name.starts_with("rank") || name.starts_with("node") || name.starts_with("host"))
      return name;
  }
  return {};
}

/// Several folders are one run if each holds other ranks or hosts, of about the same time.
void check_one_run(const std::string& folder, const std::vector<FoundFile>& files) {
  const auto folder_of = [](const FoundFile& file) {
    return printable(file.path.parent_path().string());
  };
  std::set<std::string> folders;
  for (const FoundFile& file : files) folders.insert(folder_of(file));
  if (folders.size() < 2) return;
  std::map<std::string, std::string> folder_of_part;
  std::set<Nanos> starts;
  std::set<std::string> job_ids;
  bool differ = false;
  for (const FoundFile& file : files) {
    if (!file.run && has_recording_name(file.path)) continue;
    const std::string own = folder_of(file);
    differ |= folder_of_part.try_emplace(part_of_job(file), own).first->second != own;
    job_ids.insert(file.run ? "job " + file.run->job_id : "a trace");
    // A rank's number says more than its host's clock.
    const std::optional<Nanos> start = !file.run ? time_of_xla_folder(file.path.parent_path())
                                       : file.run->rank ? std::nullopt
                                                        : file.run->started_unix_ns;
    if (start > 0) starts.insert(*start);
  }
  differ |= !starts.empty() && *starts.rbegin() - *starts.begin() > most_start_spread;
  if (differ || job_ids.size() > 1)
    refuse_choices(printable(folder) + " holds several runs", {folders.begin(), folders.end()});
}

/// By its host's clock. A cut recording lasts as far as it is known to be whole.
Nanos end_of_recording(const FoundFile& file, Nanos start) try {
  const std::unique_ptr<EventSource> source = open_events(file.path);
  const Catalog& catalog = source->catalog();
  if (catalog.is_being_written) return INT64_MAX;
  Nanos length = catalog.end ? catalog.end->wall : 0;
  for (const ProcessInfo& process : catalog.processes)
    length = std::max(length, process.whole_until.value_or(process.ended.value_or(0)));
  Nanos end = INT64_MAX;
  return length > 0 && !__builtin_add_overflow(start, length, &end) ? end : INT64_MAX;
} catch (const InputError&) {
  return INT64_MAX;
}

/// Recordings without a rank are one run only if they ran side by side.
void check_side_by_side(const std::string& folder, const std::vector<FoundFile>& files) {
  std::multimap<Nanos, const FoundFile*> by_start;
  std::map<std::string, std::size_t> on_host;
  for (const FoundFile& file : files) {
    if (!file.run || file.run->rank || file.run->started_unix_ns.value_or(0) <= 0) continue;
    by_start.emplace(*file.run->started_unix_ns, &file);
    ++on_host[file.run->hostname];
  }
  std::vector<std::vector<std::string>> runs;
  const RunInfo* first = nullptr;
  std::map<std::string, Nanos> busy_until;  // By host.
  for (const auto& [start, file] : by_start) {
    const RunInfo& run = *file->run;
    const bool follows = busy_until.contains(run.hostname) && busy_until[run.hostname] < start;
    if (first == nullptr || follows || run.job_id != first->job_id ||
        start - first->started_unix_ns.value_or(0) > most_start_spread) {
      runs.emplace_back();
      busy_until.clear();
      first = &run;
    }
    runs.back().push_back(file->name);
    if (on_host[run.hostname] > 1)
      busy_until[run.hostname] = std::max(busy_until[run.hostname], end_of_recording(*file, start));
  }
  if (runs.size() < 2) return;
  std::vector<std::string> choices(runs.size());
  std::ranges::transform(runs, choices.begin(), format_list);
  refuse_choices(fmt::format("{} holds recordings of {} runs", printable(folder), runs.size()),
                 choices);
}

std::optional<RunInfo> run_of_recording(const std::string& path) try {
  if (!has_recording_name(path)) return std::nullopt;
  if (auto run = recording::read_run_info(path)) return run;
  // It is packed, or its start is damaged.
  RunInfo run = open_events(path)->catalog().run;
  return run.command.empty() ? std::nullopt : std::optional{std::move(run)};
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

void check_one_job(const std::string& folder, const std::vector<std::string>& files) {
  if (files.size() < 2) return;
  const std::vector<std::string> names = short_names(files);
  std::vector<FoundFile> found;
  found.reserve(files.size());
  for (std::size_t i = 0; i < files.size(); ++i)
    found.push_back({names[i], files[i], run_of_recording(files[i])});
  check_one_run(folder, found);
  check_one_command(folder, found);
  check_side_by_side(folder, found);
}

}  // namespace gpuwhy
