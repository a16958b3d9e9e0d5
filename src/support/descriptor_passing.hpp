#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>
#include <string>

#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// Sends `bytes` in one call, with `shared` if that is open. False unless all of them went.
inline bool send_with_descriptor(const FileDescriptor& socket, std::string bytes,
                                 const FileDescriptor& shared) {
  iovec part{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (const int descriptor = shared.get(); descriptor >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  return ::sendmsg(socket.get(), &message, MSG_NOSIGNAL) == std::ssize(bytes);
}

/// As `read`. A descriptor that came with the bytes goes to `shared`.
inline ssize_t read_with_descriptor(const FileDescriptor& socket, std::span<char> block,
                                    FileDescriptor& shared) {
  iovec part{block.data(), block.size()};
  // The kernel closes those for which there is no room.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t size = ::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    shared = FileDescriptor{descriptor};
  }
  return size;
}

}  // namespace gpuwhy
