#pragma once

// The types alone: the tracer receives NVTX calls and makes none.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

namespace gpuwhy {

/// Routes one shared object's NVTX ranges to the RangeLog.
bool install_nvtx_handlers(NvtxGetExportTableFunc_t export_table);

}  // namespace gpuwhy
