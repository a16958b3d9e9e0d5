#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// Rows say how long a recording takes to analyse, which bytes do not: a graph's nodes take few.
struct RecordingSize {
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;

  bool exceeds(const RecordingSize& limit) const {
    return bytes > limit.bytes || rows > limit.rows;
  }
};

/// How a recording is kept small: it is written again, thinned, to a file that takes its place.
struct SizeBound {
  RecordingSize thin_at;  ///< From here it is thinned to about half, in the background.
  RecordingSize most;     ///< Here writing waits for that.
  std::string why;        ///< Ends the sentence of the note.
  /// These two throw Error.
  std::function<FileDescriptor()> make_file;
  std::function<void(int descriptor)> put_in_place = [](int) {};
  std::function<void()> discard_file = [] {};
};

/// A file that never grows beyond `bytes`. The functions are still to be set.
SizeBound bound_of_file(std::uint64_t bytes);

/// For a recording in memory that takes well under a second to analyse.
SizeBound bound_of_quick_copy();

}  // namespace gpuwhy
