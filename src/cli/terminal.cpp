#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <string>

#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/locale.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

std::size_t width_of(int descriptor) {
  std::size_t width = 0;
  const std::string_view columns = environment_value("COLUMNS");
  std::from_chars(columns.data(), columns.data() + columns.size(), width);
  winsize size{};
  if (width == 0 && ::ioctl(descriptor, TIOCGWINSZ, &size) == 0) width = size.ws_col;
  return width == 0 ? TextStyle{}.width : std::clamp<std::size_t>(width, 40, 160);
}

}  // namespace

TextStyle style_of(int descriptor) {
  return {.width = width_of(descriptor),
          .colour = ::isatty(descriptor) != 0 && environment_value("NO_COLOR").empty() &&
                    environment_value("TERM") != "dumb",
          .unicode = utf8_locale().has_value()};
}

void print_message(std::string_view message) {
  std::string text;
  for (const char* lead = "gpuwhy: "; !message.empty(); lead = "        ") {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(message.size(), line.size() + 1));
    text.append(lead).append(printable(line)).append("\n");
  }
  write_all(STDERR_FILENO, text);
}

bool print_output(std::string_view bytes) {
  std::signal(SIGPIPE, SIG_IGN);
  const int error = write_all(STDOUT_FILENO, bytes);
  if (error != 0 && error != EPIPE) {
    throw InputError{"cannot write to standard output: " + error_text(error)};
  }
  return error == 0;
}

}  // namespace gpuwhy
