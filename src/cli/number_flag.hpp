#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>

namespace gpuwhy {

/// CLI11's own integers read 010 as 8, and wrap negative numbers.
CLI::Option* add_whole_number_flag(CLI::App& command, const std::string& name, std::uint64_t least,
                                   std::uint64_t most,
                                   const std::function<void(std::uint64_t)>& set,
                                   const std::string& help, const std::string& most_in_words = "");

/// Bytes, from text such as 500M, 1.5GiB or 2GB. Throws an error that names the flag.
std::uint64_t parse_size(const std::string& name, const std::string& text, std::uint64_t least);

}  // namespace gpuwhy
