#pragma once

#include <string>

#include "recording/import/trace_builder.hpp"

namespace gpuwhy::recording {

/// Fills the table of collectives from NCCL's ranges, if the export has their payloads.
class NsightCollectives {
 public:
  /// `blob` is the range's column binaryData.
  void add(const Range& range, std::string_view name, std::string_view blob);
  void finish(TraceBuilder& builder);

 private:
  std::vector<std::pair<Range, std::string>> ranges_;  ///< Each with its payload.
};

}  // namespace gpuwhy::recording
