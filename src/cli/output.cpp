#include "cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "cli/terminal.hpp"
#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

bool offers(const OutputOptions& output, Format format) {
  return std::find(output.offered.begin(), output.offered.end(), format) != output.offered.end();
}

std::string known_formats(const OutputOptions& output) {
  std::string list;
  for (const FormatName& known : format_names) {
    if (!offers(output, known.format)) continue;
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", known.name, known.extension);
  }
  return list;
}

}  // namespace

void add_output_flags(CLI::App& app, OutputOptions& output) {
  app.add_option("--format", output.format, "One of " + known_formats(output))->type_name("FORMAT");
  app.add_option("-o,--output", output.path, "Write here, in the format of the file's extension")
      ->type_name("FILE");
}

Format format_of(const OutputOptions& output) {
  const std::string name = lower_case(output.format);
  const std::string extension = lower_case(std::filesystem::path{output.path}.extension().string());
  if (name.empty() && extension.empty()) return Format::text;
  for (const FormatName& known : format_names) {
    if (!offers(output, known.format)) continue;
    if (name.empty() ? known.extension == extension : known.name == name) return known.format;
  }
  throw InputError{fmt::format("no format has the {} '{}'. The formats are {}.",
                               name.empty() ? "extension" : "name", name.empty() ? extension : name,
                               known_formats(output))};
}

TextStyle style_of(const OutputOptions& output) {
  return is_standard_output(output) ? style_of(STDOUT_FILENO) : TextStyle{};
}

void check_writable(const OutputOptions& output, const std::vector<std::string>& inputs) {
  format_of(output);
  if (is_standard_output(output)) return;
  const auto refuse = [&](std::string_view reason) {
    throw InputError{fmt::format("cannot write {}: {}", output.path, reason)};
  };
  for (const std::string& input : inputs) {
    if (input == output.path || same_file(input, output.path)) refuse("it is also an input");
  }
  std::error_code absent;
  const auto status = std::filesystem::status(output.path, absent);
  if (is_directory(status)) refuse(error_text(EISDIR));
  const std::filesystem::path folder = std::filesystem::path{output.path}.parent_path() / ".";
  if (::access(exists(status) ? output.path.c_str() : folder.c_str(), W_OK) != 0) {
    refuse(error_text(errno));
  }
}

void deliver(const OutputOptions& output, std::string_view bytes) {
  is_standard_output(output) ? print_output(bytes) : replace_file(output.path, bytes);
}

}  // namespace gpuwhy
