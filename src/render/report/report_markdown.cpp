#include "render/report/report_markdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "render/change_wording.hpp"
#include "render/markdown_page.hpp"
#include "render/report/failure_wording.hpp"
#include "render/report/phase_tables.hpp"
#include "render/report/report_wording.hpp"
#include "render/report/settings_formats.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_markdown_notes = 20;

void add_markdown_failure(MarkdownPage& page, const Failure& failure) {
  page.block("### " + markdown_prose(failure.title));
  std::vector<std::string> items;
  for (const auto& [who, place] : failure_rows(failure, 20)) {
    std::vector<std::string> parts{markdown_prose(who)};
    for (const std::string& code : {place.where, place.source, place.inside}) {
      if (!code.empty()) parts.push_back(markdown_code(code));
    }
    items.push_back("- **Where:** " + joined(parts));
  }
  if (!items.empty()) page.block(fmt::to_string(fmt::join(items, "\n")));
  page.labelled("Evidence:", failure.evidence);
  page.labelled("Next:", failure.fix);
}

void add_markdown_headline(MarkdownPage& page, const Report& report) {
  const std::string command = markdown_code(fmt::to_string(fmt::join(report.command, " ")), 120);
  page.block(command.empty() ? "## gpuwhy report" : "## gpuwhy: " + command);
  page.labelled("Run:", joined(run_facts(report)));
  if (report.failure) add_markdown_failure(page, *report.failure);
  std::vector<std::string> items;
  for (const HeadlineFigure& figure : headline_figures(report)) {
    std::vector<std::string> parts{figure.value};
    parts.insert(parts.end(), figure.details.begin(), figure.details.end());
    parts.insert(parts.end(), figure.activity.begin(), figure.activity.end());
    items.push_back(fmt::format("- **{}:** {}", figure.label, markdown_prose(joined(parts))));
  }
  page.block(fmt::to_string(fmt::join(items, "\n")));
}

void add_markdown_time_split(MarkdownPage& page, const Report& report) {
  TableRows rows{{time_split_title(report), "share"}};
  for (const TimePart& part : largest_time_parts(report.steady)) {
    rows.push_back({std::string{part.label}, format_percent(part.share)});
  }
  page.table(rows, MarkdownPage::Names::prose);
  if (report.steps) {
    page.labelled(step_times_title(report) + ":", step_times_text(*report.steps, report.trace));
  }
  page.table(phase_rows(report), MarkdownPage::Names::code);
  page.table(step_kind_rows(report), MarkdownPage::Names::code);
}

void add_markdown_finding(MarkdownPage& page, const Finding& finding, std::size_t number) {
  const std::string gain = gain_text(finding);
  page.block(fmt::format("### {}. {}{}", number, markdown_prose(finding.title),
                         gain.empty() ? "" : " · " + gain));
  const auto add_line = [&](const char* label, const std::string& where,
                            const std::string& source) {
    if (where.empty()) return;
    page.block(fmt::format("**{}** {}{}{}", label, markdown_code(where),
                           source.empty() ? "" : " · ", markdown_code(source)));
  };
  add_line("Where:", finding.place.where, finding.place.source);
  add_line("Inside:", finding.place.inside, "");
  add_line("Called from:", finding.place.caller_where, finding.place.caller_source);
  page.labelled("Evidence:", finding.evidence);
  page.labelled("Fix:", finding.fix);
}

void add_markdown_details(MarkdownPage& page, const Report& report) {
  MarkdownPage details;
  for (const TableRows& rows : report_tables(report))
    details.table(rows, MarkdownPage::Names::code);
  for (const SettingTable& table : setting_tables(report.settings)) {
    details.table(table.rows, MarkdownPage::Names::code);
    if (!table.remark.empty()) details.block(table.remark);
  }
  if (report.replay) details.labelled("Replay:", replay_text(*report.replay));
  if (report.cpu_s || report.peak_rss_bytes) details.labelled("Host:", host_use_text(report));
  if (details.text().empty()) return;
  page.block("<details><summary>Details</summary>\n\n" + details.text() + "\n</details>");
}

}  // namespace

std::string report_markdown(const Report& report) {
  MarkdownPage page;
  add_markdown_headline(page, report);
  add_markdown_time_split(page, report);
  const std::vector<Note> notes = folded_notes(report);
  const std::size_t shown = std::min(notes.size(), most_markdown_notes);
  for (const Note& note : std::span{notes}.first(shown)) page.labelled("Note:", note.text);
  if (shown < notes.size()) {
    page.labelled("Note:", fmt::format("JSON has {} more.", notes.size() - shown));
  }
  if (report.slowdown) {
    page.block("### " + slowdown_title(*report.slowdown));
    list_changes(page, change_items(*report.slowdown));
  }
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    add_markdown_finding(page, report.findings[i], i + 1);
  }
  if (report.findings.empty() && !report.failure) page.labelled("No findings.", report.bound);
  add_markdown_details(page, report);
  return page.text();
}

}  // namespace gpuwhy
