#include "recording/chunk_writer.hpp"

#include <cerrno>
#include <csignal>
#include <utility>

#include "recording/writer_lock.hpp"
#include "support/files.hpp"

namespace gpuwhy::recording {
namespace {

constexpr int zstd_level = 3;

/// A file size limit or a closed pipe would otherwise kill the process. Ignoring the two signals
/// instead would be inherited by the job.
int write_without_signals(int descriptor, std::string_view bytes) {
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  const int error = write_all(descriptor, bytes);
  if (error == EFBIG || error == EPIPE) {
    const timespec no_wait{};
    sigtimedwait(&signals, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

}  // namespace

ChunkWriter::ChunkWriter(FileDescriptor file) : file_{std::move(file)} {
  hold_writer_lock(file_.get());
  write_bytes(encode_file_header());
}

std::string_view ChunkPacker::pack(ChunkHeader& header, std::string_view payload) {
  header.plain_size = static_cast<std::uint32_t>(payload.size());
  if (zstd_) {
    compressed_.resize(ZSTD_compressBound(payload.size()));
    const std::size_t size = ZSTD_compressCCtx(zstd_.get(), compressed_.data(), compressed_.size(),
                                               payload.data(), payload.size(), zstd_level);
    if (!ZSTD_isError(size) && size < payload.size()) {
      header.compression = Compression::zstd;
      payload = {compressed_.data(), size};
    }
  }
  header.stored_size = static_cast<std::uint32_t>(payload.size());
  header.payload_checksum = checksum(payload);
  return payload;
}

void ChunkWriter::write(ChunkHeader header, std::string_view payload) {
  const std::string_view stored = packer_.pack(header, payload);
  write_packed(header, stored);
}

RecordingSize ChunkWriter::size_with(const ChunkHeader& packed) const {
  return {size_.bytes + chunk_header_size + packed.stored_size, size_.rows + packed.rows};
}

void ChunkWriter::write_packed(ChunkHeader header, std::string_view stored) {
  if (!is_open()) return;
  size_ = size_with(header);
  header.trace_rows_before = trace_rows_;
  if (is_trace(header.table)) trace_rows_ += header.rows;
  write_bytes(encode_chunk_header(header).append(stored));
}

void ChunkWriter::close() {
  if (is_open() && ::close(file_.release()) != 0 && errno != EINTR) failure_ = error_text(errno);
}

void ChunkWriter::write_bytes(std::string_view bytes) {
  if (const int error = write_without_signals(file_.get(), bytes)) fail(error_text(error));
}

void ChunkWriter::fail(std::string reason) {
  failure_ = std::move(reason);
  file_ = {};
}

}  // namespace gpuwhy::recording
