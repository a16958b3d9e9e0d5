#include "render/report/report_csv.hpp"

#include <cmath>

#include "model/fields.hpp"
#include "render/csv_writer.hpp"

namespace gpuwhy {
namespace {

void write_shape_cells(CsvWriter& csv, const LaunchShape& shape) {
  const auto cell = [&](std::uint64_t value, bool is_known) {
    csv.count(is_known ? std::optional{value} : std::nullopt);
  };
  for (const std::uint32_t size : shape.grid) cell(size, shape.grid[0] != 0);
  for (const std::uint16_t size : shape.block) cell(size, shape.block[0] != 0);
  // Every kernel has registers, so a trace without them does not know its resources.
  cell(shape.registers_per_thread, shape.registers_per_thread != 0);
  cell(shape.shared_bytes, shape.registers_per_thread != 0 || shape.shared_bytes != 0);
}

/// Writes the keys of a row of plain fields, or their values.
class CsvFields : public ShownFields<CsvFields> {
 public:
  CsvFields(CsvWriter& csv, bool is_header) : csv_{csv}, is_header_{is_header} {}

  template <class Value>
  void shown(std::string_view key, const Value& value, const FieldOptions& = {}) {
    if (is_header_) return csv_.text(key);
    if constexpr (std::is_same_v<Value, std::string>) {
      csv_.text(value);
    } else {
      csv_.number(value);
    }
  }

 private:
  CsvWriter& csv_;
  bool is_header_;
};

template <class Row>
std::string rows_csv(const std::vector<Row>& rows) {
  CsvWriter csv;
  const auto write = [&csv](const Row& row, bool is_header) {
    CsvFields cells{csv, is_header};
    Row::fields(row, cells);
    csv.end_row();
  };
  write({}, true);
  for (const Row& row : rows) write(row, false);
  return csv.content();
}

std::string kernels_csv(const Report& report) {
  CsvWriter csv;
  for (const char* column :
       {"name", "count", "total_ns", "mean_ns", "longest_ns", "estimated_count",
        "estimated_total_ns", "share", "grid_x", "grid_y", "grid_z", "block_x", "block_y",
        "block_z", "registers_per_thread", "shared_bytes"}) {
    csv.text(column);
  }
  csv.end_row();
  double all_ns = 0;
  for (const KernelTotal& kernel : report.kernels) all_ns += kernel.estimated_ns();
  for (const KernelTotal& kernel : report.kernels) {
    csv.text(kernel.name);
    csv.count(kernel.count);
    csv.count(kernel.total_ns);
    csv.number(
        std::round(static_cast<double>(kernel.total_ns) / static_cast<double>(kernel.count)));
    csv.count(kernel.longest_ns);
    csv.count(std::llround(kernel.estimated_count()));
    csv.count(std::llround(kernel.estimated_ns()));
    csv.number(kernel.estimated_ns() / all_ns);
    write_shape_cells(csv, kernel.shape);
    csv.end_row();
  }
  return csv.content();
}

}  // namespace

std::string report_csv(const Report& report, CsvTable table) {
  if (table == CsvTable::phases) return rows_csv(report.phases);
  if (table == CsvTable::code) return rows_csv(report.code);
  return table == CsvTable::step_kinds ? rows_csv(report.step_kinds) : kernels_csv(report);
}

}  // namespace gpuwhy
