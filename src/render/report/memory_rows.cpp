#include "render/report/memory_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/units.hpp"

namespace gpuwhy {
namespace {

bool ran_out_of_memory(const Report& report) {
  return report.failure && report.failure->kind == "out-of-memory";
}

}  // namespace

TableRows memory_rows(const Report& report, std::size_t most) {
  std::vector<MemoryPart> parts = report.memory;
  if (parts.size() > most && most > 0) {
    MemoryPart rest{.name = fmt::format("{} smaller parts", parts.size() - most + 1)};
    for (; parts.size() >= most; parts.pop_back()) {
      const MemoryPart& part = parts.back();
      rest.bytes += part.bytes;
      if (part.share) rest.share = rest.share.value_or(0) + *part.share;
    }
    parts.push_back(rest);
  }
  TableRows rows{
      {ran_out_of_memory(report) ? "GPU memory when it ran out" : "GPU memory at its peak", "size",
       "of the GPU"}};
  for (const MemoryPart& part : parts) {
    rows.push_back({part.source.empty() ? part.name : part.name + "  " + part.source,
                    format_bytes(part.bytes), format_percent(part.share)});
  }
  return rows;
}

bool is_memory_at_issue(const Report& report) {
  return ran_out_of_memory(report) || std::ranges::any_of(report.findings, [](const Finding& each) {
           return each.id.starts_with("memory-");
         });
}

}  // namespace gpuwhy
