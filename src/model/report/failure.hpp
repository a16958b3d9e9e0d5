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

/// A kernel or graph that no synchronize had seen finish, at one of the lines that launch it.
struct UnfinishedKernel {
  std::string name;
  std::uint64_t launches = 0;
  std::string where;
  std::string source;
  std::string inside;

  static constexpr std::string_view class_name = "UnfinishedKernel";
  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("launches", self.launches, {"Unfinished ones, from all its lines"});
    field("where", self.where, {.or_null = true});
    field("source", self.source, {.or_null = true});
    field("inside", self.inside, {.or_null = true});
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
  std::vector<UnfinishedKernel> kernels;
  bool are_kernels_candidates = false;
  bool may_be_pause = false;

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
    field.table("kernels", "failure-kernel", self.kernels,
                {.description = "Those that may have faulted or never ended, the likeliest first",
                 .is_added = true});
    field("kernels_are_candidates", self.are_kernels_candidates,
          {.description = "False where only one kernel can be the cause", .is_added = true});
    field("may_be_pause", self.may_be_pause,
          {.description = "The job was ended in a silence too short to be sure of a hang",
           .is_added = true});
  }
};

}  // namespace gpuwhy
