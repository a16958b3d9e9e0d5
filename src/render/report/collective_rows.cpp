#include "render/report/collective_rows.hpp"

#include <ranges>

#include "support/units.hpp"

namespace gpuwhy {
namespace {

std::string latest_text(const CollectiveTotal& total) {
  if (total.latest_rank) return std::to_string(*total.latest_rank);
  if (total.latest_share) return "varies";
  return total.waiting_ns ? "-" : "n/a";
}

std::optional<double> quotient_of(std::optional<std::uint64_t> part, std::uint64_t whole) {
  return part && whole > 0 ? std::optional{double(*part) / double(whole)} : std::nullopt;
}

}  // namespace

TableRows collective_rows(const Report& report, std::size_t most) {
  if (report.collectives.empty()) return {};
  TableRows rows{{"Collectives (ranks)", "time", "waiting", "last", "bus", "size", "calls"}};
  for (const CollectiveTotal& total : report.collectives | std::views::take(most)) {
    const std::string mark = total.estimated_total_ns > total.total_ns ? "~" : "";
    const auto bound = [&](bool is_known) { return is_known && total.is_partial ? "≥" : ""; };
    rows.push_back(
        {total.name + (total.ranks ? " (" + format_whole(*total.ranks) + ")" : ""),
         mark + format_seconds(double(total.estimated_total_ns) / second),
         bound(total.waiting_ns.has_value()) +
             format_percent(quotient_of(total.waiting_ns, total.total_ns)),
         latest_text(total),
         bound(total.bus_bytes_per_s.has_value()) + format_bandwidth(total.bus_bytes_per_s),
         format_bytes(quotient_of(total.bytes, total.count)),
         mark + format_whole(total.estimated_count)});
  }
  return rows;
}

}  // namespace gpuwhy
