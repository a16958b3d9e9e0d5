#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "model/events.hpp"

/// What a tracer sends to `gpuwhy run`: messages, each a Header and its payload, in the host's byte
/// order. Times are CLOCK_MONOTONIC. Both ends come from one build, so the layout may change
/// freely.
namespace gpuwhy::wire {

constexpr std::uint32_t version = 6;
constexpr std::size_t max_payload = 1 << 20;
constexpr Nanos sending_period = 100 * millisecond;

constexpr const char* socket_variable = "GPUWHY_SOCKET";
constexpr const char* cupti_variable = "GPUWHY_CUPTI";
/// The overhead budget in parts per million. With 0, everything is traced.
constexpr const char* budget_variable = "GPUWHY_BUDGET_PPM";
/// With 1, CUPTI is detached between trace windows.
constexpr const char* detach_variable = "GPUWHY_DETACH";

enum class Type : std::uint32_t {
  hello,        ///< Hello. The first message of every connection.
  process,      ///< Texts: the program's name, its rank.
  cupti,        ///< Texts: the version and path of the library.
  note,         ///< Texts: id, text.
  devices,      ///< Device records, in the order of CUDA's ordinals.
  names,        ///< Texts, which take the next ids from 1 for kernels and calls.
  range_names,  ///< The same for ranges.
  open_ranges,  ///< Ranges, as yet of no length. Replaces the previous list.
  binaries,     ///< Texts, which take the next ids from 1 for frames' files.
  frames,       ///< Frame records, which take the next stack ids from 1.
  progress,
  lost_settings,  ///< Empty. Some L2 or view calls were dropped.
  allocators,     ///< Texts, as tracer/stacks/exit_hook.cpp lists them.
  rows,           ///< This and all above it: see `rows_of`.
};

/// Rows of any table that has a `process`, which `run` fills in. Their `gpu` is CUDA's ordinal, and
/// their `name` and `stack` are the ids given above.
template <class Row>
constexpr Type rows_of{static_cast<std::uint32_t>(Type::rows) + Row::table};

struct Header {
  Type type;
  std::uint32_t size;
};

struct Hello {
  std::uint32_t version;
  std::uint32_t pid;  ///< As the process sees it.
  Nanos attached;     ///< With `pid`, identifies a tracer that connects again.
};

struct Device {
  std::array<unsigned char, 16> uuid;
  std::array<char, 96> model;
  std::int32_t sm_count;
  std::int32_t compute_capability;
  // These are -1 where the driver does not say.
  std::int32_t max_window_bytes;
  std::int32_t max_set_aside_bytes;
  std::int32_t under_mps;
};

/// A native frame.
struct Frame {
  std::uint64_t address;  ///< In its binary.
  StackId caller;
  NameId binary;

  bool operator==(const Frame&) const = default;
};

enum class State : std::uint8_t {
  tracing,
  finished,        ///< Everything has been sent.
  unable,          ///< Nothing after `whole_until` will come.
  other_profiler,  ///< The same, because another tool has the records.
};

struct Progress {
  Nanos whole_until;
  State state;
  Nanos sent = 0;  ///< A time at which the process was running.
  std::uint64_t launches = 0;
  std::int64_t threads_in_cuda = 0;
  std::uint64_t counts_without_trace = 0;  ///< 1 if launches are counted whatever the state.
};

inline Nanos read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

inline Nanos now() { return read_clock(CLOCK_MONOTONIC); }

/// A name in the abstract namespace, which needs no writable folder and leaves nothing behind.
class Address {
 public:
  explicit Address(std::string_view name) {
    address_.sun_family = AF_UNIX;
    const std::size_t length = name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1);
    size_ = offsetof(sockaddr_un, sun_path) + 1 + length;
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_;
};

}  // namespace gpuwhy::wire
