#include "recording/size_bound.hpp"

#include <sys/mman.h>

#include "gpuwhy/error.hpp"
#include "support/files.hpp"

namespace gpuwhy {

SizeBound bound_of_file(std::uint64_t bytes) {
  return {{bytes / 4 * 3, UINT64_MAX}, {bytes, UINT64_MAX}, "to stay within --max-size."};
}

SizeBound bound_of_quick_copy() {
  const auto make_file = [] {
    FileDescriptor file{::memfd_create("gpuwhy-recording", MFD_CLOEXEC)};
    if (!file) throw Error{error_text(errno)};
    return file;
  };
  // The room above is for what a job that is traced in full sends during a thinning.
  return {{16 << 20, 2'000'000},
          {48 << 20, 6'000'000},
          "so that this report is quick. `gpuwhy report` reads all that the file holds.",
          make_file};
}

}  // namespace gpuwhy
