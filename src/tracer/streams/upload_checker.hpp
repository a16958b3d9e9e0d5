#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "model/checked_upload.hpp"
#include "model/dependencies.hpp"
#include "tracer/streams/fingerprint.hpp"

namespace gpuwhy {

/// A copy between a GPU and host memory, whose call has just returned.
struct HostCopy {
  Nanos start = 0;
  HostBuffer buffer;
  std::uintptr_t context = 0;
  bool is_traced = false;  ///< The others are not sampled, but they come between those that are.
};

/// Tells whether a large upload repeats what the GPU had, at a bounded cost. Thread-safe.
class UploadChecker {
 public:
  /// Buffers that may be sampled at once, and then in each second: 0.3 to 0.5% of the time.
  static constexpr double most_checks_saved = 512;
  static constexpr double checks_per_second = 100;

  /// Nothing where it cannot tell.
  std::optional<CheckedUpload> on_upload(const HostCopy& copy);

  /// `stream` is given if the bytes have yet to arrive.
  void on_download(const HostCopy& copy, std::optional<std::uint32_t> stream);

  /// A call has returned that records an event or waits.
  void on_dependency(const Dependency& call, std::uintptr_t context);

  /// The job may have seen its downloads arrive, and may change them before the next sync.
  void stop_awaiting_downloads();

 private:
  struct Contents {
    HostBuffer buffer;
    std::uintptr_t context = 0;
    std::optional<Fingerprint> fingerprint;
  };
  struct AwaitedDownload {
    HostCopy copy;
    std::uint32_t stream = 0;
    std::uint64_t event = 0;  ///< The latest that was recorded behind it.
  };

  bool may_sample(const HostCopy& copy);
  void keep_download(const HostCopy& copy, bool has_arrived);
  std::optional<Contents> take_download_for(const HostCopy& copy);

  std::mutex mutex_;
  std::map<std::pair<std::uintptr_t, std::size_t>, Contents> uploads_;  ///< By context and size.
  std::vector<Contents> downloads_;                                     ///< Oldest first.
  std::vector<AwaitedDownload> awaited_;
  std::atomic<bool> is_awaiting_ = false;
  std::uint64_t last_seed_ = 0;
  double checks_saved_ = most_checks_saved;
  Nanos saved_until_ = 0;
  bool is_saving_ = false;
};

}  // namespace gpuwhy
