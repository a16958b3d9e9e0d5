#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "model/catalog.hpp"

namespace gpuwhy::recording {

/// The entry that sets Catalog::lost_settings.
struct LostSettings {};

/// Appends entries to the payload of a catalog chunk. An entry replaces any earlier one of its id.
class CatalogEncoder {
 public:
  void add(const RunInfo& run);
  void add(const RunEnd& end);
  void add(const Note& note);
  void add(LostSettings);
  void add(GpuId id, const GpuDescription& gpu);
  void add(ProcessId id, const ProcessInfo& process);
  void add(StackId id, const StackFrame& frame);
  void add(NameId id, std::string_view name);

  std::size_t size() const { return payload_.size(); }

  /// What was added since the last call.
  std::string take();

 private:
  std::string payload_;
};

/// Builds a Catalog from the payloads of catalog chunks, any of which may be missing.
class CatalogDecoder {
 public:
  static constexpr std::string_view lost_name = "(name lost)";

  /// False for a payload that is malformed or exceeds a limit.
  bool read(std::string_view payload);

  /// The time up to which every process that still runs is known to be whole, so far.
  std::optional<Nanos> whole_until() const;

  /// With every id in its stack frames valid.
  Catalog finish();

 private:
  bool read_entry(unsigned field, std::string_view message);

  Catalog catalog_;
  std::size_t name_bytes_ = 0;
};

/// Gives the fields of `gpu` that are unknown their values in `more`.
void fill_unknown(GpuDescription& gpu, const GpuDescription& more);

}  // namespace gpuwhy::recording
