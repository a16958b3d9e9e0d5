#include "analysis/collectives/lateness.hpp"

namespace gpuwhy {
namespace {

/// A choice, between the half of two ranks that take turns and all.
constexpr double least_share_of_latest = 0.7;

/// The last rank's lead-up, less the mean of the others'.
std::optional<LeadUp> excess_of(const MatchedRuns& runs, std::size_t last) {
  LeadUp excess;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const std::optional<LeadUp>& own = runs[at]->lead_up;
    if (!own) return std::nullopt;
    excess.add(*own, at == last ? 1 : -1 / double(runs.size() - 1));
  }
  return excess;
}

}  // namespace

void Lateness::Waits::add(double ns, double weight) {
  sum += weight * ns;
  squares += weight * ns * ns;
}

void Lateness::Waits::merge(const Waits& other) {
  sum += other.sum;
  squares += other.squares;
}

void Lateness::add(const MatchedRuns& runs, std::size_t last, int rank, double waiting_ns) {
  const double weight = runs[last]->weight;
  caused_ns_[rank] += weight * waiting_ns;
  const std::optional<LeadUp> excess = excess_of(runs, last);
  if (!excess) return;
  all_.add(waiting_ns, weight);
  if (2 * excess->ns() >= waiting_ns) explained_.add(waiting_ns, weight);
  excess_.add(*excess, weight);
  for (const IdleCauseName& name : idle_causes)
    idle_excesses_[name.cause].add(std::max(0.F, excess->idle_ns[name.cause]), weight);
}

void Lateness::merge(const Lateness& other) {
  for (const auto& [rank, ns] : other.caused_ns_) caused_ns_[rank] += ns;
  all_.merge(other.all_);
  explained_.merge(other.explained_);
  excess_.add(other.excess_, 1);
  for (const IdleCauseName& name : idle_causes)
    idle_excesses_[name.cause].merge(other.idle_excesses_[name.cause]);
}

std::pair<int, double> Lateness::most_awaited() const {
  std::pair<int, double> most;
  double all_ns = 0;
  for (const auto& [rank, ns] : caused_ns_) {
    all_ns += ns;
    if (ns > most.second) most = {rank, ns};
  }
  return {most.first, all_ns > 0 ? most.second / all_ns : 0};
}

std::optional<int> Lateness::latest_rank() const {
  const auto [rank, share] = most_awaited();
  return share >= least_share_of_latest ? std::optional{rank} : std::nullopt;
}

std::optional<LateCause> Lateness::cause() const {
  // The cause of short waits says nothing of long ones.
  if (explained_.sum == 0 || 2 * explained_.typical() < all_.typical()) return std::nullopt;
  LateCause cause;
  double most_ns = std::max(0.F, excess_.work_ns);
  double all_ns = most_ns;
  for (const IdleCauseName& name : idle_causes) {
    const double ns = std::max(0.F, excess_.idle_ns[name.cause]);
    all_ns += ns;
    if (ns <= most_ns) continue;
    most_ns = ns;
    cause = {name.cause, idle_excesses_[name.cause].typical()};
  }
  if (2 * most_ns <= all_ns || cause.idle == IdleCause::unknown) return std::nullopt;
  return cause;
}

}  // namespace gpuwhy
