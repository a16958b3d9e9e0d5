#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "analysis/cached_map.hpp"
#include "model/events.hpp"

namespace gpuwhy {

/// How finely operations are told apart in the search for a repeating step.
enum class Detail {
  names,    ///< Kernels by name, and uploads. Holds when shapes vary from step to step.
  context,  ///< Every operation by its shape, by those before it, and by a pause before it.
};

/// Gives each operation of a lane the features by which it can be recognised.
class Features {
 public:
  /// Zeros stand for none.
  using List = std::array<std::uint64_t, 3>;

  explicit Features(Detail detail = Detail::names) : detail_{detail} {}
  List of(const GpuOp& op);

 private:
  Detail detail_;
  std::array<std::uint64_t, 2> before_{};
  std::optional<Nanos> busy_until_;
  std::uint64_t ops_since_pause_ = 0;
  Correlation last_graph_launch_ = 0;
};

/// A feature that appears once in each step.
struct Anchor {
  Detail detail = Detail::names;
  std::uint64_t feature = 0;
  double period_ops = 0;
};

/// Finds the outermost period in one lane's operations, in bounded memory.
class AnchorSearch {
 public:
  explicit AnchorSearch(Detail detail = Detail::names) : detail_{detail}, features_{detail} {}

  void add(const GpuOp& op);
  /// What comes next follows a pause in tracing.
  void add_seam() { ++progress_.seams; }
  void add_as_context(const GpuOp& op) { features_.of(op); }
  std::optional<Anchor> best() const;

 private:
  struct Progress {
    std::uint64_t ops = 0;
    double kernels = 0;
    double kernel_time = 0;
    std::uint64_t seams = 0;

    Progress plus(const Progress& other) const {
      return {ops + other.ops, kernels + other.kernels, kernel_time + other.kernel_time,
              seams + other.seams};
    }
    Progress since(const Progress& other) const {
      return {ops - other.ops, kernels - other.kernels, kernel_time - other.kernel_time,
              seams - other.seams};
    }
  };

  struct Recurrence {
    std::uint64_t count = 0;
    std::uint64_t first_op = 0;
    Progress last;
    Progress last_distance;
    bool last_was_regular = false;
    std::uint64_t regular_count = 0;
    Progress regular;  ///< Summed over distances that match a neighbouring one.
    Progress cut;      ///< Summed over distances that span one pause in tracing.

    void add(const Progress& now);
    double period() const { return static_cast<double>(regular.ops) / regular_count; }
  };

  double coverage(const Recurrence& recurrence) const;

  Detail detail_;
  Features features_;
  Progress progress_;
  CachedMap<Recurrence> recurrences_;
};

}  // namespace gpuwhy
