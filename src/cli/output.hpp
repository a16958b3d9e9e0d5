#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "render/format.hpp"
#include "render/text_style.hpp"

namespace gpuwhy {

struct OutputOptions {
  std::string path;    ///< Empty or "-" for standard output.
  std::string format;  ///< Empty to go by the path's extension.
  std::vector<Format> offered{Format::text, Format::json};
};

inline bool is_standard_output(const OutputOptions& output) {
  return output.path.empty() || output.path == "-";
}

/// Adds `--format` and `-o`.
void add_output_flags(CLI::App& app, OutputOptions& output);

/// Throws InputError for a format or extension that the command does not offer.
Format format_of(const OutputOptions& output);

TextStyle style_of(const OutputOptions& output);

/// Throws InputError, before any long work, if `deliver` would fail or replace one of `inputs`.
void check_writable(const OutputOptions& output, const std::vector<std::string>& inputs = {});

void deliver(const OutputOptions& output, std::string_view bytes);

}  // namespace gpuwhy
