#include "serve/sources/slurm_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "gpuwhy/error.hpp"
#include "monitor/host/kernel_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_job_file_bytes = 4096;
constexpr std::size_t most_job_devices = 4096;
constexpr std::size_t longest_user_name = 255;

void add_job(const std::filesystem::path& file, std::vector<Allocation>& allocations) {
  Workload holder{.slurm_job = printable(file.filename().string())};
  const std::optional<std::string> text = read_file(file, most_job_file_bytes);
  if (!text) {
    // The epilog may just have removed it.
    if (std::error_code gone; !std::filesystem::exists(file, gone)) return;
    throw Error{"its file " + holder.slurm_job + " cannot be read"};
  }
  std::vector<std::string_view> words = fields_of(*text, " \t\r\n,");
  std::string sluid;
  std::erase_if(words, [&](std::string_view word) {
    const std::string_view value = word.substr(word.find('=') + 1, longest_user_name);
    if (word.starts_with("user=")) holder.user = printable(value);
    if (word.starts_with("sluid=")) sluid = value;
    return contains(word, "=");
  });
  for (const std::string_view device : words)
    allocations.push_back({std::string{device}, holder, sluid});
  if (allocations.size() > most_job_devices) throw Error{"it lists over 4,096 devices"};
}

}  // namespace

std::vector<Allocation> read_slurm_folder(const std::string& folder) {
  std::vector<Allocation> allocations;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}, end; !error && entry != end;
       entry.increment(error)) {
    std::error_code gone;
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (!is_hidden && entry->is_regular_file(gone)) add_job(entry->path(), allocations);
  }
  if (error && error != std::errc::no_such_file_or_directory) throw Error{error.message()};
  return allocations;
}

void replace_sluids(std::vector<GpuProcess>& processes,
                    const std::vector<Allocation>& allocations) {
  for (GpuProcess& process : processes) {
    std::string& job = process.workload.slurm_job;
    if (!job.starts_with('s')) continue;
    const auto found = std::ranges::find(allocations, job, &Allocation::sluid);
    if (found != allocations.end()) job = found->holder.slurm_job;
  }
}

}  // namespace gpuwhy
