#include "cli/manuals/interface.hpp"

#include "cli/choices.hpp"

namespace gpuwhy::manuals {
namespace {

Parameter describe_option(CLI::Option& option) {
  Parameter parameter{.help = option.get_description(),
                      .default_value = option.get_default_str(),
                      .choices = choices_of(option)};
  for (const std::string& name : option.get_snames()) parameter.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
  if (option.get_items_expected_max() == 0) return {parameter.flags, "", parameter.help};
  // CLI11 puts the descriptions of validators after a colon.
  parameter.value = option.get_type_name().substr(0, option.get_type_name().find(':'));
  if (!parameter.choices.empty()) parameter.offer = Offer::choices;
  if (parameter.value == "FILE" || parameter.value == "PATH") parameter.offer = Offer::files;
  if (parameter.value == "DIR") parameter.offer = Offer::folders;
  return parameter;
}

}  // namespace

std::vector<std::string> CommandSpec::flags(bool only_with_value) const {
  std::vector<std::string> all;
  for (const Parameter& option : options) {
    if (only_with_value && option.value.empty()) continue;
    all.insert(all.end(), option.flags.begin(), option.flags.end());
  }
  return all;
}

CommandSpec describe(CLI::App& app) {
  CommandSpec command{app.get_name(), app.get_description()};
  for (CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) {
      command.options.push_back(describe_option(*option));
    } else {
      command.positionals.push_back({.value = option->get_name(),
                                     .help = option->get_description(),
                                     .offer = option->get_name() == "command" ? Offer::command
                                              : option->get_name() == "PID"   ? Offer::nothing
                                                                              : Offer::files,
                                     .repeats = option->get_items_expected_max() > 1,
                                     .is_optional = option->get_name() == "PID"});
    }
  }
  for (CLI::App* inner : app.get_subcommands([](CLI::App*) { return true; })) {
    command.commands.push_back(describe(*inner));
  }
  return command;
}

std::string escaped(std::string_view text, std::string_view letters) {
  std::string result;
  for (const char letter : text) {
    if (letters.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

}  // namespace gpuwhy::manuals
