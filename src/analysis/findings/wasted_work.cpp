#include "analysis/findings/wasted_work.hpp"

#include <fmt/format.h>

#include "analysis/code/site_labels.hpp"
#include "analysis/efficiency/kernel_role.hpp"
#include "analysis/findings/advice.hpp"
#include "analysis/host/activity.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

template <class Key>
Key key_of_most(const std::map<Key, double>& weights) {
  return std::ranges::max_element(weights, {}, [](auto& each) { return each.second; })->first;
}

void add_blame(const CodeProfile::Site& site, double ns, const Catalog& code, Blame& blame) {
  // The line to change is in the forward pass, not `loss.backward()`.
  if (site.stack != 0)
    blame.add_stack(site.stack, ns * (is_under_backward(site.stack, code) ? 0.01 : 1));
  if (const NameId range = site.operation != 0 ? site.operation : site.annotation)
    blame.add_range(range, ns);
}

/// A conversion is its convolution's first launch, so the host's work before it stays.
bool removes_operators(WasteKind kind) { return kind != WasteKind::layout; }

}  // namespace

std::string WastedWork::modules_text() const {
  if (modules.empty()) return {};
  if (modules[0].first > 0.9)
    return fmt::format(" They are in {}.", shorten(modules[0].second, 80));
  std::vector<std::string> parts;
  for (const auto& [share, name] : modules | std::views::take(3))
    parts.push_back(fmt::format("{} in {}", format_percent(share), shorten(name, 80)));
  return fmt::format(" Of that, {}.", fmt::join(parts, ", "));
}

std::optional<WastedWork> wasted_work(const Summary& run, WasteKind kind) {
  const Catalog& code = run.code.catalog();
  WastedWork work{kind};
  SiteLabels labels_of{code};
  std::map<std::string, double> modules;
  std::map<NameId, double> kernels;
  std::map<std::int64_t, double> sides;
  for (const auto& [site, time] : run.gpu_code.sites) {
    if (site.waste != kind) continue;
    work.time.add(time);
    // The convolution is to blame, not the normalization that shares its layout.
    const bool is_cause = kind != WasteKind::layout ||
                          traits_of_kernel(code.names[site.kernel]).role == KernelRole::layout;
    if (is_cause) add_blame(site, time.ns, code, work.cost.blame);
    work.has_bystanders |= !is_cause;
    modules[labels_of(site).module] += time.ns;
    kernels[site.kernel] += time.ns;
    sides[site.odd_side] += time.ns;
  }
  if (!(work.time.ns > 0)) return std::nullopt;
  const Profile& profile = run.profile;
  const double exposed = profile.compute_ns() / run.gpu_code.total(WorkPart::compute).ns;
  work.cost.ns = exposed * work.time.ns;
  work.cost.count = work.time.count;
  work.cost.steps = profile[CostKind::compute].steps;
  work.cost.largest_name = code.names[key_of_most(kernels)];
  work.odd_side = key_of_most(sides);
  work.saved = profile.share(exposed * work.time.saved_ns);
  if (removes_operators(kind)) {
    work.saved_launches = profile.share(profile.idle[IdleCause::launch].recurring_ns()) *
                          work.time.saved_count / std::max(work.time.count, profile.ops);
  }
  for (const auto& [name, ns] : modules) {
    if (!name.empty() && ns >= 0.05 * work.time.ns)
      work.modules.emplace_back(ns / work.time.ns, name);
  }
  std::ranges::sort(work.modules, std::greater{});
  return work;
}

void remove_waste(Graph& job, WasteKind kind, float Waste::*left, bool removes_launches) {
  for (Node& node : job.nodes) {
    if (node.role == Node::op && node.waste.kind == kind) node.length *= node.waste.*left;
  }
  job.remove([&](const Node& node) {
    return node.waste.kind == kind && node.waste.*left == 0 &&
           (node.role == Node::op ||
            (removes_launches && removes_operators(kind) && node.cause == IdleCause::launch));
  });
}

Diagnosis diagnose_waste(const Summary& run, const WastedWork& work, Finding finding) {
  finding.place = run.place_of(work.cost);
  if (finding.place.where.empty()) finding.place.where = kernel_operation(work.cost.largest_name);
  advise(run, work.cost, finding);
  return {std::move(finding),
          {Landmark::typical_step},
          work.saved + work.saved_launches,
          [kind = work.kind](Graph& job) { remove_waste(job, kind, &Waste::cautious_left); },
          [kind = work.kind](Graph& job) { remove_waste(job, kind, &Waste::hopeful_left); }};
}

}  // namespace gpuwhy
