#pragma once

#include <string>
#include <vector>

#include "model/catalog.hpp"

namespace gpuwhy {

/// The variables that the job starts with, as NAME=VALUE, and what the user should know of them.
struct JobEnvironment {
  std::vector<std::string> variables;
  std::vector<Note> notes;
  bool loads_tracer = false;
};

JobEnvironment unchanged_environment();

/// Our environment, with what makes CUDA and NVTX load the tracer. `cupti` may be empty.
/// Throws InputError if it names no file.
JobEnvironment traced_environment(const std::string& socket_name, const std::string& cupti,
                                  double budget, bool detaches);

}  // namespace gpuwhy
