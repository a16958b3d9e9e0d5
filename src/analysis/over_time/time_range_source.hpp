#pragma once

#include "model/event_source.hpp"

namespace gpuwhy {

/// A part of a run, as a source of its own. Times stay those of the whole run, and what crosses an
/// edge is cut there. The host runs ahead of the GPU, so its rows begin earlier.
class TimeRangeSource : public EventSource {
 public:
  /// `source` must outlive this.
  TimeRangeSource(const EventSource& source, Interval time);

  /// Whether the run had ended before the range, or had not begun.
  bool is_empty() const { return time_.length() == 0; }
  /// Of the whole run, or of the range if that is earlier.
  Nanos end() const { return time_.end; }

  const Catalog& catalog() const override { return catalog_; }
  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override;

 private:
  void narrow_catalog();
  bool cut(Hole& hole) const;
  std::unique_ptr<AnyRowStream> bounded(TableNumber table, Interval time) const;

  const EventSource& source_;
  Catalog catalog_;
  Interval time_;
  Nanos host_start_ = 0;
  /// By process: the time on the host in which it launched the work of the range.
  std::vector<Interval> launch_times_;
  std::vector<std::optional<double>> first_energy_j_;  ///< By GPU.
};

}  // namespace gpuwhy
