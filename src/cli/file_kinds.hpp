#pragma once

#include <string>

// Guesses at what a file is, for choosing among many. Only opening it tells for certain.
namespace gpuwhy {

/// Whether profilers give their files such a name.
bool has_input_name(const std::string& path);
bool has_recording_name(const std::string& path);

/// The first block, unpacked. Empty for a pipe, since reading would consume it.
std::string start_of_content(const std::string& path);

bool starts_like_trace(const std::string& path);

/// Also true for what is left of one, such as an empty file.
bool was_meant_as_trace(const std::string& path);

/// Whether `report` or `diff` wrote this JSON.
bool is_own_output(const std::string& path);

}  // namespace gpuwhy
