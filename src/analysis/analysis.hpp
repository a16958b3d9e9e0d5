#pragma once

#include <memory>

#include "model/event_source.hpp"
#include "model/report.hpp"

namespace gpuwhy {

struct Summary;

/// Turns the files of one job into its report. No file is kept, so only one need be open at a time.
class Analysis {
 public:
  /// The options that are set override those that a recording was made with.
  explicit Analysis(StepOptions options = {});
  ~Analysis();

  void add(const EventSource& source);
  Report report();

 private:
  StepOptions options_;
  std::unique_ptr<Summary> summary_;
};

}  // namespace gpuwhy
