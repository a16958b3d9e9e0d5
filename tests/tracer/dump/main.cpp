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
    json.field("process", row.process);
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

void write_tables(JsonWriter& json, const EventSource& events) {
  const std::vector<std::string>& names = events.catalog().names;
  write_rows(json, "ops", events.ops(), [&](const GpuOp& op) {
    json.field("kind", label(op.kind, {"kernel", "copy", "memset"}));
    json.field("name", names[op.name]);
    json.field("gpu", op.gpu);
    json.field("stream", op.stream);
    json.field("correlation", op.correlation);
    json.field("in_graph", op.in_graph);
    json.field("bytes", op.bytes);
    json.field("direction", label(op.direction, {"", "h2d", "d2h", "d2d", "p2p", "h2h"}));
    json.field("pageable", op.pageable);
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
  write_rows(json, "calls", events.calls(), [&](const HostCall& call) {
    json.field("kind", label(call.kind,
                             {"other", "launch", "graph_launch", "async_copy", "blocking_copy",
                              "memset", "sync", "allocation", "compile", "tracer", "queue_full"}));
    json.field("name", names[call.name]);
    json.field("thread", call.thread);
    json.field("correlation", call.correlation);
  });
  write_rows(json, "samples", events.stack_samples(), [&](const StackSample& sample) {
    const std::vector<StackFrame>& stacks = events.catalog().stacks;
    json.field("thread", sample.thread);
    json.field("correlation", sample.correlation);
    std::vector<std::string> frames;
    for (StackId id = sample.stack; id != 0; id = stacks[id].caller) {
      frames.push_back(names[stacks[id].file] + ":" + std::to_string(stacks[id].line) + " " +
                       names[stacks[id].function]);
    }
    json.key("stack").array(frames, [&](const std::string& frame) { json.value(frame); });
  });
  write_rows(json, "ranges", events.ranges(), [&](const Range& range) {
    json.field("name", names[range.name]);
    json.field("thread", range.thread);
  });
  write_rows(json, "memory", events.memory_events(), [&](const MemoryEvent& event) {
    json.field("kind", label(event.kind, {"device", "pinned", "managed"}));
    json.field("bytes", event.bytes);
    json.field("released", event.released);
  });
  write_rows(json, "holes", events.holes(), [&](const Hole& hole) {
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
