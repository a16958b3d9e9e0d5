#include "recording/writer.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "recording/catalog_codec.hpp"
#include "recording/chunk_writer.hpp"
#include "recording/interner.hpp"
#include "recording/row_encoder.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t rows_per_chunk = 16384;
constexpr std::size_t catalog_bytes_per_chunk = 1 << 20;

/// Rows that wait for their chunk. Operations and calls wait by process, because one process's
/// rows repeat and a mix of several does not.
template <class Row>
using PendingRows = std::map<ProcessId, std::vector<Row>>;

template <class Row>
ProcessId lane_of(const Row& row) {
  if constexpr (std::is_same_v<Row, GpuOp> || std::is_same_v<Row, HostCall>) return row.process;
  return 0;
}

}  // namespace

struct RecordingWriter::State {
  State(FileDescriptor file, RunInfo info) : chunks{std::move(file)}, run{std::move(info)} {}

  template <class... Entry>
  void add_entry(const Entry&... entry) {
    entries.add(entry...);
    if (entries.size() >= catalog_bytes_per_chunk) write_catalog();
  }

  void add_note(const Note& note) {
    if (notes.size() >= recording::max_notes) return;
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
    if (entries.size() > 0) chunks.write(new_header(), entries.take());
  }

  template <class Row>
  void write_rows(std::vector<Row>& rows) {
    if (rows.empty()) return;
    add_interned();
    write_catalog();
    recording::normalise<Row>(rows);
    recording::ChunkHeader header = new_header();
    const std::string payload = recording::encode_rows<Row>(rows, header);
    chunks.write(header, payload);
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
  }

  std::mutex mutex;
  recording::ChunkWriter chunks;
  recording::CatalogEncoder entries;
  recording::Interner interner;
  NameId names_added = 1;
  StackId stacks_added = 1;
  RunInfo run;
  std::vector<GpuDescription> gpus;
  std::vector<ProcessInfo> processes;
  std::set<ProcessId> updated;
  std::set<std::pair<std::string, std::string>> notes;
  // Holes come first, so that a cut file does not have the rows around a hole without it.
  std::tuple<PendingRows<Hole>, PendingRows<GpuOp>, PendingRows<HostCall>, PendingRows<Range>,
             PendingRows<StackSample>, PendingRows<MemoryEvent>, PendingRows<GpuReading>,
             PendingRows<HostReading>, PendingRows<L2Call>, PendingRows<ViewCall>>
      pending;
};

RecordingWriter::RecordingWriter(FileDescriptor file, const RunInfo& run)
    : state_{std::make_unique<State>(std::move(file), run)} {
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
}

void RecordingWriter::add_note(const Note& note) {
  const std::lock_guard lock{state_->mutex};
  state_->add_note(note);
}

template <class Row>
void RecordingWriter::append(std::span<const Row> rows) {
  const std::lock_guard lock{state_->mutex};
  if (!state_->chunks.is_open()) return;
  auto& lanes = std::get<PendingRows<Row>>(state_->pending);
  for (const Row& row : rows) {
    std::vector<Row>& lane = lanes[lane_of(row)];
    lane.push_back(row);
    if (lane.size() == rows_per_chunk) state_->write_rows(lane);
  }
}

template void RecordingWriter::append(std::span<const GpuOp>);
template void RecordingWriter::append(std::span<const HostCall>);
template void RecordingWriter::append(std::span<const Range>);
template void RecordingWriter::append(std::span<const StackSample>);
template void RecordingWriter::append(std::span<const MemoryEvent>);
template void RecordingWriter::append(std::span<const Hole>);
template void RecordingWriter::append(std::span<const GpuReading>);
template void RecordingWriter::append(std::span<const HostReading>);
template void RecordingWriter::append(std::span<const L2Call>);
template void RecordingWriter::append(std::span<const ViewCall>);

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
  state.chunks.close();
}

std::optional<std::string> RecordingWriter::failure() const {
  const std::lock_guard lock{state_->mutex};
  return state_->chunks.failure();
}

}  // namespace gpuwhy
