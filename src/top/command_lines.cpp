#include "top/command_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <system_error>

#include "monitor/host/process_stat.hpp"
#include "monitor/sampling_thread.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy::top {
namespace {

std::string read_command_line(const PidAndStart& process) {
  std::string words = read_file(fmt::format("/proc/{}/cmdline", process.first), 1024).value_or("");
  const std::optional<ProcessStat> stat = read_process_stat(process.first);
  if (!stat || stat->start_ticks != process.second) return "";
  if (words.starts_with('/')) {
    words.erase(0, words.rfind('/', words.find_first_of(std::string_view{"\0 ", 2})) + 1);
  }
  std::replace(words.begin(), words.end(), '\0', ' ');
  return printable(trim(words));
}

std::future<CommandsByProcess> start_reading(const CommandsByProcess& wanted) {
  const auto task = std::make_shared<std::packaged_task<CommandsByProcess()>>([wanted] {
    CommandsByProcess commands = wanted;
    for (auto& [process, command] : commands) {
      if (command.empty()) command = read_command_line(process);
    }
    return commands;
  });
  std::future<CommandsByProcess> result = task->get_future();
  try {
    start_sampling_thread([task] { (*task)(); }).detach();
  } catch (const std::system_error&) {
    return {};
  }
  return result;
}

}  // namespace

const CommandsByProcess& CommandLines::update(const GpuSnapshot& devices,
                                              std::chrono::milliseconds timeout) {
  if (!pending_.valid()) {
    CommandsByProcess wanted;
    bool any_is_new = false;
    for (const GpuSample& gpu : devices.gpus) {
      if (!gpu.processes) continue;
      for (const GpuProcess& process : *gpu.processes) {
        if (process.owner == ProcessOwner::unresolved) continue;
        const PidAndStart key{process.pid, process.start_ticks};
        any_is_new = any_is_new || !known_.contains(key);
        wanted[key] = known_.contains(key) ? known_.at(key) : "";
      }
    }
    if (any_is_new) pending_ = start_reading(wanted);
  }
  if (pending_.valid() && pending_.wait_for(timeout) == std::future_status::ready) {
    known_ = pending_.get();
  }
  return known_;
}

}  // namespace gpuwhy::top
