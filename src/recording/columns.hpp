#pragma once

#include <cstddef>

#include "model/readings.hpp"
#include "model/settings.hpp"
#include "recording/format.hpp"

/// Each table's columns, for writing and reading alike. The numbers are stored in recordings:
/// add new ones, and never reuse one. A column that a file lacks reads as zero.
namespace gpuwhy::recording {

// The columns that have a value for each row.
constexpr unsigned pattern_column = 1;
constexpr unsigned start_column = 2;
constexpr unsigned duration_column = 3;
constexpr unsigned correlation_column = 4;
constexpr unsigned column_limit = 32;

/// `visit` names the other columns, which have a value for each pattern: each combination of them
/// that occurs in a chunk. Jobs repeat themselves, so there are far fewer patterns than rows.
template <class Row>
struct Columns;

template <>
struct Columns<GpuOp> {
  static constexpr Table table = Table::ops;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.kind);
    column(11, row.name);
    column(12, row.stream);
    column(13, row.bytes);
    column(14, row.direction);
    column(15, row.pageable);
    column(16, row.in_graph);
    column(17, row.shape.grid[0]);
    column(18, row.shape.grid[1]);
    column(19, row.shape.grid[2]);
    column(20, row.shape.block[0]);
    column(21, row.shape.block[1]);
    column(22, row.shape.block[2]);
    column(23, row.shape.registers_per_thread);
    column(24, row.shape.shared_bytes);
  }
};

template <>
struct Columns<HostCall> {
  static constexpr Table table = Table::calls;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.kind);
    column(11, row.name);
  }
};

template <>
struct Columns<Range> {
  static constexpr Table table = Table::ranges;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.kind);
    column(11, row.name);
  }
};

template <>
struct Columns<StackSample> {
  static constexpr Table table = Table::stack_samples;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.thread);
    column(10, row.stack);
    column(11, row.main_thread);
  }
};

template <>
struct Columns<MemoryEvent> {
  static constexpr Table table = Table::memory_events;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.kind);
    column(11, row.bytes);
    column(12, row.released);
  }
};

template <>
struct Columns<Hole> {
  static constexpr Table table = Table::holes;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.reason);
    column(10, row.lost_records);
    column(11, row.launches);
  }
};

template <>
struct Columns<GpuReading> {
  static constexpr Table table = Table::gpu_readings;
  static void visit(auto& row, auto column) {
    column(8, row.gpu);
    column(9, row.utilization);
    column(10, row.activity_window);
    column(11, row.activity.sm_active);
    column(12, row.activity.sm_occupancy);
    column(13, row.activity.tensor_active);
    column(14, row.activity.fp64_active);
    column(15, row.activity.fp32_active);
    column(16, row.activity.fp16_active);
    column(17, row.activity.dram_active);
    column(18, row.activity.pcie_rx_bytes_per_s);
    column(19, row.activity.pcie_tx_bytes_per_s);
    column(20, row.activity.nvlink_rx_bytes_per_s);
    column(21, row.activity.nvlink_tx_bytes_per_s);
    column(22, row.power_w);
    column(23, row.power_limit_w);
    column(24, row.energy_j);
    column(25, row.temperature_c);
    column(26, row.sm_clock_mhz);
    column(27, row.throttle_reasons);
    column(28, row.memory_used_bytes);
    column(29, row.job_memory_bytes);
    column(30, row.job_processes);
    column(31, row.other_processes);
  }
};

template <>
struct Columns<HostReading> {
  static constexpr Table table = Table::host_readings;
  static void visit(auto& row, auto column) {
    column(8, row.cpu_s);
    column(9, row.rss_bytes);
  }
};

template <>
struct Columns<L2Call> {
  static constexpr Table table = Table::l2_calls;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.error);
    column(11, row.target);
    column(12, row.handle);
    column(13, row.base);
    column(14, row.bytes);
    column(15, row.hit_ratio_bits);
    column(16, row.hit_prop);
    column(17, row.miss_prop);
    column(18, row.set_aside_before);
    column(19, row.set_aside_after);
  }
};

template <>
struct Columns<ViewCall> {
  static constexpr Table table = Table::view_calls;
  static void visit(auto& row, auto column) {
    column(8, row.process);
    column(9, row.gpu);
    column(10, row.error);
    column(11, row.resource);
    column(12, row.array.format);
    column(13, row.array.channels);
    column(14, row.array.width);
    column(15, row.array.height);
    column(16, row.array.depth);
    column(17, row.array.layers);
    column(18, row.array.levels);
    column(19, row.array.cubemap);
    column(20, row.view.format);
    column(21, row.view.width);
    column(22, row.view.height);
    column(23, row.view.depth);
    column(24, row.view.first_mipmap_level);
    column(25, row.view.last_mipmap_level);
    column(26, row.view.first_layer);
    column(27, row.view.last_layer);
    column(28, row.view.reserved[0]);
  }
};

template <class Row>
concept HasEnd = requires(Row row) {
  row.end;
};
template <class Row>
concept HasCorrelation = requires(Row row) {
  row.correlation;
};
template <class Row>
concept HasProcess = requires(Row row) {
  row.process;
};
template <class Row>
concept HasGpu = requires(Row row) {
  row.gpu;
};
template <class Row>
concept HasName = requires(Row row) {
  row.name;
};

template <class Row>
Nanos end_of(const Row& row) {
  if constexpr (HasEnd<Row>) return row.end;
  return row.start;
}

}  // namespace gpuwhy::recording
