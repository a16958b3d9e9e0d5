#include "run/shared_log.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "run/wire_reading.hpp"

namespace gpuwhy {

std::shared_ptr<wire::SharedMemory> map_shared_memory(const FileDescriptor& file) {
  constexpr std::size_t size = sizeof(wire::SharedMemory);
  // If the job could shrink the file, it could end us with SIGBUS.
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  struct stat status {};
  wire::require(seals > 0 && (seals & F_SEAL_SHRINK) != 0 && ::fstat(file.get(), &status) == 0 &&
                    status.st_size >= static_cast<off_t>(size),
                "a file that is no shared page");
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  wire::require(memory != MAP_FAILED, "a page that cannot be mapped");
  return {static_cast<wire::SharedMemory*>(memory), [](void* own) { ::munmap(own, size); }};
}

UnsentLaunches read_unsent_launches(wire::SharedMemory& shared, Interval life) {
  const auto is_in_life = [&](Nanos time) { return time >= life.start && time <= life.end; };
  wire::StepLog log = shared.totals.steps;
  UnsentLaunches unsent{log.harvest(), shared.totals.detached_at};
  if (!is_in_life(log.opened())) log.drop_open_step();

  std::uint64_t count = shared.totals.launches;
  std::array<wire::LaunchBuffer::Call, wire::LaunchBuffer::size> scratch;
  shared.buffer.take(scratch, [&](auto calls) {
    for (const wire::LaunchBuffer::Call& call : calls) {
      if (!call.is_launch()) continue;
      ++count;
      if (call.time != 0 && is_in_life(call.time)) log.add_boundary(call.time, count);
    }
  });
  std::ranges::copy(log.harvest(), std::back_inserter(unsent.steps));
  std::erase_if(unsent.steps, [&](const LoggedStep& step) {
    return !is_in_life(step.start) || !is_in_life(step.end) || step.start >= step.end;
  });
  const std::uint64_t before = shared.totals.launches_before_detaching;
  unsent.launches = count - std::min(count, before);
  return unsent;
}

}  // namespace gpuwhy
