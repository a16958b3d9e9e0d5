#include "recording/chunk_reader.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <gpuwhy/error.hpp>
#include <new>

#include "support/files.hpp"

namespace gpuwhy::recording {

std::string_view ChunkReader::bytes_at(std::uint64_t offset, std::size_t size) {
  if (offset >= stored_offset_ && offset - stored_offset_ + size <= stored_size_)
    return {stored_.data() + (offset - stored_offset_), size};
  // Between trace windows, a page holds a dozen chunks.
  constexpr std::size_t least_read = 4096;
  const std::size_t wanted = std::max(size, least_read);
  if (stored_.size() < wanted) stored_.resize(wanted);
  stored_offset_ = offset;
  for (stored_size_ = 0; stored_size_ < size;) {
    const ssize_t count = ::pread(descriptor_, stored_.data() + stored_size_, wanted - stored_size_,
                                  static_cast<off_t>(offset + stored_size_));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw InputError{error_text(errno)};
    if (count > 0) stored_size_ += static_cast<std::size_t>(count);
  }
  return {stored_.data(), std::min(size, stored_size_)};
}

std::optional<ChunkHeader> ChunkReader::header_at(std::uint64_t offset) {
  return decode_chunk_header(bytes_at(offset, chunk_header_size));
}

std::uint64_t ChunkReader::find_header(std::uint64_t offset, std::uint64_t end) {
  constexpr std::size_t stride = 16 << 10;
  for (; offset < end; offset += stride) {
    const std::string_view window = bytes_at(offset, stride + chunk_header_size);
    for (auto at = window.find(sync_marker); at < stride; at = window.find(sync_marker, at + 1)) {
      if (decode_chunk_header(window.substr(at))) return std::min(offset + at, end);
    }
  }
  return end;
}

std::optional<std::string_view> ChunkReader::stored_payload(std::uint64_t offset,
                                                            const ChunkHeader& header) {
  const std::string_view bytes = bytes_at(offset + chunk_header_size, header.stored_size);
  if (bytes.size() != header.stored_size || checksum(bytes) != header.payload_checksum) return {};
  return bytes;
}

std::optional<std::string_view> ChunkReader::plain_payload(std::uint64_t offset,
                                                           const ChunkHeader& header) {
  const auto stored = stored_payload(offset, header);
  if (!stored || header.compression == Compression::none) return stored;
  if (header.compression != Compression::zstd) return {};
  if (!zstd_) zstd_.reset(ZSTD_createDCtx());
  if (!zstd_) throw std::bad_alloc{};
  if (plain_.size() < header.plain_size) plain_.resize(header.plain_size);
  const std::size_t size = ZSTD_decompressDCtx(zstd_.get(), plain_.data(), header.plain_size,
                                               stored->data(), stored->size());
  if (size != header.plain_size) return {};
  return std::string_view{plain_.data(), size};
}

}  // namespace gpuwhy::recording
