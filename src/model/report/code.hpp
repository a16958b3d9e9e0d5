#pragma once

#include <optional>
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

/// The GPU work that one operator launches from one line.
struct GpuCode {
  std::string where;
  std::string source;
  std::string module;
  std::string operation;
  std::string kernel;
  double gpu_ns = 0;
  std::optional<double> backward_ns;
  std::optional<double> flops_per_s;
  std::optional<double> bytes_per_s;
  std::optional<double> peak_share;

  static constexpr std::string_view class_name = "GpuCode";
  static void fields(auto& self, auto& field) {
    field("where", self.where, {.or_null = true});
    field("source", self.source, {.or_null = true});
    field("module", self.module, {.description = "Like layers are one", .or_null = true});
    field("operator", self.operation,
          {.description = "The framework's, or else what the kernel does. Null for all the rest",
           .or_null = true});
    field("kernel", self.kernel, {.description = "The one with the most time", .or_null = true});
    field("gpu_ns", self.gpu_ns, {"After start-up, summed over GPUs"});
    field("backward_ns", self.backward_ns,
          {"The part in the backward pass. Null where the file does not join the passes"});
    field("flops_per_s", self.flops_per_s, {"Null without shapes"});
    field("bytes_per_s", self.bytes_per_s, {"Of reading each input and writing each output once"});
    field("peak_share", self.peak_share, {"Of the GPU's peak FLOP/s or bandwidth, the higher"});
  }
};

/// A box of a flame graph. Each comes after its parent.
struct StackTime {
  std::string name;
  std::string where;
  std::string part;  ///< As in CodeTime. Empty for a frame.
  std::size_t depth = 0;
  double share = 0;  ///< With all below it.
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
