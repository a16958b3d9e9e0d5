#include "analysis/memory/picture.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "analysis/memory/holdings.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_listed_sites = 20;
/// The driver itself holds less on an idle GPU.
constexpr std::uint64_t least_bytes_of_other_processes = std::uint64_t{1} << 30;
/// A smaller variable is not worth a row.
constexpr double least_share_of_a_variable = 0.01;

std::uint64_t less_by(std::uint64_t bytes, std::uint64_t part) {
  return bytes - std::min(bytes, part);
}

/// What the driver counts beyond the job's allocations.
struct UntracedMemory {
  std::uint64_t own = 0;
  std::uint64_t others = 0;
  bool is_own_known = true;  ///< Else `own` may include other processes'.
};

/// What was held before the job could have made a context.
std::uint64_t held_at_start(const EventSource& source, GpuId gpu) {
  constexpr Nanos context_making = 150 * millisecond;
  for (Cursor rows{source.rows<GpuReading>()}; const GpuReading* row = rows.next(context_making);) {
    if (row->gpu == gpu && row->memory_used_bytes > least_bytes_of_other_processes)
      return row->memory_used_bytes.value_or(0);
  }
  return 0;
}

UntracedMemory untraced_memory(const EventSource& source, GpuId gpu, Nanos time,
                               const LevelSeries& allocated) {
  // A reading's figures are not all of one moment.
  constexpr Nanos reading_time = 100 * millisecond;
  UntracedMemory found;
  std::vector<std::uint64_t> others;
  const std::uint64_t at_start = held_at_start(source, gpu);
  const Interval near{time - second, time + second / 2};
  for (Cursor rows{source.rows<GpuReading>(near)}; const GpuReading* row = rows.next();) {
    if (row->gpu != gpu || !row->memory_used_bytes) continue;
    const std::uint64_t used = *row->memory_used_bytes;
    const std::uint64_t traced =
        allocated.ceiling({row->start - reading_time, row->start + reading_time});
    const std::uint64_t job = row->job_memory_bytes.value_or(0);
    const bool is_split = job > 0 || row->other_processes > 0U;
    const std::uint64_t foreign =
        is_split ? less_by(used, std::max(job, traced)) : std::min(at_start, less_by(used, traced));
    const bool is_strangers = row->other_processes > 0U || foreign > least_bytes_of_other_processes;
    others.push_back(is_strangers ? foreign : 0);
    const std::uint64_t own = less_by(is_split ? job : less_by(used, others.back()), traced);
    if (own > found.own) found = {own, 0, is_split};
  }
  std::ranges::sort(others);
  if (!others.empty()) found.others = others[others.size() / 2];
  return found;
}

struct TensorCount {
  std::vector<HeldTensors> rows;
  std::uint64_t bytes = 0;

  void add(const HeldTensors& row) {
    rows.push_back(row);
    bytes += row.bytes;
  }
};

/// The rows of each living process's largest count.
TensorCount largest_counts(const EventSource& source, GpuId gpu, Nanos alive_at, Interval time) {
  std::map<ProcessId, TensorCount> largest;
  std::map<ProcessId, TensorCount> last;
  const auto close = [&](ProcessId process, TensorCount& count) {
    if (count.bytes >= largest[process].bytes) std::swap(largest[process], count);
    count = {};
  };
  for (Cursor rows{source.rows<HeldTensors>(time)}; const HeldTensors* row = rows.next();) {
    const Nanos ended = source.catalog().processes[row->process].ended.value_or(max_time);
    if (row->gpu != gpu || ended < alive_at) continue;
    TensorCount& count = last[row->process];
    if (!count.rows.empty() && count.rows.back().start != row->start) close(row->process, count);
    count.add(*row);
  }
  TensorCount all;
  for (auto& [process, count] : last) {
    close(process, count);
    for (const HeldTensors& row : largest[process].rows) all.add(row);
  }
  return all;
}

/// Nothing unless the allocator's total is that of the allocations. A job may have reset its peaks,
/// or have several processes on the GPU.
std::optional<std::uint64_t> unused_of(const std::optional<AllocatorState>& allocator,
                                       std::uint64_t all_bytes) {
  // Libraries allocate a little beside the allocator, and its error rounds to three digits.
  constexpr double most_difference = 0.05;
  if (!allocator || !allocator->in_use || !allocator->unused) return std::nullopt;
  const double total = double(*allocator->in_use) + double(*allocator->unused);
  const bool agrees = std::abs(total - double(all_bytes)) <= most_difference * double(all_bytes);
  return agrees ? allocator->unused : std::nullopt;
}

void add_tensor_parts(const TensorCount& count, std::uint64_t all_bytes, const Catalog& catalog,
                      const std::optional<AllocatorState>& allocator, MemoryPicture& picture) {
  constexpr std::pair<const char*, const char*> words[]{{"parameters", "parameters"},
                                                        {"gradients", "gradients"},
                                                        {"optimizer-state", "optimizer state"},
                                                        {"variable", "variable "}};
  std::map<std::pair<TensorRole, NameId>, MemoryPart> parts;
  for (const HeldTensors& row : count.rows) {
    const auto [kind, name] = words[std::size_t(row.role)];
    MemoryPart& part = parts[{row.role, row.name}];
    part = {kind, name + catalog.names[row.name], part.bytes + row.bytes, std::nullopt,
            part.count.value_or(0) + row.tensors};
    if (row.role != TensorRole::variable) picture.of_model += row.bytes;
  }
  for (const auto& [key, part] : parts) {
    if (key.first != TensorRole::variable ||
        double(part.bytes) >= least_share_of_a_variable * double(all_bytes))
      picture.parts.push_back(part);
  }
  const std::optional<std::uint64_t> unused = unused_of(allocator, all_bytes);
  if (unused && allocator) {
    // Before it raises, PyTorch gives back all of its cache that it can.
    const char* kind = allocator->is_error ? "fragmented" : "cached";
    picture.parts.push_back({kind, std::string{kind} + ", not in use",
                             std::min(*unused, less_by(all_bytes, picture.bytes()))});
  }
  picture.of_activations = less_by(all_bytes, picture.bytes());
  picture.parts.push_back({"activations",
                           unused ? "activations and the rest" : "activations, cache and the rest",
                           picture.of_activations});
}

void add_site_parts(const Holdings& held, MemoryPicture& picture) {
  for (const auto& [place, bytes, count] : held.sites()) {
    if (picture.parts.size() == most_listed_sites) break;
    picture.parts.push_back({"allocation-site", "allocated at " + place.where, bytes, std::nullopt,
                             count, place.where, place.source});
  }
  const char* rest = picture.parts.empty() ? "allocations" : "allocated elsewhere";
  picture.parts.push_back({"allocations", rest, less_by(held.bytes(), picture.bytes())});
}

}  // namespace

std::uint64_t MemoryPicture::bytes() const {
  std::uint64_t all = 0;
  for (const MemoryPart& part : parts) all += part.bytes;
  return all;
}

MemoryPicture read_picture(const EventSource& source, GpuId gpu, Nanos time,
                           const LevelSeries& allocated, Interval counted,
                           const std::optional<AllocatorState>& allocator) {
  const Holdings held{source, gpu, time};
  UntracedMemory untraced = untraced_memory(source, gpu, time, allocated);
  MemoryPicture picture{.capacity = source.catalog().gpus[gpu].memory_total_bytes,
                        .of_siblings = held.bytes() - held.bytes_of_largest_process()};
  // The readings are older or newer than the allocations.
  const std::uint64_t room = less_by(picture.capacity.value_or(UINT64_MAX), held.bytes());
  picture.of_others = std::min(untraced.others, room);
  untraced.own = std::min(untraced.own, room - picture.of_others);

  const TensorCount count = largest_counts(source, gpu, time, counted);
  if (count.bytes == 0 || count.bytes > held.bytes() + untraced.own) {
    add_site_parts(held, picture);
  } else {
    // Tensors beyond the allocations lie in memory that PyTorch maps for itself.
    const std::uint64_t mapped = count.bytes > held.bytes() ? std::exchange(untraced.own, 0) : 0;
    add_tensor_parts(count, held.bytes() + mapped, source.catalog(), allocator, picture);
  }
  picture.parts.push_back({"untraced",
                           untraced.is_own_known ? "CUDA's own and mapped memory"
                                                 : "CUDA's own, mapped or other processes'",
                           untraced.own});
  picture.parts.push_back({"other-processes", "other processes", picture.of_others});
  std::erase_if(picture.parts, [](const MemoryPart& part) { return part.bytes == 0; });
  std::ranges::stable_sort(picture.parts, std::greater{}, &MemoryPart::bytes);
  for (MemoryPart& part : picture.parts) {
    if (picture.capacity > 0U)
      part.share = std::min(1.0, double(part.bytes) / double(picture.capacity.value_or(1)));
  }
  return picture;
}

}  // namespace gpuwhy
