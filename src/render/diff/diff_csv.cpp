#include <cmath>

#include "render/csv_writer.hpp"
#include "render/diff/diff_formats.hpp"

namespace gpuwhy {
namespace {

CsvWriter diff_table(std::initializer_list<const char*> columns) {
  CsvWriter csv;
  for (const char* column : columns) csv.text(column);
  csv.end_row();
  return csv;
}

}  // namespace

std::string diff_csv(const Comparison& runs) {
  CsvWriter csv =
      diff_table({"name", "per", "before_ns", "after_ns", "before_count", "after_count"});
  for (const auto& [name, before, after] : runs.kernels) {
    csv.text(name);
    csv.text(runs.kernels_per_step ? "step" : "run");
    csv.number(std::round(before.time_s * second));
    csv.number(std::round(after.time_s * second));
    csv.number(before.count);
    csv.number(after.count);
    csv.end_row();
  }
  return csv.content();
}

std::string diff_code_csv(const std::vector<CodeChange>& changes) {
  CsvWriter csv = diff_table({"part", "where", "source", "before_ns", "after_ns"});
  for (const CodeChange& change : changes) {
    csv.text(change.part);
    csv.text(change.where);
    csv.text(change.source);
    csv.number(change.before_s * second);
    csv.number(change.after_s * second);
    csv.end_row();
  }
  return csv.content();
}

std::string diff_runs_csv(const Comparison& runs) {
  CsvWriter csv = diff_table({"side", "run", "time_ns"});
  const auto add = [&](const char* side, const std::vector<double>& times_s) {
    for (std::uint64_t number = 0; const double seconds : times_s) {
      csv.text(side);
      csv.count(++number);
      csv.number(seconds * second);
      csv.end_row();
    }
  };
  if (runs.time) {
    add("before", runs.time->before_runs_s);
    add("after", runs.time->after_runs_s);
  }
  return csv.content();
}

}  // namespace gpuwhy
