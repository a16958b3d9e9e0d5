#pragma once

#include <list>
#include <map>
#include <mutex>

#include "driver.hpp"

namespace fake_cuda {

/// The size of a record of this kind in this version of CUPTI; 0 for a kind it does not have.
std::size_t record_size(CUpti_ActivityKind kind);

/// The client's buffers while CUPTI holds them: one open at a time for each thread in CUPTI 13, and
/// one for all in CUPTI 12. Only a forced flush returns a buffer whose work has not all ended.
class RecordBuffers {
 public:
  void set_callbacks(CUpti_BuffersCallbackRequestFunc request,
                     CUpti_BuffersCallbackCompleteFunc complete);

  /// `ready` is when the record's work ends, and `times` where in it the start and end are. A
  /// graph is known by its kernels' name.
  void add(const void* record, std::uint64_t ready = 0, std::size_t times = 0,
           const Work* node = nullptr);

  /// As on real cards, an untraced node gives its end to the records of its graph's last traced
  /// launch that are still held.
  void overwrite_ends(const Work& node);

  CUptiResult flush(bool forced);
  /// Keeps the buffers that it has, and forgets its client.
  void abandon();

  std::size_t take_dropped();

 private:
  struct Unfinished {
    std::size_t times;
    std::uint64_t ready;
  };
  struct LastLaunch {
    std::uint32_t correlation = 0;
    std::list<std::pair<std::uint8_t*, std::size_t>> ends;
  };
  struct Buffer {
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
    std::uint64_t owner = 0;
    std::list<Unfinished> work;
  };

  std::recursive_mutex mutex_;
  CUpti_BuffersCallbackRequestFunc request_ = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_ = nullptr;
  std::list<Buffer> held_;
  std::map<std::uint64_t, Buffer*> open_;
  std::map<const char*, LastLaunch> last_launches_;
  std::size_t dropped_ = 0;
  bool ever_requested_ = false;
};

}  // namespace fake_cuda
