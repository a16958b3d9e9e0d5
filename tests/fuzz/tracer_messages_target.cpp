#include <fcntl.h>

#include <cstring>

#include "fuzz/promise.hpp"
#include "fuzz/targets.hpp"
#include "gpuwhy/error.hpp"
#include "run/process_trace.hpp"
#include "run/wire_reading.hpp"
#include "support/files.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy::fuzz {
namespace {

/// Absent if it is cut short.
std::optional<std::pair<wire::Type, std::string_view>> take_message(std::string_view& bytes) {
  wire::Header header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.size > bytes.size() - sizeof header) return std::nullopt;
  const std::string_view payload = bytes.substr(sizeof header, header.size);
  bytes.remove_prefix(sizeof header + header.size);
  return std::pair{header.type, payload};
}

bool receive_all(std::string_view bytes, ProcessTrace& trace) try {
  while (const auto message = take_message(bytes)) trace.receive(message->first, message->second);
  return bytes.empty();
} catch (const InputError&) {
  return false;
}

}  // namespace

bool read_tracer_messages(std::string_view bytes) {
  static const testing::TemporaryFolder folder;
  const auto first = take_message(bytes);
  if (!first || first->second.size() != sizeof(wire::Hello)) return false;
  const auto hello = wire::record_in<wire::Hello>(first->second);
  if (hello.version != wire::version || hello.attached < 0 || hello.attached > max_time)
    return false;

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
