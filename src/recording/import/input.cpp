#include "recording/import/input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <cerrno>
#include <cstdlib>
#include <gpuwhy/error.hpp>
#include <utility>

#include "recording/import/limits.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr std::size_t input_block_bytes = 64 << 10;

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

InputError copy_failure(int error) {
  return InputError{
      fmt::format("it must be copied to {} first, which failed: {}. Set TMPDIR to another folder.",
                  printable(temporary_folder()), error_text(error))};
}

}  // namespace

Input::Input(int descriptor, std::function<void(std::uint64_t)> on_read)
    : descriptor_{descriptor}, on_read_{std::move(on_read)} {
  read_stored();
  decompressor_ = decompressor_for(unread_);
  fill();
}

std::string_view Input::next() {
  if (std::exchange(head_was_taken_, true)) fill();
  return plain_;
}

void Input::read_stored() {
  stored_.resize(input_block_bytes);
  std::size_t size = 0;
  while (size < stored_.size() && !at_end_of_file_) {
    const ssize_t count = ::read(descriptor_, stored_.data() + size, stored_.size() - size);
    if (count >= 0) {
      size += static_cast<std::size_t>(count);
      at_end_of_file_ = count == 0;
    } else if (errno == EAGAIN) {
      pollfd readable{descriptor_, POLLIN, 0};
      ::poll(&readable, 1, -1);
    } else if (errno != EINTR) {
      throw InputError{error_text(errno)};
    }
  }
  stored_bytes_ += size;
  if (on_read_) on_read_(stored_bytes_);
  unread_ = {stored_.data(), size};
}

void Input::fill() {
  if (decompressor_) {
    plain_.resize(input_block_bytes);
    std::size_t size = 0;
    while (size < plain_.size()) {
      if (unread_.empty()) read_stored();
      const bool had_input = !unread_.empty();
      const std::size_t count = decompressor_->unpack(unread_, std::span{plain_}.subspan(size));
      if (count == 0 && !had_input) break;
      size += count;
    }
    plain_.resize(size);
  } else {
    if (unread_.empty()) read_stored();
    plain_ = std::exchange(unread_, {});
  }
  plain_bytes_ += plain_.size();
  check_size();
}

void Input::check_size() const {
  if (plain_bytes_ > max_input_bytes) {
    throw InputError{fmt::format("it holds more than the limit of {} GiB. Profile fewer steps.",
                                 max_input_bytes >> 30)};
  }
  if (plain_bytes_ > bytes_at_any_ratio && plain_bytes_ / max_compression_ratio > stored_bytes_) {
    throw InputError{
        fmt::format("it unpacks to more than the limit of {} times its size. If it is a trace, "
                    "unpack it first.",
                    max_compression_ratio)};
  }
}

TemporaryCopy::TemporaryCopy(Input& input) : path_{temporary_folder() + "/gpuwhy-XXXXXX"} {
  const FileDescriptor file{::mkostemp(path_.data(), O_CLOEXEC)};
  if (!file) throw copy_failure(errno);
  try {
    for (std::string_view block = input.next(); !block.empty(); block = input.next()) {
      if (const int error = write_all(file.get(), block)) throw copy_failure(error);
    }
  } catch (...) {
    ::unlink(path_.c_str());
    throw;
  }
}

TemporaryCopy::~TemporaryCopy() { ::unlink(path_.c_str()); }

}  // namespace gpuwhy::recording
