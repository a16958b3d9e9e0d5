#include "cli/job_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/file_kinds.hpp"
#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// The path of the fullest file that this one may have been made from.
std::string original_of(std::string path) {
  for (const auto& [made, original] : {std::pair<std::string_view, const char*>{".gz", ""},
                                       {".zst", ""},
                                       {".trace.json", ".xplane.pb"},
                                       {".nsys-rep", ".sqlite"}}) {
    if (path.ends_with(made)) path.replace(path.size() - made.size(), made.size(), original);
  }
  return path;
}

/// With `create_perfetto_trace`, JAX copies a folder's only trace to a file of a fixed name.
void join_perfetto_copies(std::vector<std::string>& originals) {
  for (std::string& copy : originals) {
    const std::filesystem::path path{copy};
    if (path.filename() != "perfetto_trace.json") continue;
    const auto found = std::ranges::find_if(originals, [&](const std::string& other) {
      return other.ends_with(".xplane.pb") &&
             std::filesystem::path{other}.parent_path() == path.parent_path();
    });
    if (found != originals.end()) copy = *found;
  }
}

std::string lead_of_error(const std::string& path) {
  return fmt::format("cannot read {}: ", printable(path));
}

}  // namespace

JobFiles::JobFiles(const std::vector<std::string>& paths) {
  std::vector<std::string> names = short_names(paths);
  std::ranges::replace(names, "-", "standard input");
  std::vector<std::string> originals(paths.size());
  std::ranges::transform(paths, originals.begin(), original_of);
  join_perfetto_copies(originals);
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto [position, is_new] = positions.try_emplace(originals[i], parts_.size());
    if (is_new) parts_.emplace_back();
    std::vector<Form>& forms = parts_[position->second].forms;
    forms.insert(paths[i] == originals[i] ? forms.begin() : forms.end(), {paths[i], names[i]});
  }
}

Opened JobFiles::open(std::size_t part, const ReadProgress& progress, RowCheck check) {
  auto& [forms, read] = parts_[part];
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const std::string& path = forms[i].path;
    try {
      Opened opened = open_input(path, progress, check);
      // Any list in JSON passes for a trace without events.
      if (parts() > 1 && opened.events && !opened.events->catalog().why_no_gpu_work.empty() &&
          !was_meant_as_trace(path))
        throw InputError{lead_of_error(path) + "it holds no trace events."};
      read = i;
      return opened;
    } catch (const InputError& error) {
      // A mistyped name is still an error.
      std::error_code absent;
      if (!has_input_name(path) || !std::filesystem::is_regular_file(path, absent)) throw;
      forms[i].error = error.what();
    }
  }
  return {};
}

std::vector<Note> JobFiles::notes() const {
  const auto was_read = [](const Part& part) { return part.read.has_value(); };
  if (!parts_.empty() && std::ranges::none_of(parts_, was_read)) {
    const auto trace = std::ranges::find_if(
        parts_, [](const Part& part) { return was_meant_as_trace(part.form().path); });
    throw InputError{(trace != parts_.end() ? *trace : parts_[0]).form().error.value_or("")};
  }
  std::vector<Note> notes;
  std::vector<std::string> copies;
  for (const Part& part : parts_) {
    for (const Form& form : part.forms) {
      if (!form.error) {
        if (&form != &part.form()) copies.push_back(form.name);
        continue;
      }
      std::string_view cause = *form.error;
      if (const std::string lead = lead_of_error(form.path); cause.starts_with(lead))
        cause.remove_prefix(lead.size());
      const bool is_lost = !part.read && was_meant_as_trace(form.path);
      notes.push_back({is_lost ? "unreadable-file" : "other-file",
                       fmt::format("Passed over {}: {}", form.name, cause), is_lost});
    }
  }
  if (!copies.empty()) {
    notes.push_back(
        {"same-run", fmt::format("Passed over {}: the same run was read in another form.",
                                 format_list(copies))});
  }
  return notes;
}

}  // namespace gpuwhy
