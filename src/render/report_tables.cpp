#include "render/report_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "render/report/code_table.hpp"
#include "render/report/collective_rows.hpp"
#include "render/report/memory_rows.hpp"
#include "render/report/rank_groups.hpp"
#include "render/report/serving_rows.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t least_name_width = 18;

template <class Item>
std::span<const Item> top_rows(const std::vector<Item>& items, std::size_t count) {
  return std::span{items}.first(std::min(count, items.size()));
}

std::string duration_text(Nanos time) { return format_seconds(to_seconds(time)); }

std::string estimate_mark(double untraced) { return untraced > 0 ? "~" : ""; }

TableRows kernel_rows(const Report& report, std::size_t most) {
  const auto [kernels, all] = ranked_kernels(report);
  TableRows rows{{"Top kernels", "share", "time", "calls"}};
  for (const KernelTotal* kernel : top_rows(kernels, most)) {
    const std::string mark = estimate_mark(kernel->untraced_count);
    rows.push_back({kernel_title(kernel->name), format_percent(kernel->estimated_ns() / all),
                    mark + format_seconds(kernel->estimated_ns() / second),
                    mark + format_whole(std::llround(kernel->estimated_count()))});
  }
  return rows;
}

TableRows copy_rows(const Report& report) {
  TableRows rows{{"Copies", "size", "time", "bandwidth", "calls"}};
  for (const CopyTotal& copy : top_rows(report.copies, 4)) {
    const std::string mark = estimate_mark(copy.untraced_count);
    rows.push_back({copy.kind + (copy.pageable ? ", pageable" : ""),
                    mark + format_bytes(copy.bytes + copy.untraced_bytes),
                    mark + format_seconds((copy.total_ns + copy.untraced_ns) / second),
                    format_bandwidth(copy.bytes_per_s()),
                    mark + format_whole(copy.count + std::llround(copy.untraced_count))});
  }
  return rows;
}

TableRows range_rows(const Report& report) {
  TableRows rows{{report.trace.extrapolation ? "Ranges, as traced" : "Ranges", "on the host",
                  "own GPU time", "calls"}};
  // CUB and Thrust mark each of their calls, which says no more than its kernels do.
  std::vector<RangeTotal> ranges = report.ranges;
  std::erase_if(ranges, [](const RangeTotal& range) {
    return range.name.starts_with("cub::") || range.name.starts_with("thrust::");
  });
  for (const RangeTotal& range : top_rows(ranges, 4)) {
    rows.push_back({range.name, duration_text(range.total_ns), duration_text(range.gpu_ns),
                    format_whole(range.count)});
  }
  return rows;
}

}  // namespace

void print_table(TextPage& page, const TableRows& rows) {
  if (rows.size() < 2) return;
  // On a narrow terminal the last columns give way to the names.
  std::vector<std::size_t> widths;
  std::size_t name_width = page.width();
  for (std::size_t column = 1; column < rows.front().size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : rows) width = std::max(width, display_width(row[column]) + 2);
    if (name_width < least_name_width + width) break;
    name_width -= width;
    widths.push_back(width);
  }
  page.line();
  for (const auto& row : rows) {
    const bool is_heading = &row == &rows.front();
    std::string line = page.cell((is_heading ? "" : "  ") + row[0], name_width);
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line.append(widths[i] - display_width(row[i + 1]), ' ').append(row[i + 1]);
    }
    page.line(line, is_heading ? TextPage::Tone::strong : TextPage::Tone::plain);
  }
}

RankedKernels ranked_kernels(const Report& report) {
  double all = 0;
  std::vector<const KernelTotal*> kernels;
  for (const KernelTotal& kernel : report.kernels) {
    all += kernel.estimated_ns();
    kernels.push_back(&kernel);
  }
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](auto* a, auto* b) { return a->estimated_ns() > b->estimated_ns(); });
  return {kernels, all};
}

std::vector<TableRows> report_tables(const Report& report) {
  const TableRows code = code_table(report, 6);
  return {serving_rows(report, 5),
          gpu_rows(report.gpus),
          rank_rows(report.ranks, report.trace.skimmed_ranks),
          collective_rows(report, 4),
          code,
          kernel_rows(report, code.empty() ? 5 : 3),
          is_memory_at_issue(report) ? memory_rows(report, 6) : TableRows{},
          copy_rows(report),
          range_rows(report)};
}

std::vector<TableRows> screen_tables(const Report& report) {
  if (report.ranks.size() <= most_ungrouped_rows) return report_tables(report);
  TableRows work = code_table(report, 5);
  if (work.empty()) work = kernel_rows(report, 5);
  return {rank_rows(report.ranks, report.trace.skimmed_ranks), collective_rows(report, 2),
          report.findings.empty() ? work : TableRows{}};
}

}  // namespace gpuwhy
