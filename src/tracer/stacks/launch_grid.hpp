#pragma once

#include <cupti.h>

#include <cstdint>

namespace gpuwhy {

/// Gives a number that tells the grids of a function's launches apart.
using GridReader = std::uint64_t (*)(const void* parameters);

/// Null for a function that launches no kernel, or is seldom used.
GridReader grid_reader(CUpti_CallbackDomain domain, CUpti_CallbackId id);

}  // namespace gpuwhy
