#include "render/report/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/change_wording.hpp"
#include "render/report/failure_wording.hpp"
#include "render/report/memory_rows.hpp"
#include "render/report/phase_tables.hpp"
#include "render/report/report_wording.hpp"
#include "render/report/settings_formats.hpp"
#include "render/report_tables.hpp"
#include "render/time_parts.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t headline_column = 30;
constexpr std::size_t findings_in_full = 3;

void print_title(TextPage& page, const Report& report) {
  std::vector<std::string> parts = run_facts(report);
  if (!report.command.empty()) {
    const std::string command = printable(fmt::format("{}", fmt::join(report.command, " ")));
    const std::size_t taken = display_width(joined(parts)) + 11;
    const std::size_t room = page.width() > taken + 24 ? page.width() - taken : page.width() - 8;
    parts.insert(parts.begin(), shorten(command, room));
  }
  page.paragraph("gpuwhy: ", joined(parts), TextPage::Tone::strong);
}

void print_figure(TextPage& page, std::string figure, const std::vector<std::string>& details) {
  if (details.empty() || page.width() < 2 * headline_column) {
    page.line(figure);
    page.paragraph("  ", joined(details));
  } else {
    figure.append(std::max(headline_column, display_width(figure) + 2) - display_width(figure),
                  ' ');
    page.paragraph(figure, joined(details));
  }
}

void print_headline(TextPage& page, const Report& report) {
  for (const HeadlineFigure& figure : headline_figures(report)) {
    print_figure(page, figure.label + ": " + figure.value, figure.details);
    page.paragraph(std::string(page.width() < 2 * headline_column ? 2 : headline_column, ' '),
                   joined(figure.activity));
  }
}

void print_time_split(TextPage& page, const Report& report) {
  const std::vector<TimePart> parts = largest_time_parts(report.steady);
  if (parts.empty()) return;
  page.line();
  page.paragraph("", time_split_title(report), TextPage::Tone::strong);
  const std::size_t cells = std::min<std::size_t>(25, page.width() - 29);
  for (const TimePart& part : parts) {
    page.line(fmt::format("  {} {} {:>4}", page.cell(part.label, 20), page.bar(part.share, cells),
                          format_percent(part.share)));
  }
}

void print_finding(TextPage& page, const Finding& finding, std::size_t number, bool is_brief) {
  const std::string lead = fmt::format("{}. ", number);
  const std::string gain = gain_text(finding);
  const std::size_t taken = lead.size() + display_width(finding.title) + display_width(gain);
  if (taken + 2 <= page.width()) {
    page.line(lead + finding.title + std::string(page.width() - taken, ' ') + gain,
              TextPage::Tone::alert);
  } else {
    page.paragraph(lead, finding.title, TextPage::Tone::alert);
    page.paragraph("   ", gain, TextPage::Tone::alert);
  }
  const Place& place = finding.place;
  const auto print_line = [&](const std::string& where, const std::string& source) {
    if (display_width(where + source) + 5 <= page.width())
      return page.line("   " + where + "  " + source);
    // A path must stay whole to be of use.
    page.paragraph("   ", where);
    if (!source.empty()) page.line("     " + source);
  };
  if (!place.where.empty()) print_line(place.where, place.source);
  if (is_brief) return;
  if (!place.inside.empty()) page.paragraph("     inside ", place.inside);
  if (!place.caller_where.empty()) print_line("from " + place.caller_where, place.caller_source);
  page.paragraph("   ", finding.evidence);
  page.paragraph("   ", finding.fix);
}

void print_failure(TextPage& page, const Failure& failure) {
  page.paragraph("", failure.title + ".", TextPage::Tone::alert);
  for (const auto& [who, place] : failure_rows(failure, 5)) {
    page.paragraph("  ", who + (place.where.empty() ? "" : ", at " + place.where));
    if (!place.source.empty()) page.line("    " + place.source);
    if (!place.inside.empty()) page.paragraph("    inside ", place.inside);
  }
  page.paragraph("  ", failure.evidence + " " + failure.fix);
  page.line();
}

void print_notes(TextPage& page, const std::vector<Note>& notes) {
  if (!notes.empty()) page.line();
  for (const Note& note : notes) page.paragraph("Note: ", note.text);
}

void print_settings(TextPage& page, const Report& report) {
  for (const SettingTable& table : setting_tables(report.settings)) {
    print_table(page, table.rows);
    page.paragraph("  ", table.remark);
  }
}

/// The failure must stay on the screen, and the job's speed can wait.
void print_after_failure(TextPage& page, const Report& report) {
  if (is_memory_at_issue(report)) print_table(page, memory_rows(report, 6));
  if (!report.findings.empty()) {
    page.line();
    page.paragraph("", "Also found, before it failed", TextPage::Tone::strong);
  }
  for (std::size_t i = 0; i < report.findings.size(); ++i)
    print_finding(page, report.findings[i], i + 1, true);
  std::vector<Note> notes = folded_notes(report);
  // It explains the estimates in the tables that are left out here.
  std::erase_if(notes, [](const Note& note) { return note.id == "windows"; });
  print_notes(page, notes);
  print_settings(page, report);
}

void print_performance(TextPage& page, const Report& report) {
  print_time_split(page, report);
  if (report.steps) page.paragraph("  ", step_times_text(*report.steps, report.trace));
  print_table(page, phase_rows(report));
  if (report.slowdown) {
    page.line();
    page.paragraph("", slowdown_title(*report.slowdown), TextPage::Tone::alert);
    print_changes(page, change_items(*report.slowdown));
  }
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    page.line();
    print_finding(page, report.findings[i], i + 1, i >= findings_in_full);
  }
  if (report.findings.empty() && !report.failure && !report.bound.empty()) {
    page.line();
    page.paragraph("", "No findings. " + report.bound, TextPage::Tone::strong);
  }
  print_notes(page, folded_notes(report));
  // They are one rank's, and a large job needs the room for its ranks.
  constexpr std::size_t most_ranks_with_step_kinds = 8;
  // The table of requests has the same steps, without the wait before them.
  const bool has_decode_steps = report.serving && report.serving->decode;
  if (report.ranks.size() <= most_ranks_with_step_kinds && !has_decode_steps)
    print_table(page, step_kind_rows(report));
  for (const TableRows& rows : screen_tables(report)) print_table(page, rows);
  print_settings(page, report);
  const bool has_host_use = report.cpu_s || report.peak_rss_bytes;
  if (report.replay || has_host_use) page.line();
  if (report.replay) page.paragraph("Replay: ", replay_text(*report.replay));
  if (has_host_use) page.paragraph("Host: ", host_use_text(report));
}

}  // namespace

std::string report_text(const Report& report, const TextStyle& style) {
  TextPage page{style};
  print_title(page, report);
  page.line();
  if (report.failure) print_failure(page, *report.failure);
  print_headline(page, report);
  // The user may have ended the job in a stall, to see the report.
  const bool has_failed = report.failure && !report.failure->may_be_pause;
  has_failed ? print_after_failure(page, report) : print_performance(page, report);
  return page.text();
}

}  // namespace gpuwhy
