#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/manuals/interface.hpp"
#include "support/text.hpp"

namespace gpuwhy::manuals {
namespace {

std::string roff(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    result += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
  }
  return result;
}

/// A sentence on short lines, none of which can be taken for a request.
std::string roff_sentence(std::string_view text) {
  std::string lines;
  for (const std::string& line :
       wrap(fmt::format("{}{}", text, text.ends_with('.') ? "" : "."), 64)) {
    lines += (line.starts_with('.') || line.starts_with('\'') ? "\\&" : "") + roff(line) + '\n';
  }
  return lines;
}

std::string roff_parameter(const Parameter& parameter) {
  std::vector<std::string> flags;
  flags.reserve(parameter.flags.size());
  for (const std::string& flag : parameter.flags) flags.push_back("\\fB" + roff(flag) + "\\fR");
  std::string text = fmt::format(".TP\n{}", fmt::join(flags, ", "));
  if (!parameter.value.empty())
    text += fmt::format("{}\\fI{}\\fR", flags.empty() ? "" : " ", parameter.value);
  text += '\n' + roff_sentence(parameter.help);
  const auto is_named = [&](const std::string& choice) { return contains(parameter.help, choice); };
  if (!std::all_of(parameter.choices.begin(), parameter.choices.end(), is_named)) {
    text += roff_sentence(fmt::format("One of {}", fmt::join(parameter.choices, ", ")));
  }
  if (!parameter.default_value.empty())
    text += roff_sentence("Default: " + parameter.default_value);
  return text;
}

std::string roff_synopsis(const CommandSpec& command) {
  std::string line = fmt::format("\\fBgpuwhy {}\\fR [\\fIoptions\\fR]", command.name);
  if (command.offer() == Offer::command) line += " [\\fB\\-\\-\\fR]";
  for (const Parameter& positional : command.positionals) {
    const std::string word =
        fmt::format("\\fI{}\\fR{}", positional.value, positional.repeats ? "..." : "");
    line += positional.is_optional ? " [" + word + "]" : " " + word;
  }
  return line + '\n';
}

std::string roff_command(const CommandSpec& command) {
  std::string text = fmt::format(".SS gpuwhy {}\n{}", command.name, roff_sentence(command.help));
  for (const Parameter& positional : command.positionals) text += roff_parameter(positional);
  for (const Parameter& option : command.options) {
    if (option.flags.back() != "--help") text += roff_parameter(option);
  }
  return text;
}

std::string roff_exit_statuses() {
  constexpr std::pair<int, std::string_view> statuses[] = {
      {exit_status::success, "Success, also on a machine without a driver"},
      {exit_status::failed_gate, "The gate of diff failed"},
      {exit_status::bad_input, "Bad usage, or a file that cannot be read or written"},
      {exit_status::driver_failed, "The NVIDIA driver is installed, but fails"}};
  std::string text;
  for (const auto& [status, meaning] : statuses)
    text += fmt::format(".TP\n{}\n{}", status, roff_sentence(meaning));
  return text + ".PP\n" +
         roff_sentence(fmt::format(
             "gpuwhy run exits as its job did, or with {} where it fails before the job starts, "
             "126 where the job cannot be executed, and 127 where it is not found",
             exit_status::run_failed));
}

constexpr std::string_view man_description = R"roff(.PP
Put
.B gpuwhy run
in front of any program that uses CUDA.
It needs no change to the program and no root, only reads the GPU, and sends
nothing anywhere.
A reading that could not be had is n/a, never 0.
)roff";

constexpr std::string_view man_examples = R"roff(.SH EXAMPLES
Record a job and see why its GPU waited:
.PP
.RS
gpuwhy run \-o train.gpuwhy \-\- python train.py
.RE
.PP
While it runs, from another terminal:
.PP
.RS
gpuwhy status
.RE
.PP
Export two seconds of its timeline for Perfetto:
.PP
.RS
gpuwhy report train.gpuwhy \-\-from 30 \-\-to 32 \-o train.pftrace
.RE
.PP
Keep its report, and fail a later run that is over 5% slower:
.PP
.RS
gpuwhy report train.gpuwhy \-o baseline.pb
.br
gpuwhy diff baseline.pb later.gpuwhy \-\-fail\-if\-slower 5
.RE
.SH SEE ALSO
.BR nvidia\-smi (1)
)roff";

}  // namespace

std::string man_page(const CommandSpec& program, std::string_view date) {
  std::vector<std::string> synopses;
  std::string commands;
  for (const CommandSpec& command : program.commands) {
    synopses.push_back(roff_synopsis(command));
    commands += roff_command(command);
  }
  std::string options;
  for (const Parameter& option : program.options) options += roff_parameter(option);
  return fmt::format(
      ".TH GPUWHY 1 {} \"gpuwhy {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\ngpuwhy \\- say why an NVIDIA GPU waited\n.SH SYNOPSIS\n{}.SH DESCRIPTION\n{}{}"
      ".SH OPTIONS\n{}.SH COMMANDS\n{}.SH EXIT STATUS\n{}{}",
      date, GPUWHY_VERSION, fmt::join(synopses, ".br\n"), roff_sentence(program.help),
      man_description, options, commands, roff_exit_statuses(), man_examples);
}

}  // namespace gpuwhy::manuals
