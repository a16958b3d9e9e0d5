#include "top/process_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/info/info_wording.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "top/figures.hpp"
#include "top/table.hpp"

namespace gpuwhy::top {
namespace {

std::string command_of(const Frame& frame, const GpuProcess& process) {
  if (process.owner == ProcessOwner::unresolved) return "";
  const auto known = frame.commands.find({process.pid, process.start_ticks});
  return known != frame.commands.end() && !known->second.empty() ? known->second : process.name;
}

bool matches(const ProcessRow& row, const std::vector<std::string>& words) {
  const Workload& workload = row.process.workload;
  const std::string text =
      lower_case(fmt::format("{} {} {} {} {}", row.process.pid, workload.user, job_name(workload),
                             row.process.name, row.command));
  return std::all_of(words.begin(), words.end(), [&](const std::string& word) {
    if (!word.starts_with("gpu:")) return contains(text, word);
    return word == "gpu:" || word.substr(4) == std::to_string(row.gpu);
  });
}

bool largest_first(const ProcessQuery& query) {
  return (query.sort == SortKey::memory || query.sort == SortKey::share) != query.reversed;
}

/// What is unknown goes last in either direction.
bool comes_before(const ProcessRow& first, const ProcessRow& second, const ProcessQuery& query) {
  const auto by = [&](const auto& one, const auto& other) {
    if (!one || !other) return one && !other;
    return largest_first(query) ? *other < *one : *one < *other;
  };
  const auto text = [](const std::string& value) {
    return value.empty() ? std::nullopt : std::optional{lower_case(value)};
  };
  const GpuProcess& one = first.process;
  const GpuProcess& other = second.process;
  switch (query.sort) {
    case SortKey::gpu:
      return by(&first.gpu, &second.gpu);
    case SortKey::pid:
      return by(&one.pid, &other.pid);
    case SortKey::user:
      return by(text(one.workload.user), text(other.workload.user));
    case SortKey::job:
      return by(text(job_name(one.workload)), text(job_name(other.workload)));
    case SortKey::memory:
      return by(one.memory_bytes, other.memory_bytes);
    case SortKey::share:
      return by(one.utilization, other.utilization);
    case SortKey::command:
      break;
  }
  return by(text(first.command), text(second.command));
}

Lines process_cells(const ProcessRow& row, bool show_jobs) {
  const GpuProcess& process = row.process;
  const auto or_absent = [](const std::string& text, std::string_view absent) {
    return text.empty() ? Line{absent, Ink::faint} : Line{text};
  };
  Line gpu{std::to_string(row.gpu)};
  if (process.gpu_instance) gpu.add(fmt::format("/{}", *process.gpu_instance));
  const bool resolved = process.owner != ProcessOwner::unresolved;
  return {gpu,
          Line{std::to_string(process.pid)},
          or_absent(process.workload.user, "n/a"),
          or_absent(job_name(process.workload), show_jobs ? "–" : ""),
          figure(format_bytes(process.memory_bytes)),
          figure(format_percent(process.utilization)),
          or_absent(row.command, resolved ? "n/a" : "(not identified here)"),
          Line{row.finding}};
}

Lines why_no_processes(const Frame& frame, const ProcessQuery& query, int width) {
  const std::vector<GpuSample>& gpus = frame.machine.devices.gpus;
  const auto listed = std::count_if(gpus.begin(), gpus.end(),
                                    [](const GpuSample& gpu) { return gpu.processes.has_value(); });
  if (listed == 0) return {};
  const char* reason = !query.filter.empty()       ? "No process matches the filter."
                       : listed < std::ssize(gpus) ? "No processes on the GPUs that list theirs."
                                                   : "No processes.";
  return {Line{reason, Ink::faint}.cut_to(width)};
}

}  // namespace

std::vector<ProcessRow> list_processes(const Frame& frame, const ProcessQuery& query) {
  const std::vector<std::string> words = wrap(lower_case(printable(query.filter)), 0);
  std::vector<ProcessRow> rows;
  for (const GpuSample& gpu : frame.machine.devices.gpus) {
    if (!gpu.processes) continue;
    for (const GpuProcess& process : *gpu.processes) {
      ProcessRow row{gpu.identity.index, process, command_of(frame, process)};
      const auto finding = frame.findings.find({process.pid, process.start_ticks});
      if (finding != frame.findings.end()) row.finding = finding->second;
      if (words.empty() || matches(row, words)) rows.push_back(std::move(row));
    }
  }
  std::stable_sort(rows.begin(), rows.end(), [&](const ProcessRow& one, const ProcessRow& other) {
    return comes_before(one, other, query);
  });
  return rows;
}

Lines process_table(const Frame& frame, const std::vector<ProcessRow>& rows,
                    const ProcessQuery& query, int width) {
  if (rows.empty()) return why_no_processes(frame, query, width);
  std::vector<Column> columns{{"GPU", false, 3},
                              {"PID", true, 0},
                              {"User", false, 4, 0, 8},
                              {"Job", false, 6, 0, 14},
                              {"Memory", true, 2, 8},
                              {"Share", true, 5},
                              {"Command", false, 1, 0, 16},
                              {"Finding", false, 3, 0, 16}};
  columns.at(static_cast<std::size_t>(query.sort)).title += largest_first(query) ? " ↓" : " ↑";
  const bool show_jobs =
      query.sort == SortKey::job || std::any_of(rows.begin(), rows.end(), [](const auto& row) {
        return !job_name(row.process.workload).empty();
      });
  std::vector<Lines> cells;
  cells.reserve(rows.size());
  for (const ProcessRow& row : rows) cells.push_back(process_cells(row, show_jobs));
  return lay_out_table(columns, cells, width);
}

}  // namespace gpuwhy::top
