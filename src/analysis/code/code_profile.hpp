#pragma once

#include "analysis/code/code_sample.hpp"

namespace gpuwhy {

/// GPU time after start-up by stack, operator and kernel. Those of GPUs and files add up.
struct CodeProfile {
  struct Site {
    StackId stack = 0;
    NameId annotation = 0;
    NameId operation = 0;
    NameId kernel = 0;
    OpKind kind = OpKind::kernel;
    WorkPart part = WorkPart::compute;
    WasteKind waste = WasteKind::none;
    std::int64_t odd_side = 0;

    auto operator<=>(const Site&) const = default;
  };

  /// Operations that overlap each count in full.
  struct Time {
    double ns = 0;
    double count = 0;
    double backward_ns = 0;
    double saved_ns = 0;  ///< These two: by the fix of its waste, at best.
    double saved_count = 0;
    double least_saved_ns = 0;
    double float32_ns = 0;   ///< Of kernels that autocast may shorten, other than plain products.
    double matrix_ns = 0;    ///< By the kernels' names,
    double plain_ns = 0;     ///< and of that without tensor cores.
    double unknown_ns = 0;   ///< Of kernels without shapes, whose names do not tell what they do.
    double unshaped_ns = 0;  ///< Of matrix work with unknown shapes or peak.
    double shaped_ns = 0;    ///< In which these two were done.
    double flops = 0;
    double bytes = 0;
    double flops_peak_ns = 0;   ///< What the FLOPs would take at the GPU's peak,
    double masked_peak_ns = 0;  ///< and those that causal masks spare.
    double rated_ns = 0;        ///< Of work whose limit is known,
    double limit_ns = 0;        ///< and what it would take at that limit.

    void add(const Time& more, double times = 1);
  };

  std::map<Site, Time> sites;

  /// Adds one with the ids of `file`, so many times.
  void merge(const CodeProfile& other, double times, StackTable& code, const Catalog& file);
  Time total(WorkPart part) const;
};

CodeProfile profile_code(const PlannedFile& file, GpuId gpu, Sweep& sweep, const SweptGpu& swept);

}  // namespace gpuwhy
