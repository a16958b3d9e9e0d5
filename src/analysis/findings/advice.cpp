#include "analysis/findings/advice.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/findings/limits.hpp"
#include "model/frameworks/framework.hpp"
#include "support/parse_number.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

bool frame_matches(const FrameRule& rule, StackId stack, const Catalog& catalog) {
  const StackFrame& frame = catalog.stacks[stack];
  return !frame.users_own && rule.matches(catalog.names[frame.file], catalog.names[frame.function]);
}

bool drives(const Framework& framework, const Summary& run, const Cost& cost) {
  const Catalog& code = run.code.catalog();
  return run.frameworks.contains(&framework) ||
         cost.blame.share_under(
             [&](StackId stack) { return frame_matches(framework.frame, stack, code); }, code) >
             0.5;
}

/// Such a setting is not of one loader or callback among several.
bool holds_for_whole_job(std::string_view name) {
  return std::ranges::any_of(all_frameworks(), [&](const Framework* framework) {
    const auto rule = std::ranges::find(framework->settings, name, &SettingRule::name);
    return rule != framework->settings.end() && rule->frame == framework->frame;
  });
}

bool holds(const Condition& condition, const std::optional<Setting>& setting) {
  if (condition.setting.empty()) return true;
  if (!setting) return condition.values == "|?|";
  if (condition.values.empty()) return true;
  return contains(condition.values, "|" + setting->value + "|") !=
         condition.values.starts_with('!');
}

bool is_at(const AdviceRule& rule, const Cost& cost, const Catalog& code) {
  const auto is_at_frame = [&](StackId stack) { return frame_matches(rule.at, stack, code); };
  const auto is_above = [&](StackId stack) { return frame_matches(rule.under, stack, code); };
  return (rule.at.path.empty() || cost.blame.share(is_at_frame) > 0.5) &&
         (rule.under.path.empty() || cost.blame.share_under(is_above, code) > 0.5);
}

bool contradicts_another(const AdviceRule& rule, const Framework& framework, const Summary& run) {
  const bool lowers_accumulation =
      !framework.accumulation.empty() && rule.about.setting == framework.accumulation;
  return (rule.needs_memory && lacks_gpu_memory(run)) ||
         (lowers_accumulation && needs_micro_batches(run));
}

/// Nothing for a value that is no count, such as a share of the run.
std::string to_period(std::string_view value, double times_rarer) {
  const std::uint32_t period = parse_number<std::uint32_t>(value).value_or(0);
  if (period == 0 || times_rarer <= 1 || !std::isfinite(times_rarer)) return "";
  // A multiple keeps it in step with other periods, which Trainer may insist on.
  const double decade = std::pow(10, std::floor(std::log10(times_rarer)));
  double factor = 10 * decade;
  for (const double digit : {5, 2, 1}) {
    if (digit * decade >= times_rarer) factor = digit * decade;
  }
  return fmt::format(" to {:.0f}", period * factor);
}

}  // namespace

std::optional<Setting> setting_in_force(const Summary& run, const Cost& cost,
                                        std::string_view name) {
  const Catalog& code = run.code.catalog();
  std::optional<Setting> best;
  double most = holds_for_whole_job(name) ? 0 : 0.1;
  for (const JobSetting& row : run.job_settings) {
    if (code.names[row.name] != name) continue;
    const StackId caller = code.stacks[row.stack].caller;
    const double share = cost.blame.share_under([&](StackId each) { return each == caller; }, code);
    if (share < most) continue;
    most = share;
    best = {code.names[row.name], printable(code.names[row.value]), code.names[row.where]};
  }
  return best;
}

void advise(const Summary& run, const Cost& cost, Finding& finding, AdviceOptions options) {
  for (const Framework* framework : all_frameworks()) {
    if (!drives(*framework, run, cost)) continue;
    std::vector<std::string> sentences;
    bool knows_settings = false;
    for (const AdviceRule& rule : framework->advice) {
      if (rule.finding != finding.id || !is_at(rule, cost, run.code.catalog())) continue;
      const std::optional<Setting> setting = setting_in_force(run, cost, rule.about.setting);
      knows_settings |= setting && !rule.needs_memory;
      if (!holds(rule.about, setting) ||
          !holds(rule.only_if, setting_in_force(run, cost, rule.only_if.setting)) ||
          contradicts_another(rule, *framework, run) ||
          (options.workers == 0 && contains(rule.text, "{workers}"))) {
        continue;
      }
      const bool is_first = setting && !finding.setting;
      if (is_first) finding.setting = setting;
      const std::string value = setting ? setting->value : "";
      const bool has_line = is_first && !setting->where.empty();
      sentences.push_back(fmt::format(
          fmt::runtime(rule.text), fmt::arg("workers", options.workers),
          fmt::arg("to_period", to_period(value, options.times_rarer)),
          fmt::arg("value", has_line ? fmt::format("{} ({})", value, setting->where) : value)));
    }
    if (!sentences.empty()) finding.fix = fmt::format("{}", fmt::join(sentences, " "));
    // A framework below this one would advise what is on already.
    if (!sentences.empty() || knows_settings) return;
  }
}

}  // namespace gpuwhy
