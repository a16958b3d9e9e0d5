#include "tracer/tracer.hpp"

#include <link.h>
#include <unistd.h>

#include <cstdlib>

#include "tracer/cupti_search.hpp"
#include "tracer/guest.hpp"
#include "tracer/range_log.hpp"
#include "tracer/rank.hpp"

namespace gpuwhy {
namespace {

// How long an exiting job waits for a `run` that takes nothing from the socket.
constexpr std::chrono::seconds exit_patience{2};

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

void give_up(Channel& channel, const wire::Progress& progress, std::string_view note_id,
             const std::string& reason) {
  channel.send_texts(wire::Type::note, {note_id, "Cannot trace kernels: " + reason});
  channel.send(wire::Type::progress, bytes_of_one(progress));
}

}  // namespace

void Tracer::attach() {
  static std::atomic<bool> attempted = false;
  const char* socket_name = std::getenv(wire::socket_variable);
  if (socket_name == nullptr || attempted.exchange(true)) return;

  // Were one of our threads making it during a fork, the child would wait for it forever.
  RangeLog::instance();

  const Nanos attached = wire::now();
  auto opening = std::make_unique<Channel>(
      socket_name, wire::Hello{wire::version, static_cast<std::uint32_t>(::getpid()), attached});
  if (!opening->open()) return;
  Channel& channel = *(active_channel = opening.release());
  ::pthread_atfork(nullptr, nullptr, let_go_after_fork);
  const std::optional<int> rank = rank_from_environment();
  channel.send_texts(wire::Type::process,
                     {program_invocation_short_name, rank ? std::to_string(*rank) : ""});

  try {
    auto* tracer = new Tracer{channel, attached};
    if (tracer->subscribe()) {
      tracer->start();
    } else {
      delete tracer;
      give_up(channel, {attached, wire::State::other_profiler}, "other-profiler",
              "another profiler or debugger is using CUPTI. Run the job without it, or give that "
              "tool's trace to `gpuwhy report`.");
    }
  } catch (const std::exception& error) {
    give_up(channel, {attached, wire::State::unable}, "no-cupti", error.what());
  }
  // Registered after CUPTI's own handlers, so that it runs before them.
  std::atexit(on_exit);
}

Tracer::Tracer(Channel& channel, Nanos attached)
    : channel_{channel}, attached_{attached}, cupti_{open_cupti(major_version(driver_))} {}

bool Tracer::subscribe() {
  const CUptiResult result = cupti_.subscribe(&subscriber_, on_callback, nullptr);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return false;
  check(result, "subscribing");
  return true;
}

void Tracer::start() {
  runtime_calls_.emplace(cupti_, CUPTI_CB_DOMAIN_RUNTIME_API);
  driver_calls_.emplace(cupti_, CUPTI_CB_DOMAIN_DRIVER_API);
  pump_.emplace(cupti_, driver_, *runtime_calls_, *driver_calls_, stacks_, settings_, channel_,
                attached_);
  active_tracer = this;
  try {
    for (const auto id :
         {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED}) {
      check(cupti_.enable_callback(1U, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id),
            "enabling callbacks");
    }
    check(cupti_.register_buffer_callbacks(on_buffer_wanted, on_buffer_filled),
          "registering buffers");
    check(switch_records(true), "enabling records");
    pump_->start();
  } catch (const std::exception&) {
    // Half a trace would pass what it lacks off as idle time.
    switch_records(false);
    cupti_.unsubscribe(subscriber_);
    active_tracer = nullptr;
    throw;
  }
  channel_.send_texts(wire::Type::cupti, {describe_cupti()});
  shielded([this] { sample_stacks(); });
  for (const SettingFunction& function : setting_functions()) {
    cupti_.enable_callback(1U, subscriber_, function.domain, function.id);
  }
}

void Tracer::sample_stacks() {
  stacks_.start();
  const auto watch = [this](CUpti_CallbackDomain domain, const TracedCalls& calls) {
    for (const auto& call : calls.list()) {
      if (stacks_.wants(call.kind)) cupti_.enable_callback(1U, subscriber_, domain, call.id);
    }
  };
  watch(CUPTI_CB_DOMAIN_RUNTIME_API, *runtime_calls_);
  watch(CUPTI_CB_DOMAIN_DRIVER_API, *driver_calls_);
}

void Tracer::on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const CUpti_CallbackData& call) {
  settings_.on_call(domain, id, call);
  if (call.callbackSite != CUPTI_API_ENTER) return;
  const auto& calls = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? runtime_calls_ : driver_calls_;
  const TracedCalls::Call* traced = calls->find(id);
  if (traced == nullptr) return;
  // CUPTI keeps one copy of each kernel's name, and sets the field only for launches.
  const bool is_named = traced->kind == CallKind::launch && call.symbolName != nullptr;
  const void* what = is_named ? static_cast<const void*>(call.symbolName) : traced;
  stacks_.on_call(traced->kind, reinterpret_cast<std::uintptr_t>(what), call.correlationId);
}

CUptiResult Tracer::switch_records(bool on) const {
  CUptiResult failure = CUPTI_SUCCESS;
  const auto note = [&](CUptiResult result) {
    if (failure == CUPTI_SUCCESS) failure = result;
  };
  const auto switch_kinds = [&](std::initializer_list<CUpti_ActivityKind> kinds) {
    for (const auto kind : kinds) note(on ? cupti_.enable(kind) : cupti_.disable(kind));
  };
  switch_kinds({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
                CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_OVERHEAD});
  if (cupti_.enable_runtime_api && cupti_.enable_driver_api) {
    note(cupti_.enable_driver_api(Pump::probe_call, on));
    for (const auto& call : runtime_calls_->list()) note(cupti_.enable_runtime_api(call.id, on));
    for (const auto& call : driver_calls_->list()) note(cupti_.enable_driver_api(call.id, on));
  } else {
    // Early releases of CUPTI 12 record every call or none; the translator drops the rest.
    switch_kinds({CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER});
  }
  return failure;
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
  const bool located = ::dladdr(cupti_.library.find("cuptiSubscribe"), &library) != 0;
  return "CUPTI " + std::to_string(version) + " (" +
         (located ? library.dli_fname : cupti_.library.name()) + ")";
}

void Tracer::on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void* data) {
  Tracer* tracer = active_tracer;
  if (tracer == nullptr) return;
  shielded([&] {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) return tracer->pump_->cuda_is_ready();
    tracer->on_call(domain, id, *static_cast<const CUpti_CallbackData*>(data));
  });
}

void Tracer::on_buffer_wanted(std::uint8_t** bytes, std::size_t* size, std::size_t* max_records) {
  std::span<std::uint8_t> buffer;
  shielded([&] {
    // CUPTI before 12.9 crashes when it is refused, so even a forked child gets memory.
    constexpr std::size_t spare = ActivityBuffers::smallest;
    Tracer* tracer = active_tracer;
    buffer = tracer != nullptr ? tracer->pump_->lend_buffer()
                               : std::span{new std::uint8_t[spare], spare};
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
    if (Tracer* tracer = active_tracer) tracer->pump_->finish();
    if (Channel* channel = active_channel) channel->drain(exit_patience);
  });
}

}  // namespace gpuwhy
