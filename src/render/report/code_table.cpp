#include "render/report/code_table.hpp"

#include <fmt/format.h>

#include <ranges>

#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// The ends of a path tell rows apart. The page and JSON have the whole.
std::string_view last_parts(std::string_view path, std::string_view separators, int count) {
  std::size_t at = path.size();
  for (; count > 0 && at != std::string_view::npos && at > 0; --count)
    at = path.find_last_of(separators, at - 1);
  return at == std::string_view::npos || count > 0 ? path : path.substr(at + 1);
}

std::string code_label(const GpuCode& row, bool shows_place) {
  std::string_view operation = row.operation;
  if (operation.starts_with("aten::") && !(row.where + row.module).empty())
    operation.remove_prefix(6);
  const std::string_view place = row.source.empty() ? row.where : last_parts(row.where, "/", 1);
  const auto label_with = [&](std::string_view module) {
    std::vector<std::string_view> parts{shows_place ? place : "", module, operation};
    std::erase(parts, "");
    return fmt::format("{}", fmt::join(parts, " · "));
  };
  const std::string_view last = last_parts(row.module, "./", 1);
  const bool is_named = last.find_first_not_of("0123456789*") != std::string_view::npos;
  if (!is_named && !last.empty() && last == row.module) return label_with("layer " + row.module);
  std::string_view module = last_parts(row.module, "./", 2);
  if (module.starts_with('*')) module = last_parts(row.module, "./", 3);
  // What the other columns leave of 80. A longer label would lose its operator.
  constexpr std::size_t room = 44;
  const std::string label = label_with(module);
  return is_named && display_width(label) > room ? label_with(last) : label;
}

}  // namespace

double total_gpu_ns(const std::vector<GpuCode>& code) {
  double all = 0;
  for (const GpuCode& row : code) all += row.gpu_ns;
  return all;
}

TableRows code_table(const Report& report, std::size_t most) {
  const double all = total_gpu_ns(report.code);
  std::vector<GpuCode> shown;
  for (const GpuCode& row : report.code | std::views::take(most)) {
    if (!row.operation.empty() && row.gpu_ns >= 0.005 * all) shown.push_back(row);
  }
  const auto has_code = [](const GpuCode& row) {
    return !row.where.empty() || !row.module.empty() || row.operation.starts_with("aten::");
  };
  if (std::ranges::none_of(shown, has_code)) return {};
  const bool has_rates =
      std::ranges::any_of(shown, [](auto& row) { return row.flops_per_s.has_value(); });
  TableRows rows{{"GPU time by code", "share", "time"}};
  if (has_rates) rows[0].insert(rows[0].end(), {"TFLOP/s", "of peak"});
  // One line, such as trainer.train(), may run the whole model.
  const bool is_one_line =
      std::ranges::count(shown, shown[0].where, &GpuCode::where) == std::ssize(shown);
  for (const GpuCode& row : shown) {
    rows.push_back({code_label(row, !is_one_line || row.module.empty()),
                    format_percent(row.gpu_ns / all),
                    (report.trace.estimated ? "~" : "") + format_seconds(row.gpu_ns / second)});
    if (!has_rates) continue;
    rows.back().push_back(row.flops_per_s ? format_number(*row.flops_per_s / 1e12) : "");
    rows.back().push_back(row.peak_share ? format_percent(row.peak_share) : "");
  }
  return rows;
}

}  // namespace gpuwhy
