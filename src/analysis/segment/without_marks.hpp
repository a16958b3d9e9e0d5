#pragma once

#include "model/event_source.hpp"

namespace gpuwhy {

/// A source less the ranges that carry step marks, which are no place in the job's code.
class WithoutStepMarks : public EventSource {
 public:
  /// `source` must outlive this.
  explicit WithoutStepMarks(const EventSource& source);

  const Catalog& catalog() const override { return source_.catalog(); }
  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override;

 private:
  const EventSource& source_;
  std::vector<bool> is_mark_;  ///< By name. Empty where there are no marks.
};

}  // namespace gpuwhy
