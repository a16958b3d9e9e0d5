#include "cli/hang_notice.hpp"

#include <filesystem>

#include "analysis/failures/failure.hpp"
#include "recording/open.hpp"
#include "render/report/failure_wording.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::optional<std::string> hang_notice(const std::string& recording, bool will_end_it) try {
  // To read a pipe would take the bytes from its reader.
  if (!std::filesystem::is_regular_file(recording)) return std::nullopt;
  Ending ending = read_ending(*open_events(recording));
  ending.is_running = true;
  if (!ending.is_hang()) return std::nullopt;
  const std::optional<Failure> failure = find_failure({&ending, 1}, std::nullopt);
  if (!failure) return std::nullopt;
  std::string notice = failure->title + ".\n";
  for (const FailureRow& row : failure_rows(*failure, 4)) notice += one_line(row) + "\n";
  return notice + (will_end_it
                       ? "Ending it, because of --on-hang exit."
                       : "It is left alone. For more: gpuwhy report " + shell_word(recording));
} catch (const std::exception&) {
  // The job may have moved the file, and goes on without the notice.
  return std::nullopt;
}

}  // namespace gpuwhy
