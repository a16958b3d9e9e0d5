#include <rapidjson/reader.h>

#include <fstream>
#include <numeric>

#include "analysis/analysis.hpp"
#include "analysis/compare.hpp"
#include "fuzz/promise.hpp"
#include "fuzz/targets.hpp"
#include "gpuwhy/error.hpp"
#include "recording/open.hpp"
#include "render/diff/diff_formats.hpp"
#include "render/html/pages.hpp"
#include "render/perfetto/trace.hpp"
#include "render/report/report_csv.hpp"
#include "render/report/report_json.hpp"
#include "render/report/report_markdown.hpp"
#include "render/report/report_text.hpp"
#include "support/temporary_folder.hpp"
#include "support/text.hpp"

namespace gpuwhy::fuzz {
namespace {

bool is_json(const std::string& text) {
  rapidjson::StringStream stream{text.c_str()};
  rapidjson::BaseReaderHandler<> ignore;
  return rapidjson::Reader{}.Parse<rapidjson::kParseValidateEncodingFlag>(stream, ignore);
}

bool is_plain_text(const std::string& text) {
  return valid_utf8(text) == text && text.find_first_of("\x1b\r\a") == std::string::npos;
}

void check_time_shares(const Report& report) {
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.trace) continue;
    const TimeSplit& time = gpu.trace->span;
    const auto& idle = time.idle.values;
    promise(std::accumulate(idle.begin(), idle.end(), time.busy() + time.untraced) == time.total,
            "time shares add up");
    promise(std::ranges::min(idle) >= 0 && time.untraced >= 0, "no time is negative");
  }
}

void write_every_format(const testlog::StoredReport& stored) {
  const Report& report = stored.report;
  const Comparison same = compare(report, report, std::nullopt);
  promise(is_json(report_json(report)) && is_json(diff_json(same)), "JSON is valid");
  for (const std::string& text : {report_text(report, {}), report_markdown(report),
                                  diff_text(same, {}), report_html(report), diff_html(same)}) {
    promise(is_plain_text(text), "names stay text");
  }
  promise(!contains(report_csv(report), "\n="), "no name is a formula");
  const std::string testlog = testlog::write_results(stored, testlog::Encoding::binary);
  const Report read = testlog::read_results(testlog, testlog::Encoding::binary).report;
  promise(report_json(read) == report_json(report), "a testlog holds the whole report");
}

std::optional<testlog::StoredReport> analyse(const std::string& path, bool writes) try {
  Opened opened = open_input(path);
  if (opened.stored) return opened.stored;
  Analysis analysis;
  if (writes)
    analysis.keep_timeline({.detail_rows = 100, .bins = 64, .reading_groups = 8, .step_groups = 4});
  analysis.add(*opened.events);
  testlog::StoredReport stored{analysis.report()};
  check_time_shares(stored.report);
  if (!writes) return stored;
  if (const std::vector<Phase>& phases = stored.report.phases; !phases.empty()) {
    const auto end = Nanos(phases.back().end_s * second);
    Analysis part;
    part.keep_timeline({.detail_rows = 100, .bins = 64, .reading_groups = 8, .step_groups = 4});
    part.narrow_to({std::max<Nanos>(0, end / 2), std::max<Nanos>(1, end - end / 8)});
    part.add(*opened.events);
    try {
      check_time_shares(part.report());
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the run ended before the range.
    }
  }
  perfetto::Trace trace{[](std::string_view) {}};
  trace.add(*opened.events, {}, {}, "");
  trace.finish();
  return stored;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

bool report_on(std::string_view bytes) {
  static const testing::TemporaryFolder folder;
  std::ofstream{folder / "input"} << bytes;
  // Writing takes ten times as long as reading, so the fuzzer does it for one input in eight.
  const bool writes = !is_fuzzing || std::hash<std::string_view>{}(bytes) % 8 == 0;
  const auto stored = analyse(folder / "input", writes);
  if (stored && writes) write_every_format(*stored);
  return stored.has_value();
}

}  // namespace gpuwhy::fuzz
