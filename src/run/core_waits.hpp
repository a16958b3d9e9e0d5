#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace gpuwhy {

/// Adds up how long the main threads of a changing set of processes wait for a CPU core.
class CoreWaits {
 public:
  /// `root` is the folder that holds proc/.
  explicit CoreWaits(std::string root = "") : root_{std::move(root)} {}

  /// In milliseconds, for the mean process, and absent until one has been read twice. Never falls.
  std::optional<std::uint64_t> read(std::span<const pid_t> processes);

 private:
  std::string root_;
  std::map<pid_t, std::uint64_t> last_;
  std::optional<std::uint64_t> total_ns_;
};

}  // namespace gpuwhy
