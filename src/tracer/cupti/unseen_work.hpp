#pragma once

#include <optional>
#include <string_view>

#include "model/catalog.hpp"
#include "tracer/cupti/optional_records.hpp"
#include "vendor/cupti.hpp"

// GPU work of which the tracer gets no record, and which would pass for idle time.
namespace gpuwhy {

bool may_lead_to_unseen_work(CUpti_CallbackId driver_call);

/// What the report must say after this call, or else nothing.
std::string_view note_on_unseen_work(CUpti_CallbackId driver_call, const void* parameters);

/// The records without which this call leads to such work.
std::optional<OptionalKind> records_needed_by(CUpti_CallbackId driver_call);

Note note_on_refusal(OptionalKind kind, const std::string& reason);

}  // namespace gpuwhy
