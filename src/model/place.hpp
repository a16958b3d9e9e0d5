#pragma once

#include <string>

namespace gpuwhy {

/// A place in the job's code. Empty text is unknown.
struct Place {
  std::string where;
  std::string source;
  /// The user's line that called the data loader, where `where` runs inside it.
  std::string caller_where;
  std::string caller_source;
  std::string inside;  ///< Only of findings, which list it themselves.

  static void fields(auto& self, auto& field) {
    field(
        "where", self.where,
        {.description = "file:line, or else a range, an operator or a function", .or_null = true});
    field("source", self.source, {.description = "The line's text", .or_null = true});
    field("caller_where", self.caller_where,
          {.description = "The user's line that called the data loader", .or_null = true});
    field("caller_source", self.caller_source, {.or_null = true});
  }
};

}  // namespace gpuwhy
