// The tracer's part as an Attachment: detaching CUPTI, and attaching it anew.

#include <cstdlib>

#include "tracer/tracer.hpp"

namespace gpuwhy {

void Tracer::prepare_to_detach() {
  // NVIDIA and PyTorch report crashes on graphs in releases up to 12.4, and doubts about 12.6.
  constexpr std::uint32_t cupti_12_8 = 26;
  std::uint32_t version = 0;
  if (cupti_.version(&version) != CUPTI_SUCCESS || version < cupti_12_8 || !cupti_.finalize)
    throw DriverError{"releases before 12.8 cannot be detached safely"};
  auto relay = std::make_unique<CallRelay>(
      *kinds_, *records_, stacks_, failures_, rows_, shared_.buffer,
      [this](auto& api, auto id, auto& call) { on_call(api, id, call); });
  if (!hook_driver(driver_.library, *relay, &relay->quick_launches()))
    throw DriverError{"gpuwhy cannot follow this driver's calls without it"};
  relay_ = std::move(relay);
  pump_->leave_allocations_out();
  records_->detach_with(*this, relay_->quick_launches());
}

bool Tracer::attach_again() {
  // A late callback of the last attachment may have brought its ids back.
  correlations_.on_detach();
  cupti_entry::open();
  if (cupti_.subscribe(&subscriber_, on_callback, nullptr) != CUPTI_SUCCESS) return false;
  avoid_raw_clock();
  // CUPTI may have registered its handlers anew.
  std::atexit(on_exit);
  // Before the callbacks are on, or its calls would count as the job's.
  if (optional_.is_wanted(OptionalKind::migrations)) resume_migrations();
  if (enable_callbacks() != CUPTI_SUCCESS || kinds_->claim() != CUPTI_SUCCESS) {
    cupti_entry::run_alone([this] { cupti_.finalize(); });
    return false;
  }
  // Being finalized or attached makes it drop one record of its own.
  std::size_t dropped = 0;
  cupti_.dropped_records(nullptr, 0U, &dropped);
  return true;
}

/// CUPTI reads migrations only once it has seen managed memory being allocated. Until then it gives
/// none, and takes 2 s to switch them off.
void Tracer::resume_migrations() {
  CUdeviceptr block = 0;
  // Allocating would end a capture.
  if (can_change() && managed_.allocate(&block, 1U, CU_MEM_ATTACH_GLOBAL) == CUDA_SUCCESS) {
    managed_.free(block);
  } else {
    optional_.settle(OptionalKind::migrations, false);
    note_refusal(OptionalKind::migrations, "in later trace windows");
  }
}

Attachment::Outcome Tracer::detach_if_idle(const std::function<void()>& before) {
  if (!can_change()) return Outcome::unknown;
  if (relay_->has_untraced_work()) return Outcome::busy;
  return pump_->finalize_if_idle([&] {
    before();
    cupti_entry::run_alone([this] { cupti_.finalize(); });
    relay_->on_detach();
    streams_.on_detach();
  });
}

/// A GPU that is never idle keeps CUPTI attached too, but then it hides the cost.
void Tracer::note_cost_of_staying() {
  std::string reason = reason_to_stay_;
  if (relay_ && !cupti_entry::is_guarded()) reason = "gpuwhy cannot detach this release of it";
  if (relay_ && records_->is_shared()) reason = "the job's own profiler uses it";
  if (reason.empty() || !records_->has_paused()) return;
  channel_.send_texts(
      wire::Type::note,
      {"stays-attached", "CUPTI stayed attached between trace windows, since " + reason +
                             ". That slows a launch-bound job by about a tenth."});
}

}  // namespace gpuwhy
