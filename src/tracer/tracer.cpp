#include "tracer/tracer.hpp"

#include <link.h>
#include <unistd.h>

#include <cstdlib>

#include "tracer/cupti/cupti_search.hpp"
#include "tracer/cupti/cupti_sharing.hpp"
#include "tracer/cupti/unseen_work.hpp"
#include "tracer/guest.hpp"
#include "tracer/launch_watch.hpp"
#include "tracer/operators/operator_hooks.hpp"
#include "tracer/range_log.hpp"
#include "tracer/rank.hpp"
#include "tracer/stacks/exit_hook.hpp"
#include "tracer/windows/budget_schedule.hpp"

namespace gpuwhy {
namespace {

// How long an exiting job waits for a `run` that takes nothing from the socket.
constexpr std::chrono::seconds exit_timeout{2};

// Both are null in the child of a fork, where our threads are gone and their locks may be held.
std::atomic<Channel*> active_channel = nullptr;
std::atomic<Tracer*> active_tracer = nullptr;

void let_go_after_fork() {
  active_tracer = nullptr;
  if (Channel* channel = active_channel.exchange(nullptr)) channel->close_socket();
}

int major_version(const CudaDriver& driver) {
  int version = 0;
  if (driver.version(&version) != CUDA_SUCCESS) throw DriverError{"the driver has no version."};
  return version / 1000;
}

std::unique_ptr<Schedule> schedule_from_environment() {
  const char* text = std::getenv(wire::budget_variable);
  const long millionths = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  if (millionths <= 0) return std::make_unique<Schedule>();
  return std::make_unique<BudgetSchedule>(static_cast<double>(millionths) / 1e6, wire::now());
}

bool is_detaching_wanted() {
  const char* text = std::getenv(wire::detach_variable);
  return text != nullptr && std::string_view{text} == "1";
}

}  // namespace

void Tracer::attach(std::unique_ptr<Schedule> schedule) {
  static std::atomic<bool> attempted = false;
  const char* socket_name = std::getenv(wire::socket_variable);
  if (socket_name == nullptr || attempted.exchange(true)) return;

  // Were one of our threads making it during a fork, the child would wait for it forever.
  RangeLog::instance();

  const Nanos attached = wire::now();
  auto opening = std::make_unique<Channel>(
      socket_name, wire::Hello{wire::version, static_cast<std::uint32_t>(::getpid()), attached});
  FileDescriptor file;
  wire::SharedMemory& shared = wire::make_shared_memory(file);
  PythonLink* python = file ? PythonLink::open(shared) : nullptr;
  if (!opening->open(file)) return;
  Channel& channel = *(active_channel = opening.release());
  ::pthread_atfork(nullptr, nullptr, let_go_after_fork);
  const std::optional<int> rank = rank_from_environment();
  channel.send_texts(wire::Type::process,
                     {program_invocation_short_name, rank ? std::to_string(*rank) : ""});

  wire::Progress progress{attached, wire::State::tracing};
  const auto give_up = [&](wire::State state, std::string_view note_id, const std::string& reason) {
    progress.state = state;
    channel.send_texts(wire::Type::note, {note_id, "Cannot trace kernels: " + reason});
    channel.send(wire::Type::progress, bytes_of_one(progress));
  };
  try {
    auto* tracer = new Tracer{channel, attached, shared, python};
    if (tracer->subscribe()) {
      tracer->start(schedule ? std::move(schedule) : schedule_from_environment());
    } else {
      delete tracer;
      give_up(wire::State::other_profiler, "other-profiler",
              "another profiler or debugger is using CUPTI. Run the job without it, or give that "
              "tool's trace to `gpuwhy report`.");
    }
  } catch (const std::exception& error) {
    give_up(wire::State::unable, "no-cupti", error.what());
  }
  // Registered after CUPTI's own handlers, so that it runs before them.
  std::atexit(on_exit);
  if (python != nullptr) shielded([&] { ask_allocators_at_exit(channel, *python); });
  if (progress.state != wire::State::tracing && is_detaching_wanted())
    LaunchWatch::start(channel, python, shared.totals, progress);
}

Tracer::Tracer(Channel& channel, Nanos attached, wire::SharedMemory& shared, PythonLink* python)
    : channel_{channel},
      attached_{attached},
      shared_{shared},
      cupti_{open_cupti(major_version(driver_))},
      stacks_{python} {}

bool Tracer::subscribe() {
  const CUptiResult result = cupti_.subscribe(&subscriber_, on_callback, nullptr);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return false;
  check(result, "subscribing");
  return true;
}

/// Under WSL, CUPTI reads CLOCK_MONOTONIC_RAW, which drifts against the clock of our own times.
void Tracer::avoid_raw_clock() const {
  std::uint64_t time = 0;
  if (cupti_.timestamp(&time) != CUPTI_SUCCESS) return;
  if (std::abs(static_cast<Nanos>(time) - wire::read_clock(CLOCK_MONOTONIC_RAW)) < second) {
    cupti_.register_clock(read_real_time);
  }
}

void Tracer::start(std::unique_ptr<Schedule> schedule) {
  avoid_raw_clock();
  runtime_calls_.emplace(cupti_, CUPTI_CB_DOMAIN_RUNTIME_API);
  driver_calls_.emplace(cupti_, CUPTI_CB_DOMAIN_DRIVER_API);
  const RecordKinds& kinds =
      kinds_.emplace(RecordKinds{cupti_, driver_, *driver_calls_, on_buffer_wanted,
                                 on_buffer_filled, buffers_, optional_, correlations_});
  records_.emplace(kinds, stacks_, shared_.totals, std::move(schedule));
  pump_.emplace(kinds, *records_, stacks_, settings_, rows_, calls_, failures_, channel_,
                attached_);
  try {
    if (is_detaching_wanted()) prepare_to_detach();
  } catch (const DriverError& error) {
    reason_to_stay_ = error.what();
  }
  shielded([this] { stacks_.start(); });
  active_tracer = this;
  try {
    check(enable_callbacks(), "enabling callbacks");
    check(kinds.claim(), "enabling records");
    check(kinds.switch_work(true), "enabling records");
    pump_->start();
  } catch (const std::exception&) {
    // Half a trace would pass what it lacks off as idle time.
    kinds.switch_work(false);
    kinds.release();
    cupti_.unsubscribe(subscriber_);
    stacks_.stop();
    active_tracer = nullptr;
    throw;
  }
  channel_.send_texts(wire::Type::cupti, {describe_cupti()});
  if (stacks_.is_python() && !operator_hooks::start()) {
    channel_.send_texts(wire::Type::note,
                        {"no-operators",
                         "Kernels have no operators or shapes: gpuwhy cannot follow this build of "
                         "PyTorch. A torch.profiler trace with record_shapes=True has them."});
  }
  shielded([this] {
    sharing::start({cupti_, subscriber_, *records_,
                    [this](auto domain, auto id) { return needs(domain, id); },
                    [this] { pump_->give_way_to_other_profiler(); }});
  });
}

const TracedCalls* Tracer::calls_of(CUpti_CallbackDomain domain) const {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) return &*runtime_calls_;
  return domain == CUPTI_CB_DOMAIN_DRIVER_API ? &*driver_calls_ : nullptr;
}

bool Tracer::needs(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    return id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED || id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED;
  }
  if (domain == CUPTI_CB_DOMAIN_STATE) return id == CUPTI_CBID_STATE_FATAL_ERROR;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
      (may_lead_to_unseen_work(id) || records_needed_by(id) || StreamLog::watches(id))) {
    return driver_calls_->exists(id);
  }
  // Also between windows: CUPTI mixes up later calls if it sees one begin but not end.
  const TracedCalls* api = calls_of(domain);
  return api != nullptr && (api->find(id) != nullptr || api->setting(id) != nullptr);
}

CUptiResult Tracer::enable_callbacks() const {
  for (const auto domain :
       {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (CUpti_CallbackId id = 1; id < TracedCalls::beyond_any_id; ++id) {
      if (!needs(domain, id)) continue;
      const CUptiResult result = cupti_.enable_callback(1U, subscriber_, domain, id);
      // A CUPTI that is newer than the driver refuses the functions that the driver lacks.
      if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_INVALID_PARAMETER) return result;
    }
  }
  // Early releases of CUPTI 12 lack it.
  cupti_.enable_callback(1U, subscriber_, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
  return CUPTI_SUCCESS;
}

void Tracer::on_fatal_error(const CUpti_StateData& error) {
  const char* message = error.notification.message;
  pump_->give_up(
      wire::State::unable, "cupti-failed",
      "CUPTI failed and shut down, so the time from then on is untraced. It said: " +
          (message != nullptr ? message : cupti_.result_text(error.notification.result)));
}

void Tracer::add_needed_records() {
  for (const OptionalKind kind : OptionalRecords::all) {
    if (!optional_.is_pending(kind)) continue;
    const CUptiResult result = records_->add_kind(kind).value_or(CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS) note_refusal(kind, cupti_.result_text(result));
  }
}

void Tracer::note_refusal(OptionalKind kind, const std::string& reason) {
  const Note note = note_on_refusal(kind, reason);
  channel_.send_texts(wire::Type::note, {note.id, note.text});
}

void Tracer::on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (StreamLog::watches(id)) {
    streams_.on_call(id, call, records_->state() == RecordSwitch::State::on);
  }
  if (call.callbackSite != CUPTI_API_ENTER) return;
  if (const std::optional<OptionalKind> kind = records_needed_by(id)) optional_.need(*kind);
  add_needed_records();
  const std::string_view note = note_on_unseen_work(id, call.functionParams);
  if (!note.empty() && !noted_unseen_work_.exchange(true)) {
    channel_.send_texts(wire::Type::note, {"unseen-work", note});
  }
}

void Tracer::on_call(const TracedCalls& api, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (const SettingFunction* setting = api.setting(id)) {
    shielded([&] { settings_.on_call(*setting, call); });
  }
  const bool is_drivers = &api == &*driver_calls_;
  const auto* traced = api.find(id);
  const bool is_launch = traced != nullptr && launches_kernels(traced->kind);
  if (is_drivers && (!is_launch || optional_.is_any_pending()))
    shielded([&] { on_driver_call(id, call); });
  // The calls that another profiler has asked for come here too.
  if (traced == nullptr && !(is_drivers && StreamLog::watches(id) && api.exists(id))) return;
  const bool is_outermost = traced != nullptr && on_traced_call(*traced, call);
  const auto domain = is_drivers ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
  if (failures_.on_call(domain, api[id], is_outermost, call)) pump_->send_now();
}

bool Tracer::on_traced_call(const TracedCalls::Call& traced, const CUpti_CallbackData& call) {
  const void* what = &traced;
  // CUPTI keeps one copy of each kernel's name, and sets the field only for launches.
  if (traced.kind == CallKind::launch && call.symbolName != nullptr) what = call.symbolName;
  if (traced.kind == CallKind::graph_launch && call.functionParams != nullptr) {
    // The runtime's parameters have the same layout.
    what = static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph;
  }
  const auto identity = reinterpret_cast<std::uintptr_t>(what);
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (!records_->enter(traced.kind, identity, call.correlationId)) return false;
    const auto grid = traced.read_grid != nullptr ? traced.read_grid(call.functionParams) : 0;
    stacks_.on_call(traced.kind, identity, grid, call.correlationId);
    if (traced.takes_gpu_memory) stacks_.sample_allocation(call.correlationId);
    if (records_->state() == RecordSwitch::State::on) CallLog::enter();
    return true;
  }
  const auto* result = static_cast<const CUresult*>(call.functionReturnValue);
  const bool is_outermost = CallGate::in_outermost_call();
  if (is_outermost && records_->state() == RecordSwitch::State::on)
    calls_.leave(traced, call.correlationId);
  stacks_.mark_call(call.correlationId, false);
  records_->leave(traced.kind, identity, call.correlationId,
                  result == nullptr || *result == CUDA_SUCCESS);
  return is_outermost;
}

void Tracer::check(CUptiResult result, const char* doing) const {
  if (result == CUPTI_SUCCESS) return;
  throw DriverError{describe_cupti() + " gave " + cupti_.result_text(result) + " on " + doing +
                    ". The driver runs CUDA " + std::to_string(major_version(driver_)) +
                    ": use a CUPTI that is no newer than it and supports this GPU."};
}

std::string Tracer::describe_cupti() const {
  std::uint32_t version = 0;
  cupti_.version(&version);
  Dl_info library{};
  const bool located = ::dladdr(cupti_.library.find("cuptiGetVersion"), &library) != 0;
  return "CUPTI " + std::to_string(version) + " (" +
         (located ? library.dli_fname : cupti_.library.name()) + ")";
}

void Tracer::on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void* data) {
  if (Tracer* tracer = active_tracer) {
    shielded([&] {
      if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        tracer->pump_->cuda_is_ready();
      } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        tracer->on_fatal_error(*static_cast<const CUpti_StateData*>(data));
      } else if (const TracedCalls* api = tracer->calls_of(domain)) {
        const auto& call = *static_cast<const CUpti_CallbackData*>(data);
        tracer->relay_ ? tracer->relay_->on_callback(*api, id, call)
                       : tracer->on_call(*api, id, call);
      }
    });
  }
  sharing::forward(domain, id, data);
}

void Tracer::on_buffer_wanted(std::uint8_t** bytes, std::size_t* size, std::size_t* max_records) {
  std::span<std::uint8_t> buffer;
  shielded([&] {
    // CUPTI before 12.9 crashes when it is refused, so even a forked child gets memory.
    constexpr std::size_t spare = ActivityBuffers::smallest;
    Tracer* tracer = active_tracer;
    buffer =
        tracer != nullptr ? tracer->buffers_.lend() : std::span{new std::uint8_t[spare], spare};
  });
  *bytes = buffer.data();
  *size = buffer.size();
  *max_records = 0;
}

void Tracer::on_buffer_filled(CUcontext, std::uint32_t, std::uint8_t* bytes, std::size_t,
                              std::size_t used) {
  Tracer* tracer = active_tracer;
  if (tracer != nullptr) shielded([&] { tracer->pump_->take_buffer_back(bytes, used); });
}

void Tracer::on_exit() {
  shielded([] {
    if (Tracer* tracer = active_tracer) {
      if (tracer->is_exiting_.exchange(true)) return;
      tracer->note_cost_of_staying();
      tracer->pump_->finish();
    }
    if (Channel* channel = active_channel) channel->drain(exit_timeout);
  });
}

}  // namespace gpuwhy
