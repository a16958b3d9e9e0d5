#include "analysis/code/code_report.hpp"
#include "analysis/code/module_path.hpp"
#include "analysis/code/site_labels.hpp"

namespace gpuwhy {
namespace {

/// A narrower box could not be pointed at, and more rows not be taken in.
constexpr double least_box_share = 0.002;
constexpr std::size_t most_box_depth = 32;

struct Box {
  double ns = 0;
  std::map<std::tuple<std::string, std::string, std::string_view>, Box> inner;

  Box& add(std::string name, std::string where, std::string_view part, double more_ns) {
    Box& box = inner[{std::move(name), std::move(where), part}];
    box.ns += more_ns;
    return box;
  }
};

/// The user's frames and the modules. Installed code between them would be most of the rows.
Box& add_frames(Box& root, StackId stack, double ns, const Catalog& code) {
  std::vector<const StackFrame*> frames;
  for (; stack != 0; stack = code.stacks[stack].caller) {
    const StackFrame& frame = code.stacks[stack];
    if (frame.users_own || code.names[frame.file] == module_frame_file) frames.push_back(&frame);
  }
  Box* box = &root;
  for (const StackFrame* frame : frames | std::views::reverse | std::views::take(most_box_depth)) {
    box = code.names[frame->file] == module_frame_file
              ? &box->add(module_name(*frame, code), code.names[frame->scope], "", ns)
              : &box->add(code.names[frame->function],
                          frame->line != 0 ? frame_label(*frame, code) : "", "", ns);
  }
  return *box;
}

void add_work(const Summary& run, Box& root) {
  // Operations overlap, so they share their part's time by their durations.
  std::map<WorkPart, std::pair<double, double>> parts;
  for (std::size_t kind = 0; kind < cost_kinds; ++kind)
    parts[part_of(CostKind(kind))].first += run.profile.busy[kind].ns;
  for (const auto& [site, time] : run.gpu_code.sites) parts[site.part].second += time.ns;
  const Catalog& code = run.code.catalog();
  SiteLabels labels_of{code};
  for (const auto& [site, time] : run.gpu_code.sites) {
    if (!(time.ns > 0)) continue;
    const double ns = time.ns * parts[site.part].first / parts[site.part].second;
    const SiteLabels::Labels labels = labels_of(site);
    Box* box = &add_frames(root, site.stack, ns, code);
    if (box == &root && !labels.place.where.empty())
      box = &root.add(labels.place.where, "", "", ns);
    box->add(labels.operation, "", id_of(site.part), ns);
  }
}

void add_idle(const Summary& run, const IdleCauseName& name, Box& root) {
  const Cost& cost = run.profile.idle[name.cause];
  const std::map stacks{cost.blame.stacks().begin(), cost.blame.stacks().end()};
  double all = 0;
  for (const auto& [stack, weight] : stacks) all += weight;
  // No line causes the moment between two queued operations.
  const double queued_ns =
      name.cause == IdleCause::launch ? std::min(cost.ns, run.profile.queue_latency_ns) : 0;
  const double blamed_ns = all > 0 ? cost.ns - queued_ns : 0;
  const std::string label = "idle: " + std::string{name.label};
  root.add(label, "", name.id, cost.ns - blamed_ns);
  for (const auto& [stack, weight] : stacks) {
    const double ns = all > 0 ? blamed_ns * weight / all : 0;
    add_frames(root, stack, ns, run.code.catalog()).add(label, "", name.id, ns);
  }
}

}  // namespace

std::vector<StackTime> stack_times(const Summary& run) {
  if (!(run.profile.ns > 0)) return {};
  Box root;
  add_work(run, root);
  for (const IdleCauseName& name : idle_causes) add_idle(run, name, root);
  std::vector<StackTime> rows;
  std::vector<std::pair<StackTime, const Box*>> waiting{{{.name = "all", .share = 1}, &root}};
  while (!waiting.empty()) {
    const Box& box = *waiting.back().second;
    const std::size_t depth = rows.emplace_back(std::move(waiting.back().first)).depth + 1;
    waiting.pop_back();
    const auto first = std::ssize(waiting);
    for (const auto& [key, inner] : box.inner) {
      const auto& [name, where, part] = key;
      const double share = run.profile.share(inner.ns);
      if (share >= least_box_share)
        waiting.push_back({{name, where, std::string{part}, depth, share}, &inner});
    }
    std::ranges::stable_sort(waiting | std::views::drop(first), {},
                             [](auto& each) { return each.first.share; });
  }
  return rows;
}

}  // namespace gpuwhy
