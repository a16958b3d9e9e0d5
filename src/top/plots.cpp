#include "top/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "top/figures.hpp"

namespace gpuwhy::top {
namespace {

constexpr int label_width = 2;
constexpr int narrowest_plot = 19;
constexpr int tallest_plot = 8;
constexpr std::array plot_inks{Ink::accent, Ink::good,   Ink::good,
                               Ink::good,   Ink::accent, Ink::accent};

/// Figures that stand side by side, by their place in `plot_titles`.
struct Band {
  std::vector<std::size_t> figures;
  int plot_width;
  int plot_height;
};

/// `row` counts from the bottom.
void add_plot_cell(Line& line, std::optional<float> share, int row, int rows, Ink ink) {
  constexpr std::array<std::string_view, 9> blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (!share) {
    line.add(" ", ink);
  } else if (*share < 0.005F) {
    line.add(row == 0 ? "_" : " ", Ink::faint);
  } else {
    // The top eighth stays clear, to part a full plot from the one above it.
    const long eighths = std::lround(std::min(*share, 1.0F) * static_cast<float>(8 * rows - 1));
    line.add(blocks.at(std::clamp(std::max(eighths, 1L) - 8 * row, 0L, 8L)), ink);
  }
}

Line band_titles(const Band& band, std::chrono::milliseconds interval) {
  Line line;
  line.pad_to(label_width);
  for (const std::size_t figure : band.figures) {
    const int end = line.width() + 1 + band.plot_width;
    line.add(" ").add(plot_titles.at(figure), Ink::strong);
    const std::string span = " " + rough_time(interval * band.plot_width);
    if (line.width() + count_of(span) <= end) line.add(span, Ink::faint);
    line.cut_to(end).pad_to(end);
  }
  return line;
}

void add_gpu_plots(Lines& lines, const Band& band, const Frame& frame, int gpu) {
  const auto history = frame.histories.find(gpu);
  std::vector<PlotPoint> points(band.plot_width);
  for (int age = 0; history != frame.histories.end() && age < band.plot_width; ++age) {
    points[band.plot_width - 1 - age] = history->second.at(age, frame.machine.devices.time);
  }
  for (int row = band.plot_height - 1; row >= 0; --row) {
    Line& line = lines.emplace_back(row == 0 ? std::to_string(gpu) : "");
    line.pad_to(label_width);
    for (const std::size_t figure : band.figures) {
      line.add("│", Ink::faint);
      for (const PlotPoint& point : points) {
        add_plot_cell(line, point.at(figure), row, band.plot_height, plot_inks.at(figure));
      }
    }
  }
}

/// Leaves out those that no GPU has given lately, such as activity before Hopper.
std::vector<std::size_t> figures_with_points(const Frame& frame, int width) {
  PlotPoint seen;
  for (const auto& entry : frame.histories) {
    for (int age = 0; age < width; ++age) {
      const PlotPoint point = entry.second.at(age, frame.machine.devices.time);
      for (std::size_t i = 0; i < seen.size(); ++i) seen[i] = std::max(seen[i], point[i]);
    }
  }
  std::vector<std::size_t> figures;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (seen[i]) figures.push_back(i);
  }
  return figures;
}

}  // namespace

Lines history_plots(const Frame& frame, const std::vector<int>& gpus, int width, int height) {
  const int room = width - label_width;
  const std::vector<std::size_t> figures = figures_with_points(frame, width);
  if (gpus.empty() || figures.empty() || room < 8 || height <= count_of(gpus)) return {};

  // A second band makes the plots twice as long, and is worth it while they stay three lines high.
  const auto plot_height = [&](int bands) { return (height / bands - 1) / count_of(gpus); };
  const int bands = figures.size() > 1 && plot_height(2) >= 3 ? 2 : 1;
  const int across = std::clamp(room / narrowest_plot, 1, (count_of(figures) + bands - 1) / bands);
  Lines lines;
  for (int first = 0; first < std::min(bands * across, count_of(figures)); first += across) {
    const int last = std::min(first + across, count_of(figures));
    const Band band{
        .figures = {figures.begin() + first, figures.begin() + last},
        .plot_width = std::min(room / across - 1, static_cast<int>(GpuHistory::most_points)),
        .plot_height = std::min(plot_height(bands), tallest_plot)};
    lines.push_back(band_titles(band, frame.interval));
    for (const int gpu : gpus) add_gpu_plots(lines, band, frame, gpu);
  }
  return lines;
}

}  // namespace gpuwhy::top
