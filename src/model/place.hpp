#pragma once

#include <string>

namespace gpuwhy {

/// A place in the job's code. Empty text is unknown.
struct Place {
  std::string where;  ///< `file:line`, or else a range, an operator or a function.
  std::string source;
  /// The user's line that called the data loader, where `where` runs inside it.
  std::string caller_where;
  std::string caller_source;
};

}  // namespace gpuwhy
