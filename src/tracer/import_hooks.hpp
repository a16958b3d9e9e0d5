#pragma once

#include <span>
#include <string_view>

namespace gpuwhy {

struct ImportHook {
  std::string_view symbol;
  void* replacement;
};

/// Points these imports elsewhere, in every loaded binary that links a library whose name starts
/// with `library`. Calls through dlsym are not affected.
void hook_imports(std::string_view library, std::span<const ImportHook> hooks);

}  // namespace gpuwhy
