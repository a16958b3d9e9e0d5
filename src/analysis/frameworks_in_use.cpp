#include "analysis/frameworks_in_use.hpp"

#include "model/frameworks/pytorch.hpp"
#include "support/text.hpp"

namespace gpuwhy {

void add_frameworks(const EventSource& source, Summary& summary) {
  constexpr std::size_t most_settings = 1 << 12;
  const Catalog& catalog = source.catalog();
  const bool is_pytorchs = catalog.run.origin == Origin::pytorch_trace;
  if (is_pytorchs) summary.frameworks.insert(&pytorch::framework);
  summary.runs_python |= is_pytorchs || std::ranges::any_of(catalog.stacks, [](auto& frame) {
                           return frame.caller == 0 && frame.line != 0;
                         });
  // The ranks of a job run the same code.
  if (std::exchange(summary.knows_frameworks, true)) return;
  for (const Framework* framework : all_frameworks()) {
    const auto shows_sign = [&](auto& name) {
      return contains(installed_path(name), framework->sign);
    };
    if (summary.runs_python && !framework->sign.empty() &&
        std::ranges::any_of(catalog.names, shows_sign))
      summary.frameworks.insert(framework);
  }
  for (Cursor rows{source.rows<JobSetting>()}; const JobSetting* row = rows.next();) {
    if (summary.job_settings.size() == most_settings) break;
    JobSetting& kept = summary.job_settings.emplace_back(*row);
    for_each_name(kept, [&](NameId& name) { name = summary.code.name(name, catalog); });
    kept.stack = summary.code.stack(kept.stack, catalog);
  }
}

}  // namespace gpuwhy
