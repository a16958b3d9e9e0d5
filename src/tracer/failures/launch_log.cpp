#include "tracer/failures/launch_log.hpp"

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

std::uintptr_t number_of_handle(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

bool has_succeeded(const CUpti_CallbackData& call) {
  const auto* result = static_cast<const CUresult*>(call.functionReturnValue);
  return call.callbackSite == CUPTI_API_EXIT && result != nullptr && *result == CUDA_SUCCESS;
}

/// Each context has its own default streams, under the same handles.
LaunchRing::Stream stream_in_context(CUstream stream, CUcontext context) {
  const std::uintptr_t owner = number_of_handle(context);
  if (stream == CU_STREAM_LEGACY) return {owner, ~owner};
  if (stream == CU_STREAM_PER_THREAD) return {owner, ~owner ^ scrambled(::pthread_self()) << 16};
  return {owner, number_of_handle(stream)};
}

bool is_launch_blocking_set() {
  const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
  return value != nullptr && std::string_view{value} == "1";
}

}  // namespace

LaunchLog::LaunchLog(RowQueue& rows) : rows_{rows}, do_launches_block_{is_launch_blocking_set()} {}

void LaunchLog::on_driver_call(CUpti_CallbackId id, CallKind kind, const CUpti_CallbackData& call) {
  thread_local LaunchRing::Position began = 0;
  if (kind == CallKind::launch || kind == CallKind::graph_launch) return on_launch(id, kind, call);
  if (call.callbackSite == CUPTI_API_ENTER) began = ring_.position();
  if (!has_succeeded(call)) return;
  if (const auto read = dependency_reader(id)) {
    const DependencyArguments given = read(call.functionParams);
    ring_.add_dependency(given.kind, stream_in_context(given.stream, call.context),
                         number_of_handle(given.event), began);
  } else if (const std::optional<CUstream> stream = stream_of_download(id)) {
    ring_.add_dependency(DependencyKind::stream_sync, stream_in_context(*stream, call.context), 0,
                         began);
  }
}

void LaunchLog::on_launch(CUpti_CallbackId id, CallKind kind, const CUpti_CallbackData& call) {
  // A launch that blocks returns its own kernel's error, or never returns. Any other that fails
  // has launched nothing.
  const bool is_due =
      do_launches_block_ ? call.callbackSite == CUPTI_API_ENTER : has_succeeded(call);
  if (!is_due && !has_succeeded(call)) return;
  const std::optional<CUstream> handle = stream_of_launch(id, call.functionParams);
  const LaunchRing::Stream stream = stream_in_context(handle.value_or(nullptr), call.context);
  LaunchRing::Launch launch{0, call.correlationId, kind == CallKind::graph_launch};
  if (!is_due) {
    if (!handle || launch.is_graph) return;
    return ring_.add_dependency(DependencyKind::stream_sync, stream, 0, ring_.position());
  }
  if (handle && launch.is_graph) {
    launch.subject =
        number_of_handle(static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph);
  } else if (handle && call.symbolName != nullptr) {
    launch.subject = number_of_handle(call.symbolName);
    keep_name(call.symbolName);
  }
  add_launch(launch, stream);
}

void LaunchLog::on_runtime_call(CallKind kind, const CUpti_CallbackData& call) {
  if (kind != CallKind::launch && kind != CallKind::graph_launch) return;
  // Were one to pass the driver's calls by, another kernel would seem to be the only one.
  if (!has_succeeded(call) || last_logged_launch == call.correlationId) return;
  const char* name = kind == CallKind::launch ? call.symbolName : nullptr;
  if (name != nullptr) keep_name(name);
  add_launch({number_of_handle(name), call.correlationId, kind == CallKind::graph_launch},
             stream_in_context(nullptr, call.context));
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
void LaunchLog::keep_name(const char* name) {
  auto& recent = recent_names_[scrambled(number_of_handle(name)) % recent_names_.size()];
  if (recent.load(std::memory_order_relaxed) == name) return;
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
