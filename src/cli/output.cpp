#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/choices.hpp"
#include "cli/terminal.hpp"
#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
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

const FormatName& chosen_format(const OutputOptions& output) {
  const std::string name = lower_case(output.format);
  const std::string extension = lower_case(std::filesystem::path{output.path}.extension().string());
  if (name.empty() && extension.empty()) return format_names.front();
  const std::string path = lower_case(output.path);
  const FormatName* chosen = nullptr;
  for (const FormatName& known : format_names) {
    if (!offers(output, known.format)) continue;
    if (name.empty() ? !path.ends_with(known.extension) : known.name != name) continue;
    // .testlog.json ends in .json too.
    if (chosen == nullptr || known.extension.size() > chosen->extension.size()) chosen = &known;
  }
  if (chosen != nullptr) return *chosen;
  throw InputError{fmt::format("no format has the {} '{}'. The formats are {}.",
                               name.empty() ? "extension" : "name", name.empty() ? extension : name,
                               known_formats(output))};
}

bool is_terminal(const OutputOptions& output) {
  if (is_standard_output(output)) return ::isatty(STDOUT_FILENO) != 0;
  std::error_code absent;
  if (!std::filesystem::is_character_file(output.path, absent)) return false;
  const FileDescriptor device{
      ::open(output.path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  return device && ::isatty(device.get()) != 0;
}

}  // namespace

void add_output_flags(CLI::App& app, OutputOptions& output) {
  std::vector<std::string> names;
  for (const FormatName& known : format_names) {
    if (offers(output, known.format)) names.emplace_back(known.name);
  }
  CLI::Option* format =
      app.add_option("--format", output.format, "One of " + known_formats(output));
  set_choices(*format->type_name("FORMAT"), names);
  app.add_option("-o,--output", output.path, "Write here, in the format of the file's extension")
      ->type_name("FILE");
}

Format format_of(const OutputOptions& output) { return chosen_format(output).format; }

TextStyle style_of(const OutputOptions& output) {
  return is_standard_output(output) ? style_of(STDOUT_FILENO) : TextStyle{};
}

void check_writable(const OutputOptions& output, const std::vector<std::string>& inputs) {
  if (const FormatName& format = chosen_format(output); format.is_binary && is_terminal(output)) {
    throw InputError{fmt::format(
        "{} is a binary format, and is not written to a terminal. Name a file, as in -o out{}.",
        format.name, format.extension)};
  }
  if (is_standard_output(output)) return;
  for (const std::string& input : inputs) {
    if (input == output.path || same_file(input == "-" ? "/dev/stdin" : input, output.path)) {
      throw InputError{fmt::format("cannot write {}: it is also an input", output.path)};
    }
  }
  OutputFile::check_writable(output.path);
}

void deliver(const OutputOptions& output, std::string_view bytes) {
  deliver_stream(output, [bytes](const ByteSink& sink) { sink(bytes); });
}

void deliver_stream(const OutputOptions& output,
                    const std::function<void(const ByteSink&)>& produce) {
  if (!is_standard_output(output)) {
    OutputFile file{output.path};
    produce([&file](std::string_view bytes) { file.write(bytes); });
    return file.commit();
  }
  struct ReaderLeft {};
  try {
    produce([](std::string_view bytes) {
      if (!print_output(bytes)) throw ReaderLeft{};
    });
  } catch (const ReaderLeft&) {
    // As with `| head`: no error, and no reason to go on.
    return;
  }
}

}  // namespace gpuwhy
