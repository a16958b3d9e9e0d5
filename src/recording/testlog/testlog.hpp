#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/report.hpp"
#include "model/samples.hpp"

// A report as a `tensorflow.TestResults`. docs/exports.md describes what is stored.
namespace gpuwhy::testlog {

/// A report, and what a testlog says besides about the run.
struct StoredReport {
  Report report;
  std::string hostname;
  std::optional<std::int64_t> started_unix_s;
  StepOptions steps;  ///< That the report was made with.

  static void fields(auto& self, auto& field) {
    field("hostname", self.hostname);
    field("started_unix_s", self.started_unix_s);
    field("options.step_range", self.steps.range_name);
    field("options.items_per_step", self.steps.items_per_step);
    field("options.item_name", self.steps.item_name);
    Report::fields(self.report, field);
  }
};

enum class Encoding { binary, json };

std::string write_results(const StoredReport& stored, Encoding encoding);

/// Throws InputError with the cause for content that is damaged, another tool's, or too new.
StoredReport read_results(std::string_view content, Encoding encoding);

/// A `tensorflow.MachineConfiguration` of the machine that this runs on.
std::string write_machine(const MachineSample& machine, Encoding encoding);

}  // namespace gpuwhy::testlog
