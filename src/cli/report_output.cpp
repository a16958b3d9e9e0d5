#include "cli/report_output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/perfetto_export.hpp"
#include "cli/reporting.hpp"
#include "cli/terminal.hpp"
#include "render/html/pages.hpp"
#include "render/report/report_json.hpp"
#include "render/report/report_markdown.hpp"
#include "render/report/report_text.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::vector<Format> report_formats() {
  std::vector<Format> formats;
  formats.reserve(format_names.size());
  for (const FormatName& known : format_names) formats.push_back(known.format);
  return formats;
}

void write_report(const testlog::StoredReport& run, const OutputOptions& output, CsvTable table) {
  switch (format_of(output)) {
    case Format::json:
      return deliver(output, report_json(run.report));
    case Format::markdown:
      return deliver(output, report_markdown(run.report));
    case Format::csv:
      return deliver(output, report_csv(run.report, table));
    case Format::html:
      return deliver(output, report_html(run.report));
    case Format::testlog:
      return deliver(output, testlog::write_results(run, testlog::Encoding::binary));
    case Format::testlog_json:
      return deliver(output, testlog::write_results(run, testlog::Encoding::json));
    default:
      return deliver(output, report_text(run.report, style_of(output)));
  }
}

void report_on_run(const std::string& recording, const std::string& events,
                   const OutputOptions& report_file) {
  const bool with_timeline = !report_file.path.empty() && format_of(report_file) == Format::html;
  const testlog::StoredReport run = analyse_files({events}, {}, with_timeline);
  write_all(STDERR_FILENO, fmt::format("\n{}Saved {}\nTimeline: gpuwhy report {} -o report.html\n",
                                       report_text(run.report, style_of(STDERR_FILENO)),
                                       printable(recording), shell_word(printable(recording))));
  if (report_file.path.empty()) return;
  if (format_of(report_file) == Format::perfetto)
    return export_perfetto({recording}, {}, report_file);
  write_report(run, report_file);
}

}  // namespace gpuwhy
