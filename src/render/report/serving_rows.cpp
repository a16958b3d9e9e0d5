#include "render/report/serving_rows.hpp"

#include "support/units.hpp"

namespace gpuwhy {

TableRows serving_rows(const Report& report, std::size_t most) {
  if (!report.serving) return {};
  const Serving& serving = *report.serving;
  TableRows rows{{"Requests", "timed", "median", "p95", "GPU busy"},
                 {"load: work for " + format_percent(serving.load) + " of the time", "", "", "",
                  format_percent(serving.gpu_utilization)}};
  const auto add = [&](const char* name, const std::optional<Latency>& times) {
    if (!times || rows.size() > most) return;
    rows.push_back({name, format_whole(times->count), format_seconds(times->median_s),
                    format_seconds(times->p95_s), ""});
  };
  add("request or batch, on the GPU", serving.request);
  add("prefill", serving.prefill);
  add("decode step", serving.decode);
  add("host's gap between decode steps", serving.decode_gap);
  return rows;
}

}  // namespace gpuwhy
