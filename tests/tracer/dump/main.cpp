// Prints a recording's rows as JSON, so that tests can check what was collected, unanalysed.

#include <cstdio>

#include "recording/open.hpp"
#include "render/json_writer.hpp"

namespace gpuwhy {
namespace {

template <class Row, class WriteFields>
void write_rows(JsonWriter& json, const char* key, Rows<Row> rows, const WriteFields& fields) {
  std::vector<Row> all;
  for (Cursor<Row> cursor{std::move(rows)}; const Row* row = cursor.next();) all.push_back(*row);
  json.key(key).objects(all, [&](const Row& row) {
    json.field("start", row.start);
    if constexpr (requires { row.end; }) json.field("end", row.end);
    if constexpr (HasProcess<Row>) json.field("process", row.process);
    fields(row);
  });
}

template <class Enumeration>
const char* label(Enumeration value, std::initializer_list<const char*> labels) {
  return std::data(labels)[static_cast<std::size_t>(value)];
}

void write_catalog(JsonWriter& json, const Catalog& catalog) {
  json.field("complete", catalog.complete);
  json.key("command").array(catalog.run.command, [&](const auto& word) { json.value(word); });
  json.field("rank", catalog.run.rank);
  if (catalog.end) {
    json.field("wall", catalog.end->wall);
    json.field("exit_code", catalog.end->exit_code);
    json.field("signal", catalog.end->signal);
  }
  json.key("notes").object([&] {
    for (const Note& note : catalog.notes) json.field(note.id, note.text);
  });
  json.key("gpus").objects(catalog.gpus, [&](const GpuDescription& gpu) {
    json.field("uuid", gpu.uuid);
    json.field("model", gpu.model);
    json.field("sm_count", gpu.sm_count);
    json.field("compute_capability", gpu.compute_capability);
  });
  json.key("processes").objects(catalog.processes, [&](const ProcessInfo& process) {
    json.field("pid", process.pid);
    json.field("name", process.name);
    json.field("rank", process.rank);
    json.field("cupti", process.cupti);
    json.field("whole_until", process.whole_until);
    json.field("ended", process.ended);
  });
}

void write_stack(JsonWriter& json, StackId innermost, const Catalog& catalog) {
  std::vector<std::string> frames;
  std::vector<std::string> own_files;
  std::vector<std::string> modules;
  for (StackId id = innermost; id != 0; id = catalog.stacks[id].caller) {
    const StackFrame& frame = catalog.stacks[id];
    if (frame.users_own) own_files.push_back(catalog.names[frame.file]);
    if (catalog.names[frame.file] == module_frame_file) {
      modules.insert(modules.begin(),
                     catalog.names[frame.function] + " " + catalog.names[frame.scope]);
    }
    frames.push_back(catalog.names[frame.file] + ":" + std::to_string(frame.line) + " " +
                     catalog.names[frame.function]);
  }
  json.key("stack").array(frames, [&](const std::string& frame) { json.value(frame); });
  json.key("modules").array(modules, [&](const std::string& module) { json.value(module); });
  json.key("own_files").array(own_files, [&](const std::string& file) { json.value(file); });
}

void write_tables(JsonWriter& json, const EventSource& events) {
  const std::vector<std::string>& names = events.catalog().names;
  write_rows(json, "ops", events.rows<GpuOp>(), [&](const GpuOp& op) {
    json.field("kind", label(op.kind, {"kernel", "copy", "memset"}));
    json.field("name", names[op.name]);
    json.field("gpu", op.gpu);
    json.field("stream", op.stream);
    json.field("correlation", op.correlation);
    json.field("in_graph", op.in_graph);
    json.field("bytes", op.bytes);
    json.field("direction", label(op.direction, {"", "h2d", "d2h", "d2d", "p2p", "h2h"}));
    json.field("pageable", op.pageable);
    json.field("migration", label(op.migration, {"", "fault", "other"}));
    const LaunchShape& shape = op.shape;
    const std::initializer_list<std::uint32_t> figures{shape.grid[0],
                                                       shape.grid[1],
                                                       shape.grid[2],
                                                       shape.block[0],
                                                       shape.block[1],
                                                       shape.block[2],
                                                       shape.registers_per_thread,
                                                       shape.shared_bytes};
    json.key("shape").array(figures, [&](std::uint32_t figure) { json.value(figure); });
  });
  write_rows(json, "calls", events.rows<HostCall>(), [&](const HostCall& call) {
    json.field("kind", label(call.kind,
                             {"other", "launch", "graph_launch", "async_copy", "blocking_copy",
                              "memset", "sync", "allocation", "compile", "tracer", "queue_full"}));
    json.field("name", names[call.name]);
    json.field("thread", call.thread);
    json.field("correlation", call.correlation);
  });
  write_rows(json, "samples", events.rows<StackSample>(), [&](const StackSample& sample) {
    json.field("thread", sample.thread);
    json.field("correlation", sample.correlation);
    write_stack(json, sample.stack, events.catalog());
  });
  write_rows(json, "settings", events.rows<JobSetting>(), [&](const JobSetting& setting) {
    json.field("name", names[setting.name]);
    json.field("value", names[setting.value]);
    json.field("where", names[setting.where]);
  });
  write_rows(json, "workers", events.rows<WorkerSample>(), [&](const WorkerSample& sample) {
    json.field("pid", sample.pid);
    json.field("state", label(sample.state, {"sleeping", "running", "disk_wait"}));
    write_stack(json, sample.stack, events.catalog());
  });
  write_rows(json, "ranges", events.rows<Range>(), [&](const Range& range) {
    json.field("name", names[range.name]);
    json.field("thread", range.thread);
    json.field("is_operator", range.kind == RangeKind::framework_operator);
    json.field("is_backward", range.is_backward);
    json.field("sequence", range.sequence);
    json.field("inputs", names[range.inputs]);
  });
  write_rows(json, "memory", events.rows<MemoryEvent>(), [&](const MemoryEvent& event) {
    json.field("kind", label(event.kind, {"device", "pinned", "managed"}));
    json.field("bytes", event.bytes);
    json.field("released", event.released);
  });
  write_rows(json, "logged_steps", events.rows<LoggedStep>(), [&](const LoggedStep& step) {
    json.field("launches", step.launches);
    json.field("steps", step.steps);
  });
  write_rows(json, "dependencies", events.rows<Dependency>(), [&](const Dependency& row) {
    json.field("kind", label(row.kind, {"event_record", "stream_wait", "event_sync", "stream_sync",
                                        "device_sync"}));
    json.field("stream", row.stream);
    json.field("event", row.event);
    json.field("correlation", row.correlation);
  });
  write_rows(json, "uploads", events.rows<CheckedUpload>(), [&](const CheckedUpload& row) {
    json.field("repeat", row.repeat ? label(*row.repeat, {"unchanged", "round_trip"}) : "new");
    json.field("correlation", row.correlation);
  });
  write_rows(json, "suspensions", events.rows<Suspension>(), [](const Suspension&) {});
  write_rows(json, "holes", events.rows<Hole>(), [&](const Hole& hole) {
    json.field("reason",
               label(hole.reason, {"dropped", "switched_off", "other_profiler", "damaged", "cut"}));
    json.field("lost_records", hole.lost_records);
    json.field("launches", hole.launches);
  });
}

}  // namespace
}  // namespace gpuwhy

int main(int argc, char** argv) try {
  const auto events = gpuwhy::open_events(argc == 2 ? argv[1] : "");
  gpuwhy::JsonWriter json;
  json.object([&] {
    gpuwhy::write_catalog(json, events->catalog());
    gpuwhy::write_tables(json, *events);
  });
  std::fputs(json.finish().c_str(), stdout);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
