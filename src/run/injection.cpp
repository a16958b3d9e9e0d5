#include "run/injection.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "gpuwhy/error.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view tracer_file = "libgpuwhy_tracer.so";

std::filesystem::path tracer_path() {
  std::error_code unknown;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  return program.parent_path().parent_path() / "lib" / "gpuwhy" / tracer_file;
}

/// Another tool's library. That of an enclosing `gpuwhy run` gives way to ours.
const char* foreign_injection(const char* variable) {
  const char* value = std::getenv(variable);
  const bool foreign =
      value != nullptr && *value != '\0' && !std::string_view{value}.ends_with(tracer_file);
  return foreign ? value : nullptr;
}

void set_variable(JobEnvironment& environment, std::string_view name, std::string_view value) {
  const std::string prefix = fmt::format("{}=", name);
  std::erase_if(environment.variables,
                [&](const std::string& variable) { return variable.starts_with(prefix); });
  environment.variables.push_back(prefix + std::string{value});
}

}  // namespace

JobEnvironment unchanged_environment() {
  JobEnvironment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    environment.variables.emplace_back(*entry);
  }
  return environment;
}

JobEnvironment traced_environment(const std::string& socket_name, const std::string& cupti,
                                  double budget, bool detaches) {
  std::error_code absent;
  if (!cupti.empty() && !std::filesystem::is_regular_file(cupti, absent)) {
    throw InputError{fmt::format("--cupti: {} is not a file. Name a libcupti.so.", cupti)};
  }
  JobEnvironment environment = unchanged_environment();
  const std::string tracer = tracer_path();
  if (!std::filesystem::is_regular_file(tracer, absent)) {
    environment.notes.push_back(
        {"no-tracer", fmt::format("Cannot trace kernels: {} is missing. Copy gpuwhy's lib folder "
                                  "along with its bin folder.",
                                  tracer)});
    return environment;
  }
  if (const char* theirs = foreign_injection("CUDA_INJECTION64_PATH")) {
    environment.notes.push_back(
        {"cuda-injection-kept", fmt::format("Cannot trace kernels: CUDA loads only one tool, and "
                                            "CUDA_INJECTION64_PATH already names {}. For a trace, "
                                            "run without that profiler or unset the variable.",
                                            theirs)});
    return environment;
  }
  environment.loads_tracer = true;
  set_variable(environment, "CUDA_INJECTION64_PATH", tracer);
  set_variable(environment, wire::socket_variable, socket_name);
  set_variable(environment, wire::budget_variable, fmt::format("{:.0f}", budget * 1e6));
  set_variable(environment, wire::detach_variable, detaches && budget > 0 ? "1" : "0");
  if (!cupti.empty()) {
    set_variable(environment, wire::cupti_variable, std::filesystem::absolute(cupti).string());
  }
  if (const char* theirs = foreign_injection("NVTX_INJECTION64_PATH")) {
    environment.notes.push_back(
        {"nvtx-injection-kept", fmt::format("NVTX ranges were not recorded: NVTX_INJECTION64_PATH "
                                            "already names {}. Unset it to have them.",
                                            theirs)});
  } else {
    set_variable(environment, "NVTX_INJECTION64_PATH", tracer);
  }
  return environment;
}

}  // namespace gpuwhy
