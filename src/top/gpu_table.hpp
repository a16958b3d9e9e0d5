#pragma once

#include "top/frame.hpp"
#include "top/line.hpp"

namespace gpuwhy::top {

/// The titles, then a line for each GPU and each MIG GPU instance. Empty without a GPU.
Lines gpu_table(const Frame& frame, int width);

/// The model of all the GPUs, which the table then leaves out. Empty if they differ.
std::string common_model(const GpuSnapshot& devices);

}  // namespace gpuwhy::top
