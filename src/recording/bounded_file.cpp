#include "recording/bounded_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "gpuwhy/error.hpp"
#include "recording/chunk_reader.hpp"
#include "recording/reader.hpp"
#include "recording/thinning/thinning.hpp"
#include "support/blocked_signals.hpp"
#include "support/files.hpp"
#include "support/units.hpp"

namespace gpuwhy::recording {
namespace {

/// Each has half the detail of the one before.
constexpr int most_thinning_attempts = 6;

FileDescriptor reopened_for_reading(int descriptor) {
  if (struct stat status{}; ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
    return {};
  return FileDescriptor{
      ::open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), O_RDONLY | O_CLOEXEC)};
}

/// Its streams throw once they are no longer wanted, so that the end of a job waits for no
/// thinning.
class StoppableSource final : public EventSource {
 public:
  StoppableSource(std::unique_ptr<EventSource> source, const std::atomic<bool>& is_stopping)
      : source_{std::move(source)}, is_stopping_{is_stopping} {}

  const Catalog& catalog() const override { return source_->catalog(); }

  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override {
    std::unique_ptr<AnyRowStream> stream;
    with_table(table, [&]<class Row>() {
      stream = std::make_unique<Stream<Row>>(source_->rows<Row>(time), is_stopping_);
    });
    return stream;
  }

 private:
  template <class Row>
  struct Stream final : RowStream<Row> {
    Stream(Rows<Row> all, const std::atomic<bool>& stop)
        : rows{std::move(all)}, is_stopping{stop} {}

    std::span<const Row> next() override {
      if (is_stopping) throw Error{"the job has ended"};
      return rows->next();
    }

    Rows<Row> rows;
    const std::atomic<bool>& is_stopping;
  };

  std::unique_ptr<EventSource> source_;
  const std::atomic<bool>& is_stopping_;
};

/// Copies the chunks in [`offset`, `end`), as they are.
void copy_chunks(int from, std::uint64_t offset, std::uint64_t end, ChunkWriter& to) {
  ChunkReader reader{from};
  while (offset < end) {
    const std::optional<ChunkHeader> header = reader.header_at(offset);
    const auto stored = header ? reader.stored_payload(offset, *header) : std::nullopt;
    if (!stored) throw Error{"it was changed while it was written"};
    to.write_packed(*header, *stored);
    offset += chunk_header_size + header->stored_size;
  }
}

}  // namespace

BoundedFile::BoundedFile(FileDescriptor file, std::optional<SizeBound> bound)
    : bound_{std::move(bound)},
      file_{std::move(file)},
      readable_{reopened_for_reading(file_.descriptor())} {}

void BoundedFile::write(const ChunkHeader& header, std::string_view stored) {
  std::unique_lock lock{mutex_};
  const auto is_full = [&] {
    return bound_ && file_.is_open() && file_.size_with(header).exceeds(bound_->most);
  };
  // What came during the thinning under way may need one more.
  for (int round = 0; round < 2 && is_full(); ++round) {
    begin_thinning();
    thinned_.wait(lock, [this] { return !is_thinning_; });
  }
  if (is_full()) {
    return file_.fail(fmt::format("it cannot be kept within {}: {}",
                                  format_bytes(bound_->most.bytes),
                                  why_not_thinned_.value_or("that is too little room")));
  }
  file_.write_packed(header, stored);
  if (bound_ && file_.is_open() && !why_not_thinned_ && file_.size().exceeds(bound_->thin_at))
    begin_thinning();
}

void BoundedFile::begin_thinning() {
  if (is_thinning_) return;
  if (thread_.joinable()) thread_.join();
  try {
    const AllSignalsBlocked blocked;
    thread_ = std::thread{[this, size = file_.size()] { thin(size); }};
    is_thinning_ = true;
  } catch (const std::system_error& error) {
    why_not_thinned_ = error.what();
  }
}

ChunkWriter BoundedFile::thinned_copy(const RecordingSize& size) {
  const auto heed_stop = [this](const ReadPosition&) {
    if (is_stopping_) throw Error{"the job has ended"};
  };
  FileDescriptor old = readable();
  if (!old) throw Error{"it cannot be read back"};
  const StoppableSource source{read_recording_start(std::move(old), size.bytes, heed_stop),
                               is_stopping_};
  const RecordingSize& thin_at = bound_->thin_at;
  const double rows_in_bytes = double(thin_at.bytes) / double(size.bytes) * double(size.rows);
  DetailBudget budget{std::uint64_t(std::min(double(thin_at.rows), rows_in_bytes) / 2)};
  for (int attempt = 0; attempt < most_thinning_attempts; ++attempt) {
    ChunkWriter copy{bound_->make_file()};
    write_thinned(source, budget, bound_->why, copy);
    if (copy.failure()) throw Error{*copy.failure()};
    if (!copy.size().exceeds({thin_at.bytes / 3 * 2, thin_at.rows / 3 * 2})) return copy;
    bound_->discard_file();
    budget = {budget.rows / 2, budget.recent / 2};
  }
  throw Error{"its names, and the start and end of each process, need more room"};
}

void BoundedFile::thin(RecordingSize size) {
  std::unique_lock lock{mutex_, std::defer_lock};
  try {
    ChunkWriter copy = thinned_copy(size);
    // After a power cut, the name must not lead to a file without its content.
    ::fdatasync(copy.descriptor());
    lock.lock();
    copy_chunks(readable_.get(), size.bytes, file_.size().bytes, copy);
    if (copy.failure()) throw Error{*copy.failure()};
    if (!file_.is_open()) throw Error{"writing has failed"};
    bound_->put_in_place(copy.descriptor());
    file_ = std::move(copy);
    readable_ = reopened_for_reading(file_.descriptor());
    why_not_thinned_.reset();
  } catch (const std::exception& error) {
    bound_->discard_file();
    if (!lock) lock.lock();
    why_not_thinned_ = error.what();
  }
  is_thinning_ = false;
  thinned_.notify_all();
}

void BoundedFile::stop_thinning() {
  is_stopping_ = true;
  if (thread_.joinable()) thread_.join();
}

void BoundedFile::close() {
  stop_thinning();
  file_.close();
}

bool BoundedFile::is_open() const {
  const std::lock_guard lock{mutex_};
  return file_.is_open();
}

std::optional<std::string> BoundedFile::failure() const {
  const std::lock_guard lock{mutex_};
  return file_.failure();
}

RecordingSize BoundedFile::size() const {
  const std::lock_guard lock{mutex_};
  return file_.size();
}

FileDescriptor BoundedFile::readable() const {
  const std::lock_guard lock{mutex_};
  return FileDescriptor{::fcntl(readable_.get(), F_DUPFD_CLOEXEC, 0)};
}

}  // namespace gpuwhy::recording
