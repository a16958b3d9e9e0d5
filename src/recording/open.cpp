#include "recording/open.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <gpuwhy/error.hpp>
#include <new>
#include <optional>

#include "recording/format.hpp"
#include "recording/import/json_text.hpp"
#include "recording/import/json_trace.hpp"
#include "recording/import/nsight_export.hpp"
#include "recording/import/xspace.hpp"
#include "recording/reader.hpp"
#include "recording/testlog/recognise.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

FileDescriptor open_for_reading(const std::string& path) {
  FileDescriptor file{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) throw InputError{error_text(errno)};
  return file;
}

std::optional<std::uint64_t> size_if_regular(const FileDescriptor& file) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool looks_like_json(std::string_view head) {
  if (head.starts_with(recording::byte_order_mark)) {
    head.remove_prefix(recording::byte_order_mark.size());
  }
  head = trim(head);
  const bool is_utf16 = head.size() > 1 && head[1] == '\0';
  return (head.starts_with('{') || head.starts_with('[')) && !is_utf16;
}

/// Why a file that starts with `head` cannot be read, and what to do about it.
std::string foreign_format(std::string_view head, const std::string& path) {
  const std::string file = path == "-" ? "FILE" : shell_word(printable(path));
  if (head.starts_with("NVIDIA Tegra Profiler Report") || path.ends_with(".nsys-rep") ||
      path.ends_with(".qdrep")) {
    return fmt::format(
        "it is a report of Nsight Systems. Convert it with `nsys export --type sqlite {}`, and "
        "open the .sqlite file.",
        file);
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") ||
      head.starts_with(std::string_view{"{\0", 2}) ||
      head.starts_with(std::string_view{"[\0", 2})) {
    return fmt::format("it is UTF-16 text. Convert it with `iconv -f UTF-16 -t UTF-8 {}`.", file);
  }
  constexpr std::size_t tar_magic_offset = 257;
  if (head.size() > tar_magic_offset && head.substr(tar_magic_offset).starts_with("ustar")) {
    return "it is a tar archive. Unpack it first.";
  }
  for (const std::string_view packed : {"PK\x03\x04", "BZh", "\xFD\x37zXZ", "\x1F\x8B"}) {
    if (head.starts_with(packed))
      return "it is packed with zip, bzip2 or xz, or twice. Unpack it first.";
  }
  if (path.ends_with(".xplane.pb")) return "it does not start as an XLA profile. Copy it again.";
  if (path.ends_with(".pftrace")) return "it is a trace for Perfetto, which gpuwhy only writes.";
  return "it is not a gpuwhy recording or testlog, a JSON trace, an XLA profile or an SQLite "
         "export of Nsight Systems.";
}

Opened open_by_content(const std::string& path, const std::string& name,
                       const ReadProgress& progress, RowCheck check) {
  FileDescriptor file = open_for_reading(path);
  const std::optional<std::uint64_t> size = size_if_regular(file);
  recording::Input input{file.get(), [&](std::uint64_t bytes) {
                           if (progress) progress({0, bytes, size.value_or(0)});
                         }};
  const std::string_view head = input.head();
  if (trim(head).empty())
    throw InputError{input.is_cut() ? "it is cut before its content." : "it is empty."};
  if (recording::is_xspace(head)) return {recording::import_xspace(input)};
  if (auto stored = testlog::read_if_testlog(input)) return {nullptr, std::move(stored)};
  if (looks_like_json(head)) return {recording::import_json_trace(input)};

  const bool is_recording = recording::magic.starts_with(head.substr(0, recording::magic.size()));
  if (!is_recording && !head.starts_with("SQLite format 3")) {
    throw InputError{foreign_format(head, path)};
  }
  const auto open_seekable = [&](const std::string& where, FileDescriptor opened) {
    if (is_recording) return recording::read_recording(std::move(opened), name, progress, check);
    // SQLite reads in an order of its own.
    if (progress) progress({});
    return recording::import_nsight_export(where);
  };
  if (path != "-" && !input.is_compressed() && size) {
    return {open_seekable(path, std::move(file))};
  }
  const recording::TemporaryCopy copy{input};
  return {open_seekable(copy.path(), open_for_reading(copy.path()))};
}

std::string name_of_input(const std::string& path) {
  return path == "-" ? "standard input" : printable(path);
}

}  // namespace

std::unique_ptr<EventSource> open_events(const std::string& path, const ReadProgress& progress) {
  Opened opened = open_input(path, progress);
  if (opened.events) return std::move(opened.events);
  throw InputError{
      fmt::format("{} is a testlog, which holds a report but no events. Name the recording that it "
                  "was made from.",
                  name_of_input(path))};
}

Opened open_input(const std::string& path, const ReadProgress& progress, RowCheck check) {
  const std::string name = name_of_input(path);
  try {
    return open_by_content(path, name, progress, check);
  } catch (const InputError& error) {
    throw InputError{fmt::format("cannot read {}: {}", name, error.what())};
  } catch (const std::bad_alloc&) {
    throw InputError{fmt::format("cannot read {}: its events do not fit in memory.", name)};
  }
}

}  // namespace gpuwhy
