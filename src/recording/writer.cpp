#include "recording/writer.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "gpuwhy/error.hpp"
#include "recording/bounded_file.hpp"
#include "recording/catalog_codec.hpp"
#include "recording/interner.hpp"
#include "recording/row_encoder.hpp"

namespace gpuwhy {
namespace {

/// Rows that wait for their chunk.
template <class Row>
using PendingRows = std::map<ProcessId, std::vector<Row>>;

}  // namespace

struct RecordingWriter::State {
  State(FileDescriptor opened, RunInfo info, const WriterOptions& options)
      : file{std::move(opened), options.bound},
        // Thinning adds a note.
        most_notes{recording::max_notes - (options.bound || options.keeps_quick_copy ? 1 : 0)},
        run{std::move(info)} {
    if (options.bound) most_unflushed_bytes = options.bound->most.bytes / 16;
    if (!options.keeps_quick_copy) return;
    try {
      const SizeBound bound = bound_of_quick_copy();
      quick_copy.emplace(bound.make_file(), bound);
    } catch (const Error&) {
      // The file itself will do, only more slowly.
    }
  }

  void write_chunk(recording::ChunkHeader header, std::string_view payload) {
    const std::string_view stored = packer.pack(header, payload);
    file.write(header, stored);
    unflushed_bytes += stored.size();
    if (!quick_copy) return;
    quick_copy->write(header, stored);
    if (quick_copy->failure()) quick_copy.reset();
  }

  template <class... Entry>
  void add_entry(const Entry&... entry) {
    entries.add(entry...);
    if (entries.size() >= recording::catalog_bytes_per_chunk) write_catalog();
  }

  void add_note(const Note& note) {
    if (notes.size() >= most_notes) return;
    if (notes.emplace(note.id, note.text).second) add_entry(note);
  }

  void add_interned() {
    for (; names_added < interner.names().size(); ++names_added) {
      add_entry(names_added, interner.names()[names_added]);
    }
    for (; stacks_added < interner.stacks().size(); ++stacks_added) {
      add_entry(stacks_added, interner.stacks()[stacks_added]);
    }
    for (const Note& note : interner.notes()) add_note(note);
  }

  recording::ChunkHeader new_header() const {
    return {.gpus = static_cast<std::uint16_t>(gpus.size()),
            .processes = static_cast<std::uint16_t>(processes.size())};
  }

  void write_catalog() {
    if (entries.size() > 0) write_chunk(new_header(), entries.take());
  }

  template <class Row>
  void write_rows(std::vector<Row>& rows) {
    if (rows.empty()) return;
    add_interned();
    write_catalog();
    recording::normalise<Row>(rows);
    recording::ChunkHeader header = new_header();
    const std::string payload = recording::encode_rows<Row>(rows, header);
    write_chunk(header, payload);
    rows.clear();
  }

  template <class Row>
  void write_table(PendingRows<Row>& lanes) {
    for (auto& lane : lanes) write_rows(lane.second);
    lanes.clear();
  }

  void flush() {
    std::apply([this](auto&... table) { (this->write_table(table), ...); }, pending);
    add_interned();
    for (const ProcessId id : updated) add_entry(id, processes[id]);
    updated.clear();
    write_catalog();
    unflushed_bytes = 0;
  }

  std::mutex mutex;
  recording::ChunkPacker packer;
  recording::BoundedFile file;
  std::optional<recording::BoundedFile> quick_copy;
  std::size_t most_notes;
  recording::CatalogEncoder entries;
  recording::Interner interner;
  NameId names_added = 1;
  StackId stacks_added = 1;
  RunInfo run;
  std::vector<GpuDescription> gpus;
  std::vector<ProcessInfo> processes;
  std::set<ProcessId> updated;
  std::set<std::pair<std::string, std::string>> notes;
  ByTable<PendingRows> pending;
  std::uint64_t unflushed_bytes = 0;
  std::uint64_t most_unflushed_bytes = UINT64_MAX;
};

RecordingWriter::RecordingWriter(FileDescriptor file, const RunInfo& run,
                                 const WriterOptions& options)
    : state_{std::make_unique<State>(std::move(file), run, options)} {
  state_->add_entry(run);
  state_->write_catalog();
}

RecordingWriter::~RecordingWriter() {
  try {
    flush();
  } catch (const std::exception&) {
    // What is on disk is a valid recording without the pending rows.
  }
}

NameId RecordingWriter::intern(std::string_view name) {
  const std::lock_guard lock{state_->mutex};
  return state_->interner.intern(name);
}

StackId RecordingWriter::intern(const StackFrame& frame) {
  const std::lock_guard lock{state_->mutex};
  return state_->interner.intern(frame);
}

GpuId RecordingWriter::describe_gpu(const GpuDescription& gpu) {
  const std::lock_guard lock{state_->mutex};
  auto& gpus = state_->gpus;
  const auto same = [&](const GpuDescription& known) {
    return known.uuid == gpu.uuid && (!gpu.uuid.empty() || known.index == gpu.index);
  };
  const auto id = static_cast<GpuId>(std::find_if(gpus.begin(), gpus.end(), same) - gpus.begin());
  if (id == recording::max_gpus) {
    state_->add_note({"too-many-gpus", "There were too many GPUs, so the last ones are merged."});
    return id - 1;
  }
  const bool is_new = id == gpus.size();
  if (is_new) gpus.emplace_back();
  const GpuDescription before = gpus[id];
  recording::fill_unknown(gpus[id], gpu);
  if (is_new || gpus[id] != before) state_->add_entry(id, gpus[id]);
  return id;
}

ProcessId RecordingWriter::add_process(const ProcessInfo& process) {
  const std::lock_guard lock{state_->mutex};
  const auto id = static_cast<ProcessId>(state_->processes.size());
  if (id == recording::max_processes) {
    state_->add_note(
        {"too-many-processes", "There were too many processes, so the last ones are merged."});
    return id - 1;
  }
  state_->processes.push_back(process);
  state_->add_entry(id, process);
  return id;
}

void RecordingWriter::update_process(ProcessId id, const ProcessInfo& process) {
  const std::lock_guard lock{state_->mutex};
  if (id >= state_->processes.size() || state_->processes[id] == process) return;
  state_->processes[id] = process;
  state_->updated.insert(id);
  // Thinning keeps all that follows a process's `whole_until` in the file.
  if (state_->unflushed_bytes > state_->most_unflushed_bytes) state_->flush();
}

void RecordingWriter::add_note(const Note& note) {
  const std::lock_guard lock{state_->mutex};
  state_->add_note(note);
}

void RecordingWriter::mark_settings_lost() {
  const std::lock_guard lock{state_->mutex};
  state_->add_entry(recording::LostSettings{});
}

void RecordingWriter::append_rows(TableNumber table, const void* first, std::size_t count) {
  const std::lock_guard lock{state_->mutex};
  if (!state_->file.is_open() && !state_->quick_copy) return;
  with_table(table, [&]<class Row>() {
    auto& lanes = std::get<PendingRows<Row>>(state_->pending);
    for (const Row& row : std::span{static_cast<const Row*>(first), count}) {
      std::vector<Row>& lane = lanes[recording::lane_of(row)];
      lane.push_back(row);
      if (lane.size() == recording::rows_per_chunk) state_->write_rows(lane);
    }
  });
}

void RecordingWriter::flush() {
  const std::lock_guard lock{state_->mutex};
  state_->flush();
}

void RecordingWriter::finish(const RunEnd& end) {
  const std::lock_guard lock{state_->mutex};
  State& state = *state_;
  state.flush();
  // A second copy, so that damage near the start does not cost the run its identity.
  state.add_entry(state.run);
  for (std::size_t id = 0; id < state.gpus.size(); ++id) {
    state.add_entry(static_cast<GpuId>(id), state.gpus[id]);
  }
  for (std::size_t id = 0; id < state.processes.size(); ++id) {
    state.add_entry(static_cast<ProcessId>(id), state.processes[id]);
  }
  state.add_entry(end);
  state.write_catalog();
  state.file.close();
  if (state.quick_copy) state.quick_copy->close();
}

FileDescriptor RecordingWriter::quick_copy() {
  const std::lock_guard lock{state_->mutex};
  state_->flush();
  return state_->quick_copy ? state_->quick_copy->readable() : state_->file.readable();
}

bool RecordingWriter::is_slow_to_report_on() const {
  const std::lock_guard lock{state_->mutex};
  const RecordingSize quick = bound_of_quick_copy().thin_at;
  return state_->quick_copy && state_->file.size().exceeds({2 * quick.bytes, 2 * quick.rows});
}

std::optional<std::string> RecordingWriter::failure() const {
  const std::lock_guard lock{state_->mutex};
  return state_->file.failure();
}

}  // namespace gpuwhy
