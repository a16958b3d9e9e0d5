#pragma once

#include "recording/writer.hpp"

namespace gpuwhy {

/// A new writer gives the same ids to the same items in the same order.
inline void copy_catalog(const Catalog& catalog, RecordingWriter& writer) {
  for (const std::string& name : catalog.names) writer.intern(name);
  for (const StackFrame& frame : catalog.stacks) writer.intern(frame);
  for (const GpuDescription& gpu : catalog.gpus) writer.describe_gpu(gpu);
  for (ProcessInfo process : catalog.processes) {
    process.ended.reset();
    writer.add_process(process);
  }
}

}  // namespace gpuwhy
