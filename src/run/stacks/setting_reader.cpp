#include "run/stacks/setting_reader.hpp"

#include <ranges>

namespace gpuwhy {
namespace {

constexpr Nanos setting_interval = 2 * second;
constexpr std::size_t max_readings = 4096;
constexpr std::size_t max_matched_functions = 1 << 16;
constexpr int max_reports_of_a_setting = 8;

}  // namespace

const std::vector<const SettingRule*>& SettingReader::rules_of(const PythonCode& code) {
  if (rules_.size() == max_matched_functions) rules_.clear();
  const auto [known, is_new] = rules_.try_emplace(code.hash);
  if (!is_new) return known->second;
  for (const Framework* framework : all_frameworks()) {
    for (const SettingRule& rule : framework->settings) {
      if (rule.frame.matches(code.file, code.name)) known->second.push_back(&rule);
    }
  }
  return known->second;
}

/// The frame may have ended meanwhile, so a value counts once two samples in a row agree on it.
bool SettingReader::update(Reading& reading, const PythonFrame& frame, const SettingRule& rule,
                           Nanos now) {
  if (now < reading.due || reading.reports == max_reports_of_a_setting) return false;
  std::optional<std::string> value;
  try {
    value = objects_.value_at(frame, rule.value);
  } catch (const Unreadable&) {
    // The next sample tries again.
  }
  if (std::exchange(reading.last, value) != value) return false;
  // A function may not have set its variables yet.
  reading.due = now + (value ? setting_interval : setting_interval / 20);
  if (!value || std::exchange(reading.reported, value) == value) return false;
  ++reading.reports;
  return true;
}

std::vector<SeenSetting> SettingReader::read(const PythonStack& stack, Nanos now) {
  std::vector<SeenSetting> seen;
  std::size_t callers = 0;
  for (const PythonFrame& frame : stack | std::views::reverse) {
    for (const SettingRule* rule : rules_of(*frame.code)) {
      if (readings_.size() == max_readings) return seen;
      Reading& reading = readings_[{rule, callers}];
      if (!update(reading, frame, *rule, now)) continue;
      seen.push_back(
          {now, rule->name, reading.reported.value_or(""), std::size_t(&frame - stack.data())});
    }
    callers = (callers * 31 + frame.code->hash) * 31 + frame.line;
  }
  return seen;
}

}  // namespace gpuwhy
