#include <fmt/format.h>

#include <algorithm>

#include "gpuwhy/error.hpp"
#include "recording/testlog/binary_codec.hpp"
#include "recording/testlog/extras_reader.hpp"
#include "recording/testlog/json_codec.hpp"
#include "recording/testlog/layout.hpp"
#include "recording/testlog/testlog.hpp"

namespace gpuwhy::testlog {
namespace {

/// The run's entry, once the file is known to be gpuwhy's, readable and whole.
const BenchmarkEntry& checked_run_entry(const TestResults& results) {
  const std::vector<BenchmarkEntry>& entries = results.entries.entry;
  const auto run = std::find_if(entries.begin(), entries.end(), [](const BenchmarkEntry& entry) {
    return entry.name == run_entry;
  });
  if (run == entries.end()) {
    if (results.target == own_target)
      throw InputError{fmt::format("it is cut short, or damaged: it has no entry {}.", run_entry)};
    throw InputError{
        "it is a tensorflow.TestResults that gpuwhy did not write, so it holds no report."};
  }
  ExtrasReader keys{*run, entries};
  unsigned version = 0;
  keys(version_key, version);
  if (version > layout_version) {
    throw InputError{fmt::format(
        "it is a testlog of version {}, and this gpuwhy reads up to version {}. Upgrade gpuwhy.",
        version, layout_version)};
  }
  std::string checksum;
  keys(checksum_key, checksum);
  if (checksum != checksum_of(results)) {
    throw InputError{"it is cut short, damaged or edited: its figures do not match its checksum."};
  }
  return *run;
}

/// What the code that shows and compares reports relies on.
void check_consistency(const Report& report) {
  if (report.stats.fullest_gpu && *report.stats.fullest_gpu >= report.gpus.size()) {
    throw InputError{"it is damaged: its fullest GPU is not among its GPUs."};
  }
  if (report.steps && !report.stats.throughput) {
    throw InputError{"it is damaged: it has steps, but no throughput."};
  }
}

}  // namespace

StoredReport read_results(std::string_view content, Encoding encoding) {
  TestResults results;
  encoding == Encoding::json ? from_json(content, results) : from_binary(content, results);
  StoredReport stored;
  ExtrasReader run_keys{checked_run_entry(results), results.entries.entry};
  StoredReport::fields(stored, run_keys);
  stored.report.command = results.run_configuration.argument;
  check_consistency(stored.report);
  return stored;
}

}  // namespace gpuwhy::testlog
