#include "top/screen.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "top/gpu_table.hpp"
#include "top/keys.hpp"
#include "top/plots.hpp"
#include "top/summary.hpp"

namespace gpuwhy::top {
namespace {

Lines first_lines(Lines lines, int count) {
  lines.resize(std::clamp(count, 0, count_of(lines)));
  return lines;
}

/// A table's titles and its rows from `first` on, with a last line that says what is out of sight.
Lines scrolled(const Lines& table, int first, int height, std::string_view hint) {
  if (count_of(table) <= height) return table;
  const int rows = count_of(table) - 1;
  const int shown = height > 2 ? height - 2 : std::min(height, 1);
  first = std::clamp(first, 0, rows - std::max(shown, 0));
  Lines lines = first_lines(table, height > 1 ? 1 : 0);
  for (int row = first; row < first + shown; ++row) lines.push_back(table[row + 1]);
  if (height > 2) {
    lines.emplace_back(fmt::format("{}–{} of {} · {}", first + 1, first + shown, rows, hint),
                       Ink::faint);
  }
  return lines;
}

class ScreenLayout {
 public:
  ScreenLayout(const Frame& frame, View& view, Size size)
      : frame_{frame}, view_{view}, width_{size.width}, height_{size.height} {}

  Lines draw() {
    const int gpu_count = count_of(frame_.machine.devices.gpus);
    if (height_ >= 4) add(first_lines(heading(frame_, width_), height_ >= 8 ? 2 : 1));
    add_spaced(driver_notice(frame_.machine.devices.driver, width_));
    const std::vector<ProcessRow> rows = list_processes(frame_, view_.query);
    const Lines processes = process_table(frame_, rows, view_.query, width_ - 1);
    const Lines gpus = gpu_table(frame_, width_);
    const Lines notes = notices(frame_, width_);

    if (view_.page == Page::processes) {
      add_processes(rows, processes, room());
    } else if (view_.page == Page::plots) {
      add_plots(room());
    } else {
      const int for_notes = std::min(count_of(notes), height_ / 5);
      const int for_processes = std::min({count_of(processes), 4, height_ / 4});
      add_gpus(gpus, room() - for_notes - for_processes);
      add(first_lines(notes, std::max(for_notes, room() / 2)));
      // Processes get a third of the rest, and more once the plots have enough.
      const int wanted = std::max({for_processes, room() / 3, room() - 2 * gpu_count - 8});
      // Room for a few more keeps the plots from jumping whenever one starts.
      const int steady = std::max(count_of(processes), room() >= 12 ? 4 : 0);
      add_plots(room() - std::min(steady, wanted) - 1);
      add_processes(rows, processes, room());
    }
    view_.first_gpu = std::clamp(view_.first_gpu, 0, last_first_gpu_);
    return lines_;
  }

 private:
  int room() const { return height_ - count_of(lines_); }

  void add(const Lines& more) { append(lines_, first_lines(more, room())); }

  /// With a blank line before it, if one is to spare.
  void add_spaced(const Lines& more, int height) {
    if (!more.empty() && !lines_.empty() && count_of(more) < height) lines_.emplace_back();
    add(more);
  }
  void add_spaced(const Lines& more) { add_spaced(more, room()); }

  void add_gpus(const Lines& table, int height) {
    if (count_of(table) > height) last_first_gpu_ = count_of(table) - 1 - std::max(height - 2, 1);
    add_spaced(scrolled(table, view_.first_gpu, height, "← → scroll the GPUs"), height - 2);
  }

  void add_plots(int height) {
    const std::vector<GpuSample>& all = frame_.machine.devices.gpus;
    const int shown = std::min(count_of(all), height - 2);
    if (shown < 1) return;
    last_first_gpu_ = std::max(last_first_gpu_, count_of(all) - shown);
    const int first = std::clamp(view_.first_gpu, 0, count_of(all) - shown);
    std::vector<int> indices;
    for (int i = first; i < first + shown; ++i) indices.push_back(all[i].identity.index);
    add_spaced(history_plots(frame_, indices, width_, height - 1), height);
  }

  void add_processes(const std::vector<ProcessRow>& rows, Lines table, int height) {
    const int in_sight = std::max(count_of(table) <= height ? count_of(rows) : height - 3, 1);
    int first = view_.first_process;
    for (int line = 0; line < count_of(table); ++line) {
      const int row = line - 1;
      const bool chosen = row >= 0 && view_.selected && rows[row].is(*view_.selected);
      if (chosen) {
        table[line].pad_to(width_ - 1).add("<").paint(Ink::inverse);
        first = std::clamp(first, row - in_sight + 1, row);
      }
    }
    view_.first_process = std::clamp(first, 0, std::max(count_of(rows) - in_sight, 0));
    view_.processes_in_sight = in_sight;
    const int spaced_height = count_of(table) > height && height > 3 ? height - 1 : height;
    add_spaced(scrolled(table, view_.first_process, spaced_height, "↑ ↓ scroll, Tab shows more"));
  }

  const Frame& frame_;
  View& view_;
  int width_;
  int height_;
  int last_first_gpu_ = 0;
  Lines lines_;
};

}  // namespace

Lines draw_screen(const Frame& frame, View& view, Size size) {
  const bool has_question = view.mode != Mode::browsing || view.message.width() > 0;
  const Lines foot =
      first_lines(prompt(view, size.width), size.height >= 5 || has_question ? size.height : 0);
  const int body = std::max(size.height - count_of(foot), 0);
  Lines lines = view.mode == Mode::help ? help(size.width)
                                        : ScreenLayout{frame, view, {size.width, body}}.draw();
  lines.resize(body);
  append(lines, foot);
  for (Line& line : lines) line.cut_to(size.width);
  return lines;
}

Lines draw_once(const Frame& frame, const ProcessQuery& query, int width) {
  Lines gpus = gpu_table(frame, width);
  append(gpus, notices(frame, width));
  Lines lines = heading(frame, width);
  for (const Lines& part :
       {gpus, process_table(frame, list_processes(frame, query), query, width)}) {
    if (!part.empty()) lines.emplace_back();
    append(lines, part);
  }
  return lines;
}

}  // namespace gpuwhy::top
