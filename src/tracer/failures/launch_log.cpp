#include "tracer/failures/launch_log.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tracer/failures/failure_arguments.hpp"
#include "tracer/guest.hpp"
#include "tracer/scramble.hpp"
#include "tracer/stacks/stack_sampler.hpp"
#include "tracer/streams/call_arguments.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_kept_name_bytes = 4 << 20;
constexpr std::size_t bytes_beside_a_name = 96;

thread_local Correlation last_logged_launch = 0;
thread_local LaunchRing::Position start_of_wait = 0;

std::uintptr_t number_of_handle(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

bool is_launch_blocking_set() {
  const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
  return value != nullptr && std::string_view{value} == "1";
}

}  // namespace

LaunchLog::LaunchLog(RowQueue& rows) : rows_{rows}, do_launches_block_{is_launch_blocking_set()} {}

void LaunchLog::note_start_of_wait() { start_of_wait = ring_.position(); }

void LaunchLog::on_success(bool is_drivers, const TracedCalls::Call& function,
                           const CUpti_CallbackData& call) {
  if (!launches_kernels(function.kind)) {
    if (is_drivers) add_wait(function.id, call);
  } else if (!is_drivers) {
    // Were one to pass the driver's calls by, another kernel would seem to be the only one.
    if (last_logged_launch != call.correlationId) add_runtime_launch(function.kind, call);
  } else if (!do_launches_block_) {
    add_driver_launch(function, call);
  } else if (const std::optional<CUstream> stream =
                 stream_of_launch(function.id, call.functionParams);
             stream && function.kind == CallKind::launch) {
    ring_.add_dependency(DependencyKind::stream_sync, stream_in_context(*stream, call.context), 0,
                         ring_.position());
  }
}

void LaunchLog::add_wait(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (const auto read = dependency_reader(id)) {
    const DependencyArguments given = read(call.functionParams);
    ring_.add_dependency(given.kind, stream_in_context(given.stream, call.context),
                         number_of_handle(given.event), start_of_wait);
  } else if (const std::optional<CUstream> stream = stream_of_download(id)) {
    ring_.add_dependency(DependencyKind::stream_sync, stream_in_context(*stream, call.context), 0,
                         start_of_wait);
  }
}

void LaunchLog::add_driver_launch(const TracedCalls::Call& function,
                                  const CUpti_CallbackData& call) {
  const std::optional<CUstream> handle = stream_of_launch(function.id, call.functionParams);
  LaunchRing::Launch launch{0, call.correlationId, function.kind == CallKind::graph_launch};
  if (handle && launch.is_graph) {
    launch.subject =
        number_of_handle(static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph);
  } else if (handle && call.symbolName != nullptr) {
    launch.subject = number_of_handle(call.symbolName);
    keep_name(call.symbolName);
  }
  add_launch(launch, stream_in_context(handle.value_or(nullptr), call.context));
}

void LaunchLog::add_runtime_launch(CallKind kind, const CUpti_CallbackData& call) {
  const char* name = kind == CallKind::launch ? call.symbolName : nullptr;
  if (name != nullptr) keep_name(name);
  add_launch({number_of_handle(name), call.correlationId, kind == CallKind::graph_launch},
             stream_in_context(nullptr, call.context));
}

void LaunchLog::add_buffered(std::span<const wire::LaunchBuffer::Call> launches,
                             Correlation first) {
  using Buffer = wire::LaunchBuffer;
  LaunchRing::Position position =
      ring_.reserve(std::ranges::count_if(launches, &Buffer::Call::runs_kernels));
  for (const Buffer::Call& each : launches) {
    if (each.runs_kernels()) {
      ring_.put_launch(position++, {each.subject, first, each.kind == Buffer::Kind::graph},
                       {each.context, each.stream});
    }
    ++first;
  }
}

void LaunchLog::add_launch(const LaunchRing::Launch& launch, LaunchRing::Stream stream) {
  last_logged_launch = launch.correlation;
  ring_.add_launch(launch, stream);
  if (launch.subject == 0 || !StackSampler::has_sampled(launch.correlation)) return;
  rows_.add(LoggedLaunch{.start = wire::now(),
                         .subject = launch.subject,
                         .correlation = launch.correlation,
                         .is_graph = launch.is_graph});
}

/// CUPTI vouches for the text only during the call.
bool LaunchLog::keep_name(const char* name) {
  auto& recent = recent_names_[scrambled(number_of_handle(name)) % recent_names_.size()];
  if (recent.load(std::memory_order_relaxed) != name)
    shielded([&] { keep_new_name(name, recent); });
  return recent.load(std::memory_order_relaxed) == name;
}

void LaunchLog::keep_new_name(const char* name, std::atomic<const char*>& recent) {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) return;
  recent.store(name, std::memory_order_relaxed);
  if (name_bytes_ > max_kept_name_bytes || names_.contains(number_of_handle(name))) return;
  const std::size_t length = ::strnlen(name, NameTable::max_name_bytes);
  names_.try_emplace(number_of_handle(name), name, length);
  name_bytes_ += length + bytes_beside_a_name;
}

std::vector<Named<LoggedLaunch>> LaunchLog::unfinished(Nanos now) {
  const LaunchRing::Unfinished found = ring_.unfinished();
  std::vector<Named<LoggedLaunch>> rows;
  std::unordered_map<std::uintptr_t, std::size_t> places;
  const std::lock_guard lock{mutex_};
  for (const LaunchRing::Launch& launch : found.launches) {
    const auto [place, is_new] = places.try_emplace(launch.subject, rows.size());
    if (is_new) {
      const auto name = names_.find(launch.subject);
      rows.emplace_back(LoggedLaunch{.start = now,
                                     .subject = launch.subject,
                                     .is_graph = launch.is_graph,
                                     .is_list_cut = found.is_cut},
                        name != names_.end() ? name->second : "");
    }
    LoggedLaunch& row = rows[place->second].first;
    ++row.unfinished;
    row.correlation = launch.correlation;
  }
  return rows;
}

}  // namespace gpuwhy
