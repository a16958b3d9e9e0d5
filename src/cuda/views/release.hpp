#pragma once

#include "cuda/context.hpp"
#include "gpuwhy/error.hpp"

namespace gpuwhy {

/// Runs a destructor's driver call in the context that made the object.
template <class Release>
void release_in(CUcontext context, Release release) noexcept {
  if (context == nullptr) return;
  try {
    const ContextScope scope{context};
    release();
  } catch (const Error&) {
    // The driver has shut down, as it does before static objects are destroyed, and freed it all.
  }
}

}  // namespace gpuwhy
