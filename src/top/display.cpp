#include "top/display.hpp"

#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <string_view>

#include "support/locale.hpp"
#include "support/text.hpp"
#include "top/keys.hpp"

// Its macros would replace std::move and the erase and clear of every container.
#define NCURSES_NOMACROS
#include <curses.h>

namespace gpuwhy::top {
namespace {

SCREEN* start_curses() {
  const char* variable = std::getenv("TERM");
  const std::string_view name = variable != nullptr ? variable : "";
  if (name.empty() || name == "dumb" || name == "unknown") return nullptr;
  // LINES and COLUMNS would fix the size for good.
  ::unsetenv("LINES");
  ::unsetenv("COLUMNS");
  if (SCREEN* known = ::newterm(nullptr, stdout, stdin)) return known;
  ::setenv("TERMINFO", GPUWHY_FALLBACK_TERMINFO, 1);
  return ::newterm("gpuwhy", stdout, stdin);
}

/// Colour pairs are numbered like their colours.
int attributes_of(Ink ink, bool colour) {
  const auto pair = [&](int number) { return colour ? COLOR_PAIR(number) : 0; };
  switch (ink) {
    case Ink::strong:
      return A_BOLD;
    case Ink::faint:
      return A_DIM;
    case Ink::inverse:
      return A_REVERSE;
    case Ink::good:
      return pair(COLOR_GREEN);
    case Ink::warning:
      return pair(COLOR_YELLOW);
    case Ink::bad:
      return pair(COLOR_RED) | A_BOLD;
    case Ink::accent:
      return pair(COLOR_CYAN);
    case Ink::plain:
      break;
  }
  return A_NORMAL;
}

std::optional<int> key_of(int code) {
  constexpr std::pair<int, int> named[] = {{KEY_UP, key::up},
                                           {KEY_DOWN, key::down},
                                           {KEY_LEFT, key::left},
                                           {KEY_RIGHT, key::right},
                                           {KEY_PPAGE, key::page_up},
                                           {KEY_NPAGE, key::page_down},
                                           {KEY_HOME, key::home},
                                           {KEY_END, key::end},
                                           {KEY_ENTER, key::enter},
                                           {'\b', key::backspace},
                                           {KEY_BACKSPACE, key::backspace}};
  for (const auto& [theirs, ours] : named) {
    if (code == theirs) return ours;
  }
  return code < key::up ? std::optional{code} : std::nullopt;
}

}  // namespace

std::unique_ptr<Display> Display::open(const TextStyle& style) {
  // ncurses has the C library decode UTF-8.
  if (const std::optional<std::string>& name = utf8_locale())
    std::setlocale(LC_CTYPE, name->c_str());
  SCREEN* terminal = start_curses();
  if (terminal == nullptr) return nullptr;
  std::unique_ptr<Display> display{new Display{terminal, style}};
  return ::tigetstr("cup") != nullptr ? std::move(display) : nullptr;
}

Display::Display(::screen* terminal, const TextStyle& style) : terminal_{terminal}, style_{style} {
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(50);
  style_.colour = style.colour && ::has_colors() && ::start_color() == OK;
  if (!style_.colour) return;
  const short background = ::use_default_colors() == OK ? -1 : COLOR_BLACK;
  for (const short colour : {COLOR_RED, COLOR_GREEN, COLOR_YELLOW, COLOR_CYAN}) {
    ::init_pair(colour, colour, background);
  }
}

Display::~Display() {
  // Where there is no second screen to leave, the shell's prompt comes on the last line.
  ::wmove(stdscr, size().height - 1, 0);
  ::wclrtoeol(stdscr);
  ::wrefresh(stdscr);
  ::endwin();
  ::delscreen(terminal_);
}

Size Display::size() const { return {::getmaxx(stdscr), ::getmaxy(stdscr)}; }

void Display::show(const Lines& lines) const {
  for (int row = 0; row < count_of(lines); ++row) {
    ::wmove(stdscr, row, 0);
    ::wclrtoeol(stdscr);
    for (const Span& span : lines[row].spans()) {
      ::wattrset(stdscr, attributes_of(span.ink, style_.colour));
      ::waddstr(stdscr, (style_.unicode ? span.text : in_ascii(span.text)).c_str());
    }
  }
  ::wrefresh(stdscr);
}

Display::Events Display::wait(std::chrono::milliseconds limit) const {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  ::poll(&input, 1, static_cast<int>(limit.count()));
  Events events{.closed = (input.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0};
  for (int code = 0; (code = ::wgetch(stdscr)) != ERR;) {
    events.needs_redraw = true;
    if (code == '\f') {
      ::clearok(curscr, true);
    } else if (const std::optional<int> pressed = key_of(code)) {
      events.keys.push_back(*pressed);
    }
  }
  return events;
}

}  // namespace gpuwhy::top
