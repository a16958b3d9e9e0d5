#include <fcntl.h>

#include <span>

#include "fuzz/promise.hpp"
#include "fuzz/targets.hpp"
#include "gpuwhy/error.hpp"
#include "run/process_trace.hpp"
#include "run/wire_reading.hpp"
#include "support/files.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy::fuzz {
namespace {

/// The three highest types stand for the job's writing to a part of its shared memory: an offset,
/// and then the bytes.
bool write_shared(const wire::Message& message, wire::SharedMemory& shared) {
  const std::array<std::span<std::byte>, 3> parts{
      std::as_writable_bytes(std::span{&shared.buffer, 1}),
      std::as_writable_bytes(std::span{&shared.totals, 1}),
      std::as_writable_bytes(std::span{&shared.rows, 1})};
  const std::uint32_t index = ~static_cast<std::uint32_t>(message.type);
  if (index >= parts.size()) return false;
  const auto offset = wire::record_in<std::uint32_t>(message.payload.substr(0, 4));
  const std::span<std::byte> place = parts[index].subspan(offset % parts[index].size());
  message.payload.copy(reinterpret_cast<char*>(place.data()), place.size(), 4);
  return true;
}

bool receive_all(std::string_view bytes, ProcessTrace& trace) try {
  const auto shared = std::make_shared<wire::SharedMemory>();
  trace.share(shared);
  while (const auto message = wire::take_message(bytes)) {
    if (!write_shared(*message, *shared)) trace.receive(message->type, message->payload);
  }
  return bytes.empty();
} catch (const InputError&) {
  return false;
}

std::optional<wire::Hello> take_hello(std::string_view& bytes) try {
  const auto first = wire::take_message(bytes);
  return wire::record_in<wire::Hello>(first ? first->payload : "");
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

bool read_tracer_messages(std::string_view bytes) {
  static const testing::TemporaryFolder folder;
  const wire::Hello hello = take_hello(bytes).value_or(wire::Hello{});
  // Any version will do, so that an input that once failed goes on being read.
  if (hello.version == 0 || hello.attached < 0 || hello.attached > max_time) return false;

  const std::string path = folder / "job.gpuwhy";
  RecordingWriter writer{FileDescriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600)},
                         {}};
  constexpr std::int64_t no_process = INT32_MAX;
  ProcessTrace trace{writer, hello.attached, no_process, hello};
  const bool was_read = receive_all(bytes, trace);
  trace.close(hello.attached + second, true);
  writer.finish({.wall = second});
  promise(report_on(read_file(path).value_or("")), "whatever a job sends, its recording opens");
  return was_read;
}

}  // namespace gpuwhy::fuzz
