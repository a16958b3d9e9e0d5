#pragma once

#include <string>
#include <vector>

#include "model/fields.hpp"

// Which code the time goes to, and how that changed.
namespace gpuwhy {

/// The time that one place in the code has of one part of a step.
struct CodeTime {
  std::string part;
  std::string where;
  std::string source;
  double share = 0;
  double error = 0;

  static constexpr std::string_view class_name = "CodeTime";
  static void fields(auto& self, auto& field) {
    field("part", self.part, {"compute, copy, communication or an idle cause"});
    field("where", self.where,
          {.description = "Null for the rest of that part's time", .or_null = true});
    field("source", self.source, {.description = "The line's text", .or_null = true});
    field("share", self.share,
          {.description = "Of a step, or without steps of the run after start-up", .most = 1});
    field("error", self.error, {"The standard error of the share, from sampling stacks"});
  }
};

struct CodeChange {
  std::string part;
  std::string where;
  std::string source;
  double before_s = 0;
  double after_s = 0;

  static constexpr std::string_view class_name = "CodeChange";
  static void fields(auto& self, auto& field) {
    field("part", self.part, {"compute, copy, communication or an idle cause"});
    field("where", self.where,
          {.description = "On the slower side. Null for what no single place accounts for",
           .or_null = true});
    field("source", self.source, {.or_null = true});
    field("before_s", self.before_s);
    field("after_s", self.after_s);
  }
};

/// What accounts for a change in time, largest first.
struct CodeChanges {
  std::vector<CodeChange> lines;
  std::vector<CodeChange> modules;
};

}  // namespace gpuwhy
