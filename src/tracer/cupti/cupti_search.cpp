#include "tracer/cupti/cupti_search.hpp"

#include <glob.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/host.hpp"
#include "tracer/cupti/loaded_binaries.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

using Paths = std::vector<std::string>;
using Binaries = std::vector<LoadedBinary>;

constexpr int oldest_cuda = 12;

std::string variable(const char* name) { return std::string{environment_value(name)}; }

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

/// The number after ".so.", or 0.
int major_of(const std::string& library) {
  const std::size_t at = library.rfind(".so.");
  if (at == std::string::npos) return 0;
  return static_cast<int>(std::strtol(library.c_str() + at + 4, nullptr, 10));
}

/// Wheels that bundle a library add a hash to its name, as in libcupti-1a2b3c4d.so.12.
bool is_copy_of(const LoadedBinary& binary, const std::string& stem) {
  const std::string_view file = std::string_view{binary.path}.substr(binary.path.rfind('/') + 1);
  return file.starts_with(stem + ".so") || file.starts_with(stem + "-");
}

/// The copy that the process is likeliest to use. PyTorch and JAX load every wheel of the name that
/// they find, such as one left from before an upgrade, so the first loaded may be used by nothing.
std::optional<std::string> find_loaded(const Binaries& loaded, const std::string& stem,
                                       int driver_major) {
  std::optional<std::string> best;
  std::tuple<bool, bool, int> best_rank;
  for (const LoadedBinary& copy : loaded) {
    if (!is_copy_of(copy, stem)) continue;
    const auto links_it = [&copy](const LoadedBinary& user) { return user.links(copy.soname); };
    const int major = major_of(copy.soname);
    const std::tuple rank{major <= driver_major, std::ranges::any_of(loaded, links_it), major};
    if (best && rank <= best_rank) continue;
    best = copy.path;
    best_rank = rank;
  }
  return best;
}

bool is_loaded(const std::string& path) {
  if (::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return true;
  ::dlerror();  // Or the job would find our error.
  return false;
}

void add_once(Paths& paths, const std::string& path) {
  if (std::find(paths.begin(), paths.end(), path) == paths.end()) paths.push_back(path);
}

void add_matches(Paths& paths, const std::string& pattern) {
  glob_t matches{};
  if (::glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
    for (std::size_t i = matches.gl_pathc; i-- > 0;) add_once(paths, matches.gl_pathv[i]);
  }
  ::globfree(&matches);
}

/// The interpreter is found by the path it was started with, which a virtual environment keeps.
Paths python_prefixes() {
  const auto* program = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  Paths prefixes{parent_of(parent_of(program != nullptr ? program : "")), variable("VIRTUAL_ENV"),
                 variable("CONDA_PREFIX")};
  std::erase(prefixes, "");
  return prefixes;
}

Paths package_folders(const Binaries& loaded) {
  Paths folders;
  for (const LoadedBinary& binary : loaded) {
    const std::string& path = binary.path;
    for (const std::string_view marker : {"/site-packages/", "/dist-packages/"}) {
      const std::size_t at = path.rfind(marker);
      if (at != std::string::npos) add_once(folders, path.substr(0, at + marker.size() - 1));
    }
  }
  for (const std::string& prefix : python_prefixes()) {
    add_matches(folders, prefix + "/lib/python3*/site-packages");
  }
  return folders;
}

Paths wheel_copies(const Paths& packages, const std::string& major) {
  const std::string file = "/lib/libcupti.so." + major;
  const Paths places{"/nvidia/cu" + major + file, "/nvidia/cuda_cupti" + file};
  Paths copies;
  for (const std::string& folder : packages) {
    for (const std::string& place : places) copies.push_back(folder + place);
  }
  return copies;
}

Paths toolkit_copies(const std::optional<std::string>& runtime, const std::string& major) {
  const std::string file = "libcupti.so." + major;
  Paths copies;
  if (runtime) copies.push_back(parent_of(*runtime) + "/" + file);
  copies.push_back(file);
  Paths roots{variable("CUDA_HOME"), variable("CUDA_PATH"), variable("CONDA_PREFIX"),
              "/usr/local/cuda", "/opt/cuda"};
  std::erase(roots, "");
  add_matches(roots, "/usr/local/cuda-" + major + "*");
  const Paths places{"/lib64/" + file, "/lib/" + file, "/extras/CUPTI/lib64/" + file};
  for (const std::string& root : roots) {
    for (const std::string& place : places) copies.push_back(root + place);
  }
  return copies;
}

Paths candidates(const Binaries& loaded, const std::optional<std::string>& runtime, int newest,
                 int oldest) {
  const Paths packages = package_folders(loaded);
  Paths paths;
  for (int major = newest; major >= oldest; --major) {
    for (const auto& path : wheel_copies(packages, std::to_string(major))) add_once(paths, path);
  }
  for (int major = newest; major >= oldest; --major) {
    for (const auto& path : toolkit_copies(runtime, std::to_string(major))) add_once(paths, path);
  }
  return paths;
}

std::optional<SharedLibrary> open_first(const Paths& paths) {
  for (const std::string& path : paths) {
    if (::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) return SharedLibrary{path};
  }
  ::dlerror();  // Or the job would find our error.
  return std::nullopt;
}

}  // namespace

SharedLibrary open_cupti(int driver_major) {
  const Binaries loaded = loaded_binaries();
  const std::string named = variable(wire::cupti_variable);
  if (const auto path = find_loaded(loaded, "libcupti", driver_major)) {
    const bool use_named = !named.empty() && is_loaded(named);
    return SharedLibrary{use_named ? named : *path, RTLD_LAZY | RTLD_NOLOAD};
  }
  if (!named.empty()) {
    try {
      return SharedLibrary{named};
    } catch (const DriverError& error) {
      throw DriverError{std::string{error.what()} + ". Give --cupti the path of a libcupti.so."};
    }
  }
  if (driver_major < oldest_cuda) {
    throw DriverError{"the NVIDIA driver is older than CUDA 12. Install driver 525 or later."};
  }

  const std::optional<std::string> runtime = find_loaded(loaded, "libcudart", driver_major);
  const int runtime_major = major_of(runtime.value_or(""));
  const bool known = runtime_major >= oldest_cuda && runtime_major <= driver_major;
  const int wanted = known ? runtime_major : driver_major;
  if (known) {
    if (auto library = open_first(candidates(loaded, runtime, wanted, wanted))) return *library;
  }
  if (auto library = open_first(candidates(loaded, runtime, driver_major, oldest_cuda))) {
    return *library;
  }
  throw DriverError{"libcupti.so." + std::to_string(wanted) +
                    " was not found. Install it with `pip install nvidia-cuda-cupti" +
                    (wanted == 12 ? "-cu12" : "") + "`, or name it with --cupti FILE."};
}

}  // namespace gpuwhy
