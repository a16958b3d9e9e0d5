#include "tracer/stacks/stack_log.hpp"

#include <link.h>
#include <unistd.h>

#include <climits>
#include <utility>

namespace gpuwhy {
namespace {

constexpr std::size_t max_frames = 1 << 17;
constexpr std::size_t max_waiting_samples = wire::max_payload / sizeof(StackSample);

struct BinarySearch {
  std::uint64_t address;
  std::uint64_t base = 0;
  char path[PATH_MAX] = {};
};

int match_binary(dl_phdr_info* binary, std::size_t, void* data) {
  auto& search = *static_cast<BinarySearch*>(data);
  for (const auto& segment : std::span{binary->dlpi_phdr, binary->dlpi_phnum}) {
    const std::uint64_t offset = search.address - binary->dlpi_addr - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || offset >= segment.p_memsz) continue;
    search.base = binary->dlpi_addr;
    std::string_view{binary->dlpi_name}.copy(search.path, sizeof search.path - 1);
    return 1;
  }
  return 0;
}

}  // namespace

std::size_t StackLog::FrameHash::operator()(const wire::Frame& frame) const {
  return (frame.address * 0x9E3779B97F4A7C15 + frame.caller) * 0x9E3779B97F4A7C15 >> 16;
}

StackId StackLog::intern(std::span<const wire::Frame> frames) {
  const std::lock_guard lock{mutex_};
  StackId stack = 0;
  for (; !frames.empty(); frames = frames.first(frames.size() - 1)) {
    wire::Frame frame = frames.back();
    frame.caller = stack;
    if (const auto known = ids_.find(frame); known != ids_.end()) {
      stack = known->second;
      continue;
    }
    // The outer part of a stack would blame the wrong line.
    if (ids_.size() == max_frames) return 0;
    new_frames_.push_back(frame);
    stack = static_cast<StackId>(ids_.size() + 1);
    ids_.emplace(frame, stack);
  }
  return stack;
}

void StackLog::add(const StackSample& sample) {
  const std::lock_guard lock{mutex_};
  if (sample.stack != 0 && samples_.size() < max_waiting_samples) samples_.push_back(sample);
}

void StackLog::locate_in_binary(wire::Frame& frame) {
  BinarySearch search{frame.address};
  if (::dl_iterate_phdr(match_binary, &search) == 0) return;
  const bool is_program = search.path[0] == '\0';
  if (is_program && ::readlink("/proc/self/exe", search.path, sizeof search.path - 1) < 0) return;
  frame.address -= search.base;
  frame.binary = binaries_.intern(search.path);
}

void StackLog::send(Channel& channel) {
  std::unique_lock lock{mutex_};
  std::vector<wire::Frame> frames = std::exchange(new_frames_, {});
  const std::vector<StackSample> samples = std::exchange(samples_, {});
  lock.unlock();
  for (wire::Frame& frame : frames) locate_in_binary(frame);
  for (const std::string& names : binaries_.take_new()) channel.send(wire::Type::binaries, names);
  for (std::span<const wire::Frame> rest = frames; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), wire::max_payload / sizeof(wire::Frame));
    channel.send(wire::Type::frames, bytes_of<wire::Frame>(rest.first(count)));
    rest = rest.subspan(count);
  }
  // Samples are only evidence for a place, so losing some leaves no hole.
  if (!samples.empty()) channel.offer(wire::rows_of<StackSample>, bytes_of<StackSample>(samples));
}

}  // namespace gpuwhy
