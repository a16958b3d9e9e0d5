#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace gpuwhy::recording {

/// Unpacks a stream of one or more frames.
class Decompressor {
 public:
  virtual ~Decompressor() = default;

  /// Removes what it used from `input`, and returns how much of `output` it filled.
  /// Throws InputError for damaged data.
  virtual std::size_t unpack(std::string_view& input, std::span<char> output) = 0;

  virtual bool at_end_of_frame() const = 0;
};

/// For a stream that starts with `head`. Null unless that is gzip or zstd.
std::unique_ptr<Decompressor> decompressor_for(std::string_view head);

}  // namespace gpuwhy::recording
