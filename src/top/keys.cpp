#include "top/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "top/process_signal.hpp"

#include "support/text.hpp"

namespace gpuwhy::top {
namespace {

constexpr std::size_t longest_filter = 200;
constexpr std::array<SignalChoice, 3> signal_choices{
    {{'t', SIGTERM, "SIGTERM"}, {'i', SIGINT, "SIGINT"}, {'k', SIGKILL, "SIGKILL"}}};

template <class Enum>
void step_through(Enum& value, std::size_t count) {
  value = static_cast<Enum>((static_cast<std::size_t>(value) + 1) % count);
}

std::string describe(const ProcessRow& row) {
  return fmt::format("{} ({}: {})", row.process.pid, row.process.workload.user,
                     Line{row.command}.cut_to(30).text());
}

void report_failure(View& view, std::int64_t pid, const std::string& reason) {
  view.message = Line{fmt::format("Cannot signal {}: {}.", pid, reason), Ink::bad};
}

int position_of_selected(const View& view, const std::vector<ProcessRow>& rows) {
  for (int position = 0; view.selected && position < count_of(rows); ++position) {
    if (rows[position].is(*view.selected)) return position;
  }
  return -1;
}

void move_selection(View& view, const Frame& frame, int pressed) {
  const std::vector<ProcessRow> rows = list_processes(frame, view.query);
  if (rows.empty()) return;
  const int from = position_of_selected(view, rows);
  const bool by_page = pressed == key::page_up || pressed == key::page_down;
  const int step = by_page ? view.processes_in_sight : 1;
  int to = pressed == key::up || pressed == key::page_up ? from - step : from + step;
  if (from < 0) to = view.first_process;
  if (pressed == key::home) to = 0;
  if (pressed == key::end) to = count_of(rows);
  view.selected = rows[std::clamp(to, 0, count_of(rows) - 1)];
  if (view.page == Page::plots) view.page = Page::overview;
}

void begin_signal(View& view, const Frame& frame) {
  if (!view.selected || position_of_selected(view, list_processes(frame, view.query)) < 0) {
    view.message = Line{"Select a process first, with ↑ and ↓.", Ink::warning};
  } else if (const auto objection = objection_to_signal(view.selected->process)) {
    report_failure(view, view.selected->process.pid, *objection);
  } else {
    view.mode = Mode::choosing_signal;
  }
}

void continue_signal(int pressed, View& view) {
  const Mode mode = std::exchange(view.mode, Mode::browsing);
  for (const SignalChoice& choice : signal_choices) {
    if (mode != Mode::choosing_signal || pressed != choice.key) continue;
    view.signal = choice;
    view.mode = Mode::confirming;
    return;
  }
  if (mode != Mode::confirming || pressed != 'y' || !view.selected) {
    view.message = Line{"No signal was sent."};
  } else if (const auto failure = send_signal(view.selected->process, view.signal.number)) {
    report_failure(view, view.selected->process.pid, *failure);
  } else {
    view.message = Line{fmt::format("Sent {} to {}.", view.signal.name, describe(*view.selected))};
  }
}

void edit_filter(int pressed, View& view) {
  std::string& filter = view.query.filter;
  if (pressed == key::escape) filter.clear();
  if (pressed == key::enter || pressed == key::escape) {
    view.mode = Mode::browsing;
  } else if (pressed == key::backspace) {
    if (!filter.empty()) filter.resize(cut_to_bytes(filter, filter.size() - 1).size());
  } else if (pressed >= ' ' && pressed < key::up && filter.size() < longest_filter) {
    filter += static_cast<char>(pressed);
  }
}

void browse(int pressed, View& view, const Frame& frame) {
  switch (pressed) {
    case key::left:
    case key::right:
      view.first_gpu += pressed == key::left ? -1 : 1;
      break;
    case '\t':
      step_through(view.page, 3);
      break;
    case 's':
      step_through(view.query.sort, sort_key_names.size());
      view.query.reversed = false;
      break;
    case 'r':
      view.query.reversed = !view.query.reversed;
      break;
    case '/':
      view.mode = Mode::filtering;
      break;
    case key::escape:
      view.query.filter.clear();
      view.selected.reset();
      break;
    case 'k':
      begin_signal(view, frame);
      break;
    case '?':
    case 'h':
      view.mode = Mode::help;
      break;
    default:
      if (pressed >= key::up) move_selection(view, frame, pressed);
  }
}

Line main_keys(const View& view, int width) {
  Line line;
  if (!view.query.filter.empty()) {
    line.add("Filter: " + view.query.filter, Ink::warning).cut_to(width / 2).add("  ");
  }
  constexpr std::pair<std::string_view, std::string_view> keys[] = {
      {"q", "quit"},   {"?", "help"}, {"Tab", "page"}, {"↑↓", "select"},
      {"k", "signal"}, {"s", "sort"}, {"/", "filter"}, {"←→", "GPU"}};
  for (const auto& [name, action] : keys) {
    const Line hint = Line{name, Ink::strong}.add(" ").add(action, Ink::faint);
    if (line.width() + hint.width() > width) break;
    line.add(hint).add(line.width() + 2 <= width ? "  " : "");
  }
  return line.cut_to(width);
}

}  // namespace

bool press(int pressed, View& view, const Frame& frame) {
  view.message = {};
  switch (view.mode) {
    case Mode::browsing:
      browse(pressed, view, frame);
      return pressed != 'q';
    case Mode::help:
      view.mode = Mode::browsing;
      break;
    case Mode::filtering:
      edit_filter(pressed, view);
      break;
    case Mode::choosing_signal:
    case Mode::confirming:
      continue_signal(pressed, view);
  }
  return true;
}

Lines prompt(const View& view, int width) {
  if (view.mode == Mode::help) return paragraph("Any key returns.", width, Ink::faint);
  if (view.mode == Mode::filtering) {
    return {Line{"Filter: ", Ink::warning}
                .add(view.query.filter + "_")
                .add("  Enter keeps it, Esc clears it", Ink::faint)
                .cut_to(width)};
  }
  if (view.selected && view.mode == Mode::choosing_signal) {
    return paragraph(fmt::format("Signal {}? t TERM, i INT, k KILL", describe(*view.selected)),
                     width, Ink::inverse);
  }
  if (view.selected && view.mode == Mode::confirming) {
    return paragraph(fmt::format("Send {} to {}? y/n", view.signal.name, describe(*view.selected)),
                     width, Ink::inverse);
  }
  if (view.message.width() > 0) {
    return paragraph(view.message.text(), width, view.message.spans().front().ink);
  }
  return {main_keys(view, width)};
}

Lines help(int width) {
  constexpr std::pair<std::string_view, std::string_view> entries[] = {
      {"q", "Quit"},
      {"Tab", "Overview, plots only, processes only"},
      {"← →", "Scroll the GPUs, where not all fit"},
      {"↑ ↓", "Select a process; also PgUp, PgDn, Home and End"},
      {"k", "Signal the selected process, after a confirmation"},
      {"s, r", "Sort by the next column; reverse the order"},
      {"/", "Filter by pid, user, job, command or gpu:N"},
      {"Esc", "Clear the filter and the selection"},
      {"", " "},
      {"Util", "Share of time with any kernel running; one thread makes it 100%"},
      {"SMs", "Share of the streaming multiprocessors at work"},
      {"Tensor", "How busy the tensor cores are"},
      {"DRAM", "Share of the memory's bandwidth in use"},
      {"Share", "Share of time in which this process had a kernel running"},
      {"Plots", "0 to 100%, newest at the right; _ is zero and a blank is no reading"}};
  constexpr int indent = 8;
  Lines lines;
  for (const auto& [name, meaning] : entries) {
    Line lead{name, Ink::strong};
    if (name.empty()) lines.emplace_back();
    for (const Line& part : paragraph(meaning, width - indent)) {
      lines.push_back(std::exchange(lead, {}).pad_to(indent).add(part).cut_to(width));
    }
  }
  return lines;
}

}  // namespace gpuwhy::top
