#pragma once

#include <string_view>

#include "render/text_style.hpp"

namespace gpuwhy {

/// What `descriptor` can show, given its size, the locale, TERM, COLUMNS and NO_COLOR.
TextStyle style_of(int descriptor);

/// Writes "gpuwhy: message" to standard error. Further lines of the message are indented.
void print_message(std::string_view message);

/// Writes to standard output. Throws InputError if that fails for any reason but a closed pipe.
void print_output(std::string_view bytes);

}  // namespace gpuwhy
