#include "scenario.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace fake_nvml {
namespace {

constexpr unsigned max_gpus = 64;
constexpr unsigned handles_per_gpu = 8;

/// A handle is the address of a byte, which says whether it was ever given out.
std::atomic<bool> handles[max_gpus * handles_per_gpu];
std::atomic<int> init_count;

void log_line(const std::string& line) {
  const char* path = std::getenv("FAKE_NVML_LOG");
  if (path == nullptr) return;
  const int file = ::open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  require(::write(file, (line + "\n").data(), line.size() + 1) > 0 || file < 0, "the log is full");
  ::close(file);
}

[[gnu::constructor]] void log_load() { log_line("load"); }

std::map<std::string, std::string> read_scenario() {
  std::ostringstream all;
  if (const char* entries = std::getenv("FAKE_NVML")) all << entries << '\n';
  if (const char* path = std::getenv("FAKE_NVML_FILE")) all << std::ifstream{path}.rdbuf();
  std::string text = all.str();
  std::replace(text.begin(), text.end(), ';', '\n');
  std::map<std::string, std::string> scenario;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    const std::size_t equals = line.find('=');
    require(equals != std::string::npos, "a scenario entry lacks its =");
    scenario[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return scenario;
}

unsigned position_of(nvmlDevice_t device) {
  const auto position =
      reinterpret_cast<std::uintptr_t>(device) - reinterpret_cast<std::uintptr_t>(handles);
  require(position < std::size(handles) && handles[position], "the handle was never given out");
  return static_cast<unsigned>(position);
}

}  // namespace

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "fake NVML: %s\n", rule);
  std::abort();
}

nvmlDevice_t handle_of(unsigned gpu, std::optional<unsigned> mig_slot) {
  require(gpu < max_gpus, "the scenario has too many GPUs");
  std::atomic<bool>& handle = handles[gpu * handles_per_gpu + (mig_slot ? *mig_slot + 1 : 0)];
  handle = true;
  return reinterpret_cast<nvmlDevice_t>(&handle);
}

int change_init_count(int change) { return init_count += change; }

Call::Call(const char* function, std::optional<unsigned> gpu, bool needs_init) : gpu_{gpu} {
  require(!needs_init || init_count > 0, "NVML is not initialised");
  log_line(function + (gpu ? " " + std::to_string(*gpu) : ""));
  while (true) {
    scenario_ = read_scenario();
    const std::string behaviour = text(function, gpu ? text("all", "0") : "0");
    if (behaviour != "hang") {
      result_ = static_cast<nvmlReturn_t>(std::stoi(behaviour));
      return;
    }
    ::usleep(20'000);
  }
}

Call::Call(const char* function, nvmlDevice_t device)
    : Call{function, position_of(device) / handles_per_gpu} {
  if (const unsigned slot = position_of(device) % handles_per_gpu) mig_slot_ = slot - 1;
}

std::string Call::text(const std::string& key, const std::string& otherwise) const {
  auto entry = gpu_ ? scenario_.find("gpu" + std::to_string(*gpu_) + "." + key) : scenario_.end();
  if (entry == scenario_.end()) entry = scenario_.find(key);
  return entry != scenario_.end() ? entry->second : otherwise;
}

std::uint64_t Call::number(const std::string& key, std::uint64_t otherwise) const {
  const std::string value = text(key);
  return value.empty() ? otherwise : std::stoull(value, nullptr, 0);
}

Rows Call::rows(const std::string& key) const {
  Rows result;
  std::istringstream list{text(key)};
  for (std::string row; std::getline(list, row, ',');) {
    std::istringstream cells{row};
    result.emplace_back();
    for (std::string cell; std::getline(cells, cell, ':');) {
      result.back().push_back(std::stoull(cell));
    }
  }
  return result;
}

nvmlReturn_t Call::answer_text(char* buffer, unsigned size, const std::string& value) const {
  if (result_ != NVML_SUCCESS) return result_;
  if (value.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::memcpy(buffer, value.c_str(), value.size() + 1);
  return NVML_SUCCESS;
}

}  // namespace fake_nvml
