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

void Lateness::add(const MatchedRuns& runs, std::size_t last, int rank, double waiting_ns) {
  const double weight = runs[last]->weight;
  caused_ns_[rank] += weight * waiting_ns;
  const std::optional<LeadUp> excess = excess_of(runs, last);
  if (!excess) return;
  all_.add(waiting_ns, weight);
  // A rank that was late for one of DDP's buckets is as late for the next, with no new cause.
  if (2 * excess->ns() < waiting_ns) return;
  explained_.add(waiting_ns, weight);
  excess_.add(*excess, weight);
  excesses_.add(excess->ns(), weight);
}

void Lateness::merge(const Lateness& other) {
  for (const auto& [rank, ns] : other.caused_ns_) caused_ns_[rank] += ns;
  for (Waits Lateness::*waits : {&Lateness::all_, &Lateness::explained_, &Lateness::excesses_}) {
    (this->*waits).sum += (other.*waits).sum;
    (this->*waits).squares += (other.*waits).squares;
  }
  excess_.add(other.excess_, 1);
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
  double most_ns = excess_.work_ns;
  for (const IdleCauseName& name : idle_causes) {
    if (excess_.idle_ns[name.cause] <= most_ns) continue;
    most_ns = excess_.idle_ns[name.cause];
    cause.idle = name.cause;
  }
  if (2 * most_ns < excesses_.sum || cause.idle == IdleCause::unknown) return std::nullopt;
  cause.excess_ns = excesses_.typical() * std::min(1.0, most_ns / excesses_.sum);
  return cause;
}

}  // namespace gpuwhy
