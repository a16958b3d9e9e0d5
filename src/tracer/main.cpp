#include "tracer/guest.hpp"
#include "tracer/nvtx_injection.hpp"
#include "tracer/tracer.hpp"

/// Called by the CUDA driver, from within cuInit.
extern "C" int InitializeInjection() {
  gpuwhy::shielded([] { gpuwhy::Tracer::attach(); });
  return 1;
}

/// Called by each shared object that uses NVTX, at its first NVTX call.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  bool installed = false;
  gpuwhy::shielded([&] { installed = gpuwhy::install_nvtx_handlers(export_table); });
  return installed ? 1 : 0;
}

/// The same for each extension of NVTX, at the first call of that. Its parameter's type is
/// declared with internal visibility, which it would inherit.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(
    nvtxExtModuleInfo_t* module) {
  if (module != nullptr) gpuwhy::install_nvtx_extension_handlers(*module);
  return 1;
}
