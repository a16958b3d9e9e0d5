#pragma once

#include <span>
#include <string_view>

namespace gpuwhy {

struct SymbolHook {
  std::string_view symbol;
  void* replacement;
};

/// Points these imports elsewhere, in every loaded binary that links `library`, a handle from
/// dlopen. Those that link another version of it are left alone.
void hook_imports(void* library, std::span<const SymbolHook> hooks);

/// Has the loader answer with `replacement` from now on, when it is asked for this exported
/// function: by dlsym, or for a binary that is loaded later.
void hook_export(const void* function, void* replacement);

}  // namespace gpuwhy
