#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "model/idle_cause.hpp"
#include "model/place.hpp"

// What a report says of a run's steps and phases.
namespace gpuwhy {

struct SlowStep {
  std::uint64_t number = 0;  ///< From 1.
  double duration_s = 0;
  std::optional<IdleCause> cause;  ///< Absent where the GPU had more work than usual.
  Place place;

  static constexpr std::string_view class_name = "SlowStep";
  static void fields(auto& self, auto& field) {
    field("number", self.number);
    field("duration_s", self.duration_s);
    field.stored("cause", self.cause);
    field.shown("cause", self.cause ? name_of(*self.cause).id : "gpu-work",
                {"An idle cause, or gpu-work"});
    Place::fields(self.place, field);
  }
};

struct Steps {
  std::uint64_t count = 0;
  std::uint64_t timed_count = 0;
  double mean_s = 0;
  double median_s = 0;
  double p95_s = 0;
  /// Half the width of the mean's 95% interval. Absent for a single step.
  std::optional<double> margin_s;
  std::string source;
  std::vector<SlowStep> slowest;
  std::string kind;
  std::optional<std::uint64_t> micro_batches;
  /// Set where micro-batches were timed in place of steps: how many steps they add up to.
  std::optional<double> timed_in_parts;
  std::optional<std::uint64_t> logged_count;

  double timed() const { return timed_in_parts.value_or(double(timed_count)); }

  static constexpr std::string_view class_name = "Steps";
  static void fields(auto& self, auto& field) {
    field("count", self.count);
    field("timed_count", self.timed_count, {"Without warm-up, untraced steps and the last"});
    field("mean_s", self.mean_s);
    field("median_s", self.median_s);
    field("p95_s", self.p95_s);
    field.stored("margin_s", self.margin_s);
    field("source", self.source, {"kernel-sequence, profiler-step, mark, range or launch-log"});
    field.table("slowest", "slow-step", self.slowest);
    field("kind", self.kind,
          {.description = "optimizer or micro-batch. Null where the kernels do not tell",
           .or_null = true,
           .is_added = true});
    field("micro_batches", self.micro_batches,
          {.description = "In a step. Null unless gradients are known to be accumulated",
           .is_added = true});
    field.stored("timed_in_parts", self.timed_in_parts, {.is_added = true});
    field("logged_count", self.logged_count,
          {.description = "Timed outside trace windows. If set, the median and p95 are theirs",
           .is_added = true});
  }
};

/// Steps that do the same work. A step that holds loops of smaller ones, as a generation holds
/// decode steps, is listed by those.
struct StepKind {
  std::string name;
  double count = 0;
  double mean_s = 0;
  double median_s = 0;
  double p95_s = 0;
  double share = 0;
  double gpu_utilization = 0;
  std::string kernel;
  std::string where;

  static constexpr std::string_view class_name = "StepKind";
  static void fields(auto& self, auto& field) {
    field("name", self.name, {"training, evaluation, rollout, update, prefill, decode or step"});
    field("count", self.count, {"In the whole run. Estimated where it was traced in windows"});
    field("mean_s", self.mean_s);
    field("median_s", self.median_s);
    field("p95_s", self.p95_s);
    field("share", self.share, {.description = "Of the run after start-up", .most = 1});
    field("gpu_utilization", self.gpu_utilization, {.most = 1});
    field("kernel", self.kernel, {.description = "The one with the most time", .or_null = true});
    field("where", self.where, {.description = "What launches that kernel", .or_null = true});
  }
};

/// A part of the run. Each begins where the one before it ends.
struct Phase {
  std::string kind;
  double start_s = 0;
  double end_s = 0;
  double share = 0;
  std::optional<double> gpu_utilization;
  std::optional<std::uint64_t> steps;
  std::string where;

  static constexpr std::string_view class_name = "Phase";
  static void fields(auto& self, auto& field) {
    field("kind", self.kind,
          {"startup, training, evaluation, steps, work (on the GPU, without steps), stall, "
           "saving, waiting, hang, suspended, untraced or shutdown"});
    field("start_s", self.start_s);
    field("end_s", self.end_s);
    field("share", self.share, {.description = "Of the whole run", .most = 1});
    field("gpu_utilization", self.gpu_utilization, {.most = 1});
    field("steps", self.steps);
    field("where", self.where, {.or_null = true});
  }
};

/// How well the dependency graph of the sample steps reproduces them.
struct ReplayQuality {
  /// The gate that published replays of training jobs use.
  static constexpr double most_error = 0.05;

  double error = 0;

  bool is_usable() const { return std::abs(error) <= most_error; }

  static constexpr std::string_view class_name = "Replay";
  static void fields(auto& self, auto& field) {
    field(
        "error", self.error,
        {.description = "The unedited replay's time over the measured time, less 1", .least = -1});
  }
};

}  // namespace gpuwhy
