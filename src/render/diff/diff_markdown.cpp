#include <fmt/format.h>

#include <algorithm>

#include "render/change_wording.hpp"
#include "render/diff/diff_formats.hpp"
#include "render/diff/diff_wording.hpp"
#include "render/markdown_page.hpp"

namespace gpuwhy {
namespace {

/// Those of the report's findings that have these ids, each with its line.
void list_findings(MarkdownPage& page, std::string_view label, const std::vector<std::string>& ids,
                   const Report& report, const Report& other) {
  std::vector<std::string> items;
  for (const Finding& finding : report.findings) {
    if (std::find(ids.begin(), ids.end(), finding.id) == ids.end() || has_finding(other, finding))
      continue;
    const std::string where = markdown_code(finding.place.where);
    items.push_back(fmt::format("- {}: {}{}", markdown_code(finding.id),
                                markdown_prose(finding.title), where.empty() ? "" : " · " + where));
  }
  if (!items.empty()) page.block(fmt::format("**{}**\n\n{}", label, fmt::join(items, "\n")));
}

}  // namespace

std::string diff_markdown(const Comparison& runs) {
  MarkdownPage page;
  page.block("## gpuwhy: " + verdict_text(runs));
  if (runs.time) {
    page.block(time_change_text(*runs.time));
    if (runs.time->spread) page.block(runs_text(*runs.time));
    if (runs.gate) {
      page.labelled(runs.gate->failed ? "Gate failed:" : "Gate passed:",
                    gate_reason(*runs.gate, *runs.time));
    }
  }
  if (const std::vector<ChangeItem> items = change_items(runs.code); !items.empty()) {
    page.block("**What accounts for it**");
    list_changes(page, items);
  }
  list_findings(page, "Findings gone", runs.fixed_findings, runs.before, runs.after);
  list_findings(page, "New findings", runs.new_findings, runs.after, runs.before);
  for (const Note& note : runs.notes) page.labelled("Note:", note.text);
  const DiffTables tables = diff_tables(runs);
  page.table(tables.shares, MarkdownPage::Names::prose);
  page.table(tables.kernels, MarkdownPage::Names::code);
  page.table(tables.memory, MarkdownPage::Names::prose);
  return page.text();
}

}  // namespace gpuwhy
