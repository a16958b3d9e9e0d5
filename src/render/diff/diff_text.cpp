#include <fmt/format.h>

#include "render/change_wording.hpp"
#include "render/diff/diff_formats.hpp"
#include "render/diff/diff_wording.hpp"

namespace gpuwhy {

std::string diff_text(const Comparison& runs, const TextStyle& style) {
  using Tone = TextPage::Tone;
  TextPage page{style};
  page.paragraph("gpuwhy: ", verdict_text(runs),
                 runs.time && runs.time->is_slower() ? Tone::alert : Tone::strong);
  if (runs.time) {
    page.line();
    page.paragraph("", time_change_text(*runs.time));
    page.paragraph("", runs_text(*runs.time));
    if (runs.gate) {
      page.paragraph(runs.gate->failed ? "Gate failed: " : "Gate passed: ",
                     gate_reason(*runs.gate, *runs.time),
                     runs.gate->failed ? Tone::alert : Tone::plain);
    }
  }
  page.paragraph("Findings gone: ", fmt::format("{}", fmt::join(runs.fixed_findings, ", ")));
  page.paragraph("New findings: ", fmt::format("{}", fmt::join(runs.new_findings, ", ")));
  for (const Note& note : runs.notes) page.paragraph("Note: ", note.text);
  if (const std::vector<ChangeItem> items = change_items(runs.code); !items.empty()) {
    page.line();
    page.line("What accounts for it", Tone::strong);
    print_changes(page, items);
  }
  const DiffTables tables = diff_tables(runs);
  for (const TableRows* rows : {&tables.shares, &tables.kernels, &tables.memory})
    print_table(page, *rows);
  return page.text();
}

}  // namespace gpuwhy
