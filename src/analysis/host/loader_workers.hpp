#pragma once

#include "analysis/host/blame.hpp"

namespace gpuwhy {

/// Whether a loader's worker stands at its queue of tasks.
bool waits_for_a_task(StackId stack, const Catalog& catalog);

/// What the worker processes of the job's data loaders did, in samples.
struct LoaderWorkers {
  double computing = 0;
  double blocked = 0;  ///< Within their work, as on storage or the network.
  double idle = 0;     ///< Until the job asks for another batch.
  Blame blame;         ///< Of the first two.

  double all() const { return computing + blocked + idle; }

  /// The blame gets the ids of `code`.
  void add(const EventSource& source, std::span<const Activity> activities, Interval time,
           StackTable& code);
};

}  // namespace gpuwhy
