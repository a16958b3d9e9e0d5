#pragma once

#include <fcntl.h>

// A recording is locked while it is written. The lock ends with its writer, however that ends, and
// a reader can ask about it without taking it.
namespace gpuwhy::recording {

/// Far beyond the content, since some network file systems let nobody else read what is locked.
constexpr off_t locked_byte = off_t{1} << 62;

/// Does nothing where the file cannot be locked.
inline void hold_writer_lock(int descriptor) {
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = locked_byte, .l_len = 1
  };
  ::fcntl(descriptor, F_OFD_SETLK, &lock);
}

inline bool has_writer(int descriptor) {
  struct flock lock {
    .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = locked_byte, .l_len = 1
  };
  return ::fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace gpuwhy::recording
