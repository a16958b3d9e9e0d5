#pragma once

#include <vector>

#include "model/place.hpp"

namespace gpuwhy {

/// Where some ranks' threads stand.
struct RankPlace {
  std::vector<int> ranks;
  std::string where;
  std::string source;
  std::string inside;
  std::string state;

  static constexpr std::string_view class_name = "RankPlace";
  static void fields(auto& self, auto& field) {
    field("ranks", self.ranks, {"Empty for a process without a rank"});
    field("where", self.where, {.or_null = true});
    field("source", self.source, {.or_null = true});
    field("inside", self.inside, {.or_null = true});
    field("state", self.state, {"In words, such as: in a collective"});
  }
};

/// Why a job did not get to its end.
struct Failure {
  std::string kind;
  std::string title;
  std::string where;
  std::string source;
  std::string evidence;
  std::string fix;
  std::vector<RankPlace> ranks;
  std::vector<RankPlace> threads;

  static constexpr std::string_view class_name = "Failure";
  static void fields(auto& self, auto& field) {
    field("kind", self.kind, {"One of those in failures.md"});
    field("title", self.title);
    field("where", self.where, {.or_null = true});
    field("source", self.source, {.or_null = true});
    field("evidence", self.evidence);
    field("fix", self.fix);
    field.table("ranks", "failure-rank", self.ranks,
                {"The thread that launches, with like ranks together and the odd one first"});
    field.table("threads", "failure-thread", self.threads, {"The other threads, and workers"});
  }
};

}  // namespace gpuwhy
