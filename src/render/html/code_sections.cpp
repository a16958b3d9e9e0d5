#include "render/html/code_sections.hpp"

#include <fmt/format.h>

#include "render/html/pieces.hpp"
#include "render/report/code_table.hpp"
#include "support/kernel_title.hpp"
#include "support/units.hpp"

namespace gpuwhy::html {
namespace {

constexpr std::size_t box_height_px = 22;

/// An inner SVG clips the text to the box.
Markup flame_box(const StackTime& box, double from) {
  const auto percent = [](double ratio) { return fmt::format("{:.3f}%", ratio * 100); };
  const std::string name = clipped(box.name, 100);
  const std::string where = clipped(box.where, 200);
  const std::string hint = fmt::format("{} {}: {}", name, where, format_percent(box.share));
  return tag(fmt::format("svg.{}", box.part.empty() ? "frame" : box.part),
             Attribute{"x", percent(from)},
             Attribute{"y", std::to_string(box.depth * box_height_px)},
             Attribute{"width", percent(box.share)},
             Attribute{"height", std::to_string(box_height_px - 1)}, tag("title", hint),
             tag("rect", Attribute{"width", "100%"}, Attribute{"height", "100%"}),
             tag("text", Attribute{"x", "4"}, Attribute{"y", "15"}, name, " ",
                 tag("tspan", where.substr(where.rfind('/') + 1))));
}

Markup flame_graph(const std::vector<StackTime>& boxes) {
  if (boxes.size() < 2) return {};
  Markup all;
  std::vector<double> next_start{0};  // By depth.
  std::size_t rows = 0;
  for (const StackTime& box : boxes) {
    next_start.resize(box.depth + 1);
    const double from = next_start.back();
    all += flame_box(box, from);
    next_start.back() += box.share;
    next_start.push_back(from);
    rows = std::max(rows, box.depth + 1);
  }
  return concat(
      tag("p.lead",
          "The GPU's work and idle time after start-up, by the stack that caused it. "
          "Callers are above. Point at a box for its share."),
      tag("div.card", tag("svg.flame", Attribute{"height", std::to_string(rows * box_height_px)},
                          Attribute{"role", "img"}, Attribute{"aria-label", "Flame graph"}, all)));
}

Markup code_cell(const GpuCode& row) {
  if (row.operation.empty()) return "all the rest";
  const auto line = [](const std::string& text) { return tag_if("div", clipped(text, 300)); };
  return concat(tag("b", Attribute{"title", clipped(kernel_title(row.kernel), 300)},
                    clipped(row.operation, 200)),
                line(row.module), line(row.where), tag_if("code", clipped(row.source, 200)));
}

Markup code_rows_table(const Report& report) {
  const auto has = [&](std::optional<double> GpuCode::*figure) {
    return std::ranges::any_of(report.code,
                               [&](const GpuCode& row) { return (row.*figure).has_value(); });
  };
  const bool has_passes = has(&GpuCode::backward_ns);
  const bool has_rates = has(&GpuCode::flops_per_s);
  std::vector<Column> columns{{"Operator, module and line", Column::name}, {"Share"}, {"Time"}};
  if (has_passes) columns.push_back({"Backward", Column::figure, true});
  if (has_rates)
    columns.insert(columns.end(), {{"TFLOP/s", Column::figure, true},
                                   {"TB/s", Column::figure, true},
                                   {"Of peak", Column::figure, true}});
  const auto trillions = [](std::optional<double> rate) {
    return Cell{rate ? format_number(*rate / 1e12) : "n/a", rate};
  };
  Table table{"row", columns};
  const double all = total_gpu_ns(report.code);
  for (const GpuCode& row : report.code) {
    std::vector<Cell> cells{{code_cell(row)},
                            percent_cell(row.gpu_ns / all),
                            seconds_cell(row.gpu_ns / second, report.trace.estimated)};
    if (has_passes) cells.push_back(percent_cell(row.backward_ns.value_or(0) / row.gpu_ns));
    if (has_rates)
      cells.insert(cells.end(), {trillions(row.flops_per_s), trillions(row.bytes_per_s),
                                 percent_cell(row.peak_share)});
    table.add(cells);
  }
  return table.finish();
}

}  // namespace

Markup code_section(const Report& report) {
  return concat(flame_graph(report.stack_times), code_rows_table(report));
}

}  // namespace gpuwhy::html
