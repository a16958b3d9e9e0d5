#include "render/diff/diff_formats.hpp"
#include "render/json_fields.hpp"
#include "render/peak_memory.hpp"
#include "render/time_parts.hpp"

namespace gpuwhy {
namespace {

void write_time_change(JsonWriter& json, const TimeChange& time) {
  constexpr std::string_view bases[] = {"item", "step", "span", "wall"};
  json.field("basis", bases[static_cast<int>(time.basis)]);
  json.field("before_s", time.before_s);
  json.field("after_s", time.after_s);
  json.field("change", time.change);
  json.field("change_low", time.low);
  json.field("change_high", time.high);
  json.field("verdict", time.is_slower() ? "slower" : time.is_faster() ? "faster" : "within-noise");
  const auto write_seconds = [&](double seconds) { json.value(seconds); };
  json.key("before_runs_s").array(time.before_runs_s, write_seconds);
  json.key("after_runs_s").array(time.after_runs_s, write_seconds);
  json.field("spread", time.spread);
  json.field("drift", time.drift);
}

void write_compared_run(JsonWriter& json, const Report& report) {
  json.key("command").array(report.command, [&](const std::string& word) { json.value(word); });
  json.field("step_s", report.steps ? std::optional{report.steps->mean_s} : std::nullopt);
  json.field("gpu_utilization", report.stats.gpu_utilization);
  json.field("peak_memory_bytes", peak_gpu_memory(report));
  json.field("peak_allocated_bytes", peak_allocated(report));
  json.field("peak_rss_bytes", report.peak_rss_bytes);
  json.key("shares");
  if (report.steady.traced() <= 0) return json.null();
  json.object([&] {
    for (const TimePart& part : time_parts(report.steady)) json.field(part.id, part.share);
  });
}

}  // namespace

std::string diff_json(const Comparison& runs) {
  JsonWriter json;
  const auto write_text = [&](const std::string& text) { json.value(text); };
  json.object([&] {
    json.field("schema", 1);
    json.key("time").object_or_null(runs.time,
                                    [&](const TimeChange& time) { write_time_change(json, time); });
    json.key("gate").object_or_null(runs.gate, [&](const Gate& gate) {
      json.field("allowed_change", gate.allowed_change);
      json.field("failed", gate.failed);
      json.field("conclusive", gate.is_conclusive);
    });
    json.key("before").object([&] { write_compared_run(json, runs.before); });
    json.key("after").object([&] { write_compared_run(json, runs.after); });
    json.key("fixed_findings").array(runs.fixed_findings, write_text);
    json.key("new_findings").array(runs.new_findings, write_text);
    json.key("notes").objects(runs.notes, [&](const Note& note) { write_fields(json, note); });
    const auto write_change = [&](const CodeChange& change) { write_fields(json, change); };
    json.key("lines").objects(runs.code.lines, write_change);
    json.key("modules").objects(runs.code.modules, write_change);
    json.field("kernels_per_step", runs.kernels_per_step);
    json.key("kernels").objects(runs.kernels, [&](const KernelChange& kernel) {
      json.field("name", kernel.name);
      json.field("before_s", kernel.before.time_s);
      json.field("after_s", kernel.after.time_s);
      json.field("before_count", kernel.before.count);
      json.field("after_count", kernel.after.count);
    });
  });
  return json.finish();
}

}  // namespace gpuwhy
