#pragma once

#include "analysis/segment/without_marks.hpp"
#include "analysis/skim/skim.hpp"
#include "analysis/summary.hpp"

namespace gpuwhy {

namespace timeline {
class Collector;
}

/// Files share no clock, so each is analysed on its own.
class FileAnalysis {
 public:
  /// Does nearly all the work. `recorded` must outlive this.
  FileAnalysis(const EventSource& recorded, StepOptions options, timeline::Collector* collector,
               std::size_t weight);

  /// Adds the file's GPUs, ranks and totals.
  void add_to(Summary& summary, std::string name) &&;

 private:
  void add_gpus(Summary& summary);
  void add_ranks(Summary& summary);

  WithoutStepMarks source_;
  StepOptions options_;
  timeline::Collector* collector_;
  std::size_t weight_;
  Survey survey_;
  Plans plans_;
  PlannedFile file_{source_, survey_, plans_};
  Sweep sweep_;
  std::map<GpuId, std::pair<SweptGpu, Replay>> traced_;
  std::vector<CodeProfile> gpu_code_;
  std::vector<CounterSummary> counters_;
};

FileSummary identity_of(const Catalog& catalog, std::string name);

/// Adds what needs no analysis: the file's identity, its end, its notes and its GPUs' counters.
void add_skim(const Skim& skim, std::string name, Summary& summary);

}  // namespace gpuwhy
