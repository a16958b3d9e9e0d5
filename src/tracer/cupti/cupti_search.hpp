#pragma once

#include "vendor/shared_library.hpp"

namespace gpuwhy {

/// Opens the CUPTI that the process has loaded; else the one named with --cupti; else that of its
/// Python environment; else a toolkit's. --cupti also chooses among several that are loaded.
/// `driver_major` is the newest CUDA that the driver runs.
/// Throws DriverError with the cause and the remedy.
SharedLibrary open_cupti(int driver_major);

}  // namespace gpuwhy
