#include "tracer/streams/upload_checker.hpp"

#include <algorithm>
#include <utility>

namespace gpuwhy {
namespace {

constexpr std::size_t max_upload_sizes = 1024;
constexpr std::size_t max_downloads = 256;

/// A verdict needs two checks in a row, so checks resume only once this many are saved.
constexpr double least_run_of_checks = 64;

}  // namespace

bool UploadChecker::may_sample(const HostCopy& copy) {
  if (!copy.is_traced) return false;
  const Nanos elapsed = std::max<Nanos>(0, copy.start - saved_until_);
  saved_until_ += elapsed;
  checks_saved_ =
      std::min(most_checks_saved, checks_saved_ + to_seconds(elapsed) * checks_per_second);
  is_saving_ = checks_saved_ < (is_saving_ ? least_run_of_checks : 1);
  if (!is_saving_) --checks_saved_;
  return !is_saving_;
}

/// The download into this buffer, or else the last of its size: the job may have staged its bytes.
/// It is compared once, since a second upload of them is no longer a trip back.
std::optional<UploadChecker::Contents> UploadChecker::take_download_for(const HostCopy& copy) {
  auto found = downloads_.end();
  for (auto each = downloads_.begin(); each != downloads_.end(); ++each) {
    if (each->context != copy.context || each->buffer.bytes != copy.buffer.bytes) continue;
    found = each;
    if (each->buffer == copy.buffer) break;
  }
  if (found == downloads_.end()) return std::nullopt;
  const Contents download = *found;
  if (download.buffer == copy.buffer) downloads_.erase(found);
  return download;
}

std::optional<CheckedUpload> UploadChecker::on_upload(const HostCopy& copy) {
  const std::lock_guard lock{mutex_};
  if (uploads_.size() == max_upload_sizes) uploads_.clear();
  const auto [entry, is_first] = uploads_.try_emplace({copy.context, copy.buffer.bytes});
  const Contents before = std::exchange(entry->second, {copy.buffer, copy.context});
  const std::optional<Contents> download = take_download_for(copy);
  const bool was_downloaded_here = download && download->buffer == copy.buffer;
  // Then the buffer may not hold yet what the copy will read.
  const bool is_unsettled = was_downloaded_here && !download->fingerprint;
  if (is_unsettled || !may_sample(copy)) return std::nullopt;

  // Other pieces each time, so that no part of a buffer can keep changing unseen.
  entry->second.fingerprint = take_fingerprint(copy.buffer, ++last_seed_);
  if (!entry->second.fingerprint) return std::nullopt;
  const auto repeats = [&](const Contents& earlier) {
    const std::optional<Fingerprint>& known = earlier.fingerprint;
    return known && (earlier.buffer == copy.buffer || known->is_varied) &&
           take_fingerprint(copy.buffer, known->seed) == known;
  };
  CheckedUpload row{.start = copy.start};
  const bool returns = was_downloaded_here && repeats(*download);
  if (!returns && repeats(before)) {
    row.repeat = UploadRepeat::unchanged;
  } else if (returns || (download && !was_downloaded_here && repeats(*download))) {
    row.repeat = UploadRepeat::round_trip;
  } else if (!is_first && !before.fingerprint) {
    return std::nullopt;
  }
  return row;
}

void UploadChecker::keep_download(const HostCopy& copy, bool has_arrived) {
  std::erase_if(downloads_,
                [&](const Contents& old) { return old.buffer.address == copy.buffer.address; });
  if (downloads_.size() == max_downloads) downloads_.erase(downloads_.begin());
  Contents& download = downloads_.emplace_back(Contents{copy.buffer, copy.context});
  if (has_arrived && may_sample(copy)) {
    download.fingerprint = take_fingerprint(copy.buffer, ++last_seed_);
  }
}

void UploadChecker::on_download(const HostCopy& copy, std::optional<std::uint32_t> stream) {
  const std::lock_guard lock{mutex_};
  keep_download(copy, !stream);
  std::erase_if(awaited_, [&](const AwaitedDownload& old) {
    return !stream || old.copy.buffer.address == copy.buffer.address;
  });
  if (stream && copy.is_traced && awaited_.size() < max_downloads) {
    awaited_.push_back({copy, *stream});
  }
  is_awaiting_ = !awaited_.empty();
}

void UploadChecker::on_dependency(const Dependency& call, std::uintptr_t context) {
  if (!is_awaiting_ || call.kind == DependencyKind::stream_wait) return;
  const std::lock_guard lock{mutex_};
  if (call.kind == DependencyKind::event_record) {
    for (AwaitedDownload& download : awaited_) {
      if (download.event == call.event) download.event = UINT64_MAX;
      if (download.stream == call.stream) download.event = call.event;
    }
    return;
  }
  // Only the first wait counts: after it the job may be writing to the buffer. So it may after
  // polling an event, which is not seen here.
  for (const AwaitedDownload& download : std::exchange(awaited_, {})) {
    const bool covers_it = call.kind == DependencyKind::stream_sync
                               ? call.stream == download.stream
                               : context == download.copy.context;
    const bool has_arrived = call.kind == DependencyKind::event_sync
                                 ? call.event == download.event
                                 : covers_it && download.event == 0;
    if (has_arrived) keep_download(download.copy, true);
  }
  is_awaiting_ = false;
}

void UploadChecker::stop_awaiting_downloads() {
  if (!is_awaiting_) return;
  const std::lock_guard lock{mutex_};
  awaited_.clear();
  is_awaiting_ = false;
}

}  // namespace gpuwhy
