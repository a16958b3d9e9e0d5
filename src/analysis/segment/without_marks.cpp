#include "analysis/segment/without_marks.hpp"

#include "analysis/segment/mark_reader.hpp"

namespace gpuwhy {

WithoutStepMarks::WithoutStepMarks(const EventSource& source) : source_{source} {
  if (!has_step_marks(source.catalog())) return;
  for (const std::string& name : source.catalog().names) {
    is_mark_.push_back(step_mark::is_reserved(name));
  }
}

std::unique_ptr<AnyRowStream> WithoutStepMarks::open(TableNumber table, Interval time) const {
  if (table != Range::table || is_mark_.empty()) return source_.open(table, time);
  return filtered(source_.rows<Range>(time),
                  [this](const Range& range) { return !is_mark_[range.name]; });
}

}  // namespace gpuwhy
