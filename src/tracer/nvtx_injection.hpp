#pragma once

// The types alone: the tracer receives NVTX calls and makes none.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

namespace gpuwhy {

/// Routes one shared object's NVTX ranges to the RangeLog.
bool install_nvtx_handlers(NvtxGetExportTableFunc_t export_table);

/// The same for its calls to one of NVTX's extensions.
void install_nvtx_extension_handlers(const nvtxExtModuleInfo_t& module);

}  // namespace gpuwhy
