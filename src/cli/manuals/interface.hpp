#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

// The command line as plain data, read from the parser itself, for the man page and completions.
namespace gpuwhy::manuals {

/// What may be offered for a value.
enum class Offer { nothing, choices, files, folders, command };

/// An option, or without `flags` a positional argument.
struct Parameter {
  std::vector<std::string> flags;  ///< With their dashes, the short one first.
  std::string value;               ///< Its placeholder. Empty for a flag that takes none.
  std::string help;
  std::string default_value;
  std::vector<std::string> choices;
  Offer offer = Offer::nothing;
  bool repeats = false;
  bool is_optional = false;  ///< Of a positional argument.
};

struct CommandSpec {
  std::string name;
  std::string help;
  std::vector<Parameter> options;
  std::vector<Parameter> positionals;
  std::vector<CommandSpec> commands;

  /// What its positional arguments are.
  Offer offer() const { return positionals.empty() ? Offer::nothing : positionals.front().offer; }

  /// The flags of all its options, or of those that take a value.
  std::vector<std::string> flags(bool only_with_value = false) const;
};

CommandSpec describe(CLI::App& app);

/// `text` with a backslash before each of `letters`.
std::string escaped(std::string_view text, std::string_view letters);

std::string bash_completion(const CommandSpec& program);
std::string zsh_completion(const CommandSpec& program);
std::string fish_completion(const CommandSpec& program);
std::string man_page(const CommandSpec& program, std::string_view date);

}  // namespace gpuwhy::manuals
