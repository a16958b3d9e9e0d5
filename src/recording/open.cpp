#include "recording/open.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <gpuwhy/error.hpp>

#include "recording/chunk_reader.hpp"
#include "recording/reader.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {

std::unique_ptr<EventSource> open_events(const std::string& path) {
  const std::string name = printable(path);
  try {
    FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) throw InputError{error_text(errno)};
    const std::string head{recording::ChunkReader{file.get()}.bytes_at(0, recording::magic.size())};
    if (head.empty()) throw InputError{"it is empty."};
    if (!recording::magic.starts_with(head)) throw InputError{"it is not a gpuwhy recording."};
    return recording::read_recording(std::move(file), name);
  } catch (const InputError& error) {
    throw InputError{fmt::format("cannot read {}: {}", name, error.what())};
  }
}

}  // namespace gpuwhy
