#include "run/stacks/descendants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "monitor/host/kernel_text.hpp"
#include "support/files.hpp"

namespace gpuwhy {
namespace {

struct Mapping {
  Address start = 0;
  Address end = 0;
  std::string file;  ///< Its device and inode.
};

std::vector<Mapping> mapped_files(pid_t process) {
  const std::string text = read_file(fmt::format("/proc/{}/maps", process)).value_or("");
  std::vector<Mapping> mappings;
  for (const std::string_view line : fields_of(text, "\n")) {
    const std::vector<std::string_view> fields = fields_of(line);
    if (fields.size() < 5 || fields[4] == "0") continue;
    const std::vector<std::string_view> range = fields_of(fields[0], "-");
    if (range.size() != 2) continue;
    mappings.push_back({whole_number(range[0], 16).value_or(0),
                        whole_number(range[1], 16).value_or(0),
                        fmt::format("{} {}", fields[3], fields[4])});
  }
  return mappings;
}

}  // namespace

std::vector<pid_t> descendants_of(pid_t parent, std::span<const pid_t> left_out, std::size_t most) {
  std::vector<pid_t> found{parent};
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::error_code ended;
    for (std::filesystem::directory_iterator thread{fmt::format("/proc/{}/task", found[i]), ended};
         !ended && thread != end(thread); thread.increment(ended)) {
      const std::string children = read_file(thread->path() / "children").value_or("");
      for (const std::string_view child : fields_of(children)) {
        const auto pid = static_cast<pid_t>(whole_number(child).value_or(0));
        if (found.size() <= most && std::ranges::count(left_out, pid) == 0) found.push_back(pid);
      }
    }
  }
  found.erase(found.begin());
  return found;
}

std::optional<Address> shift_of_binary(pid_t process, Address address, pid_t other) {
  const std::vector<Mapping> own = mapped_files(process);
  const auto holder = std::ranges::find_if(
      own, [&](const Mapping& each) { return each.start <= address && address < each.end; });
  if (holder == own.end()) return std::nullopt;
  const std::vector<Mapping> others = mapped_files(other);
  const auto there = std::ranges::find(others, holder->file, &Mapping::file);
  if (there == others.end()) return std::nullopt;
  return there->start - std::ranges::find(own, holder->file, &Mapping::file)->start;
}

}  // namespace gpuwhy
