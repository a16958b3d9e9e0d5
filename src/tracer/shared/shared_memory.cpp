#include "tracer/shared/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace gpuwhy::wire {

SharedMemory& make_shared_memory(FileDescriptor& file) {
  constexpr std::size_t size = sizeof(SharedMemory);
  FileDescriptor made{::memfd_create("gpuwhy", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  // Growing a file past the limit would raise SIGXFSZ.
  rlimit file_size{};
  if (::getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < size ||
      ::ftruncate(made.get(), size) != 0 || ::fcntl(made.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    return *new SharedMemory{};
  }
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, made.get(), 0);
  if (memory == MAP_FAILED) return *new SharedMemory{};
  file = std::move(made);
  return *static_cast<SharedMemory*>(memory);
}

}  // namespace gpuwhy::wire
