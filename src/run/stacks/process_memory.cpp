#include "run/stacks/process_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

namespace gpuwhy {

// Unlike /proc/PID/mem, this call never follows a stale pointer into a device's memory.
void ProcessMemory::copy(Address from, void* to, std::size_t size) const {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  const ssize_t copied = ::process_vm_readv(process_, &local, 1, &remote, 1, 0);
  if (copied != static_cast<ssize_t>(size)) throw Unreadable{copied < 0 ? errno : EFAULT};
}

const char* PageCache::page_at(Address start) const {
  for (std::size_t i = used_; i-- > 0;) {
    if (starts_[i] == start) return pages_[i].data();
  }
  if (used_ == most_pages) used_ = 0;
  memory_.copy(start, pages_[used_].data(), page_bytes);
  starts_[used_] = start;
  return pages_[used_++].data();
}

void PageCache::copy(Address from, void* to, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const std::size_t offset = (from + done) % page_bytes;
    const std::size_t count = std::min(size - done, page_bytes - offset);
    std::memcpy(static_cast<char*>(to) + done, page_at(from + done - offset) + offset, count);
    done += count;
  }
}

}  // namespace gpuwhy
