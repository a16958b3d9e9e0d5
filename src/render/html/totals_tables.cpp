#include "render/html/totals_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "render/html/pieces.hpp"
#include "render/report/rank_groups.hpp"
#include "render/report/settings_formats.hpp"
#include "render/report_tables.hpp"
#include "render/time_parts.hpp"
#include "support/units.hpp"

namespace gpuwhy::html {
namespace {

Column minor_figure(std::string heading) { return {std::move(heading), Column::figure, true}; }

Cell count_cell(double count, bool is_estimate = false) {
  return {(is_estimate ? "~" : "") + format_whole(std::llround(count)), count};
}

Cell bytes_cell(std::optional<double> bytes, bool is_estimate = false) {
  return {(is_estimate ? "~" : "") + format_bytes(bytes), bytes};
}

Markup with_estimates_remark(const Markup& table, const Report& report) {
  if (table.empty() || !report.trace.extrapolation) return table;
  return concat(table, tag("p.remark",
                           "~ marks an estimate for the whole run, from the windows "
                           "that were traced."));
}

Markup legend_of_ranks(const std::vector<RankReport>& ranks) {
  std::vector<TimePart> most = time_parts({});
  for (const RankReport& rank : ranks) {
    const std::vector<TimePart> parts = time_parts(rank.steady);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      most[i].share = std::max(most[i].share, parts[i].share);
    }
  }
  Markup labels;
  for (const TimePart& part : most) {
    if (part.share >= 0.002) labels += part_label(part.id, part.label);
  }
  return tag_if("p.legend", labels);
}

Markup group_table(const TableRows& rows) {
  std::vector<Column> columns{{rows[0][0] + " that are alike", Column::name}};
  for (const std::string& heading : std::span{rows[0]}.subspan(1)) columns.push_back({heading});
  Table table{"group", columns};
  for (const auto& row : std::span{rows}.subspan(1)) {
    std::vector<Cell> cells;
    cells.reserve(row.size());
    for (const std::string& text : row) cells.push_back({clipped(text, 100)});
    table.add(cells);
  }
  return table.finish();
}

}  // namespace

Markup kernel_table(const Report& report) {
  const auto [kernels, all] = ranked_kernels(report);
  Table table{"kernel",
              {{"Kernel", Column::name},
               {"Share"},
               {"Time"},
               {"Calls"},
               minor_figure("Mean"),
               minor_figure("Longest")},
              1'500'000};
  table.make_searchable();
  for (const KernelTotal* kernel : kernels) {
    if (table.is_full()) break;
    const bool is_estimate = kernel->untraced_count > 0;
    const std::string shape = shape_text(kernel->shape);
    table.add(
        {{kernel_name(kernel->name, shape.empty() ? "" : "Longest launch: " + shape)},
         percent_cell(kernel->estimated_ns() / all),
         seconds_cell(kernel->estimated_ns() / second, is_estimate),
         count_cell(kernel->estimated_count(), is_estimate),
         seconds_cell(kernel->estimated_ns() / second / kernel->estimated_count(), is_estimate),
         // A report that was read back from a test log lacks it.
         seconds_cell(kernel->longest_ns > 0 ? std::optional{to_seconds(kernel->longest_ns)}
                                             : std::nullopt)});
  }
  return with_estimates_remark(table.finish(kernels.size()), report);
}

Markup copy_table(const Report& report) {
  Table table{"row",
              {{"Kind", Column::name}, {"Size"}, {"Time"}, {"Bandwidth"}, minor_figure("Calls")}};
  for (const CopyTotal& copy : report.copies) {
    const bool is_estimate = copy.untraced_count > 0;
    table.add({{copy.kind + (copy.pageable ? ", pageable" : "")},
               bytes_cell(copy.bytes + copy.untraced_bytes, is_estimate),
               seconds_cell((copy.total_ns + copy.untraced_ns) / second, is_estimate),
               {format_bandwidth(copy.bytes_per_s()), copy.bytes_per_s()},
               count_cell(copy.count + copy.untraced_count, is_estimate)});
  }
  return table.finish();
}

Markup range_table(const Report& report) {
  Table table{"range",
              {{"Range", Column::name}, {"On the host"}, {"Own GPU time"}, minor_figure("Calls")}};
  for (const RangeTotal& range : report.ranges) {
    if (table.is_full()) break;
    table.add({{clipped(range.name, 400)},
               seconds_cell(to_seconds(range.total_ns)),
               seconds_cell(to_seconds(range.gpu_ns)),
               count_cell(range.count)});
  }
  return table.finish(report.ranges.size());
}

Markup rank_table(const Report& report) {
  Table table{"rank",
              {{"Rank", Column::name},
               {"After start-up", Column::bar},
               {"Step"},
               minor_figure("Computing"),
               minor_figure("Collectives"),
               minor_figure("Other idle")},
              1'000'000};
  // Among many ranks, outliers would otherwise be folded away.
  const bool is_grouped = report.ranks.size() > most_ungrouped_rows;
  std::vector<RankReport> ranks = report.ranks;
  if (is_grouped) {
    ranks.clear();
    for (const auto& group : group_ranks(report.ranks)) {
      for (const std::size_t at : group) ranks.push_back(report.ranks[at]);
    }
  }
  std::stable_partition(ranks.begin(), ranks.end(), [](auto& rank) { return rank.straggler; });
  for (const RankReport& rank : ranks) {
    const TimeSplit& time = rank.steady;
    const RankShares shares{time};
    std::string place = clipped(rank.hostname, 100);
    if (rank.gpu_index)
      place += fmt::format("{}GPU {}", place.empty() ? "" : ", ", *rank.gpu_index);
    table.add({{concat(tag("b", std::to_string(rank.rank)), " ",
                       tag_if("span.flag", rank.straggler ? "straggler" : ""), " ",
                       tag("span.faint", place)),
                rank.rank},
               {split_bar(time), traced_share(time, time.busy())},
               seconds_cell(rank.step_s),
               percent_cell(shares.computing),
               percent_cell(shares.collectives),
               percent_cell(shares.other_idle)});
  }
  return concat(
      is_grouped ? group_table(rank_rows(report.ranks, report.trace.skimmed_ranks)) : Markup{},
      legend_of_ranks(ranks), table.finish());
}

Markup gpu_table(const Report& report) {
  if (report.gpus.size() < 2) return {};
  Table table{"GPU",
              {{"GPU", Column::name},
               {"Busy"},
               {"SMs"},
               minor_figure("Tensor cores"),
               {"Peak memory"},
               minor_figure("Energy")}};
  for (const GpuReport& gpu : report.gpus) {
    const GpuCounters& counters = gpu.counters;
    table.add({{concat(gpu_label(gpu), " ", tag("span.faint", clipped(gpu.gpu.model, 100)))},
               percent_cell(busy_share(gpu)),
               percent_cell(counters.activity.sm_active),
               percent_cell(counters.activity.tensor_active),
               bytes_cell(counters.peak_memory_bytes),
               {format_energy(counters.energy_j), counters.energy_j}});
  }
  const bool is_grouped = report.gpus.size() > most_ungrouped_rows;
  return concat(is_grouped ? group_table(gpu_rows(report.gpus)) : Markup{}, table.finish());
}

Markup settings_tables(const Report& report) {
  Markup tables;
  for (const auto& [rows, remark] : setting_tables(report.settings)) {
    Table table{"row", {{rows[0][0], Column::name}, {"Result"}, {"Calls"}}};
    for (std::size_t i = 1; i < rows.size(); ++i)
      table.add({{rows[i][0]}, {rows[i][1]}, {rows[i][2]}});
    tables += concat(table.finish(), tag_if("p.remark", remark));
  }
  return tables;
}

}  // namespace gpuwhy::html
