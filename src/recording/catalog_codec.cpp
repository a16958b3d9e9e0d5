#include "recording/catalog_codec.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "model/event_source.hpp"
#include "recording/format.hpp"
#include "recording/older_notes.hpp"

namespace gpuwhy::recording {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// The numbers in this file are stored in recordings: add new ones, and never reuse one.

enum Entry : unsigned { run = 1, end, note, gpu, process, stack, name, lost_settings };

/// Of the entries that are items of a list.
constexpr unsigned id_field = 1;
/// Of a note. It is always written, so a note without it is from an older release.
constexpr unsigned limits_comparison_field = 4;

template <class Actual, class Plain>
concept Is = std::same_as<std::remove_const_t<Actual>, Plain>;

void visit_fields(Is<RunInfo> auto& info, auto field) {
  field(2, info.origin);
  field(3, info.command);
  field(4, info.hostname);
  field(5, info.gpuwhy_version);
  field(6, info.started_unix_ns);
  field(7, info.cpu_cores);
  field(8, info.rank);
  field(9, info.job_id);
  field(10, info.visible_devices);
  field(11, info.steps.range_name);
  field(12, info.steps.items_per_step);
  field(13, info.steps.item_name);
  field(14, info.world_size);
}

void visit_fields(Is<RunEnd> auto& info, auto field) {
  field(2, info.wall);
  field(3, info.exit_code);
  field(4, info.signal);
  field(5, info.cpu_s);
  field(6, info.peak_rss_bytes);
}

void visit_fields(Is<Note> auto& info, auto field) {
  field(2, info.id);
  field(3, info.text);
  field(limits_comparison_field, info.limits_comparison);
}

void visit_fields(Is<GpuDescription> auto& info, auto field) {
  field(2, info.index);
  field(3, info.model);
  field(4, info.uuid);
  field(5, info.bus_id);
  field(6, info.memory_total_bytes);
  field(7, info.sm_count);
  field(8, info.compute_capability);
  field(9, info.max_sm_clock_mhz);
  field(10, info.visible_to_job);
  field(11, info.max_window_bytes);
  field(12, info.max_set_aside_bytes);
  field(13, info.under_mps);
}

void visit_fields(Is<ProcessInfo> auto& info, auto field) {
  field(2, info.pid);
  field(3, info.name);
  field(4, info.rank);
  field(5, info.cupti);
  field(6, info.whole_until);
  field(7, info.ended);
}

void visit_fields(Is<StackFrame> auto& frame, auto field) {
  field(2, frame.caller);
  field(3, frame.file);
  field(4, frame.function);
  field(5, frame.source);
  field(6, frame.line);
  field(7, frame.users_own);
  field(8, frame.generator);
  field(9, frame.scope);
}

void visit_fields(Is<std::string> auto& text, auto field) { field(2, text); }

template <class Integer>
void put_field(pbf_writer& message, unsigned number, Integer value) {
  message.add_uint64(number, static_cast<std::uint64_t>(value));
}
void put_field(pbf_writer& message, unsigned number, double value) {
  message.add_double(number, value);
}
void put_field(pbf_writer& message, unsigned number, const std::string& text) {
  if (!text.empty()) message.add_bytes(number, text.data(), std::min(text.size(), max_text_bytes));
}
void put_field(pbf_writer& message, unsigned number, const std::vector<std::string>& words) {
  std::size_t total = 0;
  for (const std::string& word : words) {
    const std::size_t size = std::min(word.size(), max_text_bytes);
    total += size + 1;
    if (total > max_command_bytes) break;
    message.add_bytes(number, word.data(), size);
  }
}
template <class Value>
void put_field(pbf_writer& message, unsigned number, const std::optional<Value>& value) {
  if (value) put_field(message, number, *value);
}

// Each of these takes the message's current field, or returns false if it has another type.

template <class Integer>
bool get_field(pbf_reader& message, Integer& value) {
  if (message.wire_type() != pbf_wire_type::varint) return false;
  value = static_cast<Integer>(message.get_uint64());
  return true;
}
bool get_field(pbf_reader& message, std::string& text) {
  if (message.wire_type() != pbf_wire_type::length_delimited) return false;
  const protozero::data_view bytes = message.get_view();
  text.assign(bytes.data(), std::min(bytes.size(), max_text_bytes));
  return true;
}
bool get_field(pbf_reader& message, std::vector<std::string>& words) {
  return words.size() < max_command_bytes && get_field(message, words.emplace_back());
}
bool get_field(pbf_reader& message, std::optional<double>& value) {
  if (message.wire_type() != pbf_wire_type::fixed64) return false;
  if (const double number = message.get_double(); std::isfinite(number)) value = number;
  return true;
}
template <class Integer>
bool get_field(pbf_reader& message, std::optional<Integer>& value) {
  return message.wire_type() == pbf_wire_type::varint && get_field(message, value.emplace());
}

template <class Item>
void put_entry(std::string& payload, Entry entry, std::uint32_t id, const Item& item) {
  std::string bytes;
  pbf_writer message{bytes};
  if (id != 0) put_field(message, id_field, id);
  visit_fields(item,
               [&](unsigned number, const auto& value) { put_field(message, number, value); });
  pbf_writer{payload}.add_message(entry, bytes);
}

template <class Item>
std::pair<std::uint64_t, Item> get_entry(std::string_view bytes) {
  std::pair<std::uint64_t, Item> entry{};
  pbf_reader message{bytes.data(), bytes.size()};
  while (message.next()) {
    const unsigned tag = message.tag();
    bool taken = tag == id_field && get_field(message, entry.first);
    visit_fields(entry.second, [&](unsigned number, auto& value) {
      if (number == tag) taken = get_field(message, value);
    });
    if (!taken) message.skip();
  }
  return entry;
}

template <class Item>
bool place(std::vector<Item>& list, std::pair<std::uint64_t, Item> entry, std::size_t limit,
           const Item& filler = {}) {
  if (entry.first >= limit) return false;
  if (entry.first >= list.size()) list.resize(entry.first + 1, filler);
  list[entry.first] = std::move(entry.second);
  return true;
}

void limit_time(Nanos& time) { time = std::clamp(time, -max_time, max_time); }

}  // namespace

void CatalogEncoder::add(const RunInfo& run) { put_entry(payload_, Entry::run, 0, run); }
void CatalogEncoder::add(const RunEnd& end) { put_entry(payload_, Entry::end, 0, end); }
void CatalogEncoder::add(const Note& note) { put_entry(payload_, Entry::note, 0, note); }
void CatalogEncoder::add(GpuId id, const GpuDescription& gpu) {
  put_entry(payload_, Entry::gpu, id, gpu);
}
void CatalogEncoder::add(ProcessId id, const ProcessInfo& process) {
  put_entry(payload_, Entry::process, id, process);
}
void CatalogEncoder::add(StackId id, const StackFrame& frame) {
  put_entry(payload_, Entry::stack, id, frame);
}
void CatalogEncoder::add(NameId id, std::string_view name) {
  put_entry(payload_, Entry::name, id, std::string{name});
}
void CatalogEncoder::add(LostSettings) {
  pbf_writer{payload_}.add_message(Entry::lost_settings, std::string{});
}

std::string CatalogEncoder::take() { return std::exchange(payload_, {}); }

bool CatalogDecoder::read(std::string_view payload) try {
  pbf_reader message{payload.data(), payload.size()};
  while (message.next()) {
    if (message.wire_type() != pbf_wire_type::length_delimited) {
      message.skip();
      continue;
    }
    const unsigned field = message.tag();
    const protozero::data_view entry = message.get_view();
    if (!read_entry(field, {entry.data(), entry.size()})) return false;
  }
  return true;
} catch (const protozero::exception&) {
  return false;
}

bool CatalogDecoder::read_entry(unsigned field, std::string_view message) {
  switch (field) {
    case Entry::run:
      catalog_.run = get_entry<RunInfo>(message).second;
      if (catalog_.run.origin > Origin::nsight_export) catalog_.run.origin = Origin::recording;
      return true;
    case Entry::end:
      catalog_.end = get_entry<RunEnd>(message).second;
      return true;
    case Entry::note:
      if (catalog_.notes.size() >= max_notes) return false;
      catalog_.notes.push_back(get_entry<Note>(message).second);
      if (!pbf_reader{message.data(), message.size()}.next(limits_comparison_field)) {
        migrate_older_note(catalog_.notes.back(), catalog_);
      }
      return true;
    case Entry::lost_settings:
      catalog_.lost_settings = true;
      return true;
    case Entry::gpu:
      return place(catalog_.gpus, get_entry<GpuDescription>(message), max_gpus);
    case Entry::process:
      return place(catalog_.processes, get_entry<ProcessInfo>(message), max_processes);
    case Entry::stack:
      return place(catalog_.stacks, get_entry<StackFrame>(message), max_stacks);
    case Entry::name: {
      auto entry = get_entry<std::string>(message);
      name_bytes_ += entry.second.size();
      return name_bytes_ <= max_name_bytes &&
             place(catalog_.names, std::move(entry), max_names, std::string{lost_name});
    }
    default:
      return true;
  }
}

std::optional<Nanos> CatalogDecoder::whole_until() const {
  std::optional<Nanos> least;
  for (const ProcessInfo& info : catalog_.processes) {
    if (info.whole_until && !info.ended && (!least || info.whole_until < least)) {
      least = info.whole_until;
    }
  }
  if (least) limit_time(*least);
  return least;
}

Catalog CatalogDecoder::finish() {
  catalog_.names.front().clear();
  catalog_.stacks.front() = {};
  for (std::size_t id = 1; id < catalog_.stacks.size(); ++id) {
    StackFrame& frame = catalog_.stacks[id];
    if (frame.caller >= id) frame.caller = 0;
    for (NameId* text : {&frame.file, &frame.function, &frame.source, &frame.scope}) {
      if (*text >= catalog_.names.size()) *text = 0;
    }
  }
  for (ProcessInfo& info : catalog_.processes) {
    if (info.whole_until) limit_time(*info.whole_until);
    if (info.ended) limit_time(*info.ended);
  }
  if (catalog_.end) limit_time(catalog_.end->wall);
  return std::move(catalog_);
}

void fill_unknown(GpuDescription& gpu, const GpuDescription& more) {
  // Unknown fields are not encoded, and of two equal fields the later one counts.
  std::string bytes;
  pbf_writer message{bytes};
  const auto put = [&](unsigned number, const auto& value) { put_field(message, number, value); };
  visit_fields(more, put);
  visit_fields(gpu, put);
  gpu = get_entry<GpuDescription>(bytes).second;
}

}  // namespace gpuwhy::recording
