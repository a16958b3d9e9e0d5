#pragma once

#include "model/event_source.hpp"
#include "model/place.hpp"

namespace gpuwhy {

/// The allocations that one line made.
struct AllocationSite {
  Place place;
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
};

/// The allocations that a job holds on one GPU at one time.
class Holdings {
 public:
  Holdings(const EventSource& source, GpuId gpu, Nanos time);

  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t bytes_of_largest_process() const { return largest_; }

  /// Of those that were made from `since` on and whose line is known, largest first.
  std::vector<AllocationSite> sites(Nanos since = -max_time) const;
  /// Whether most of those were made to load a model.
  bool is_mostly_loaded(Nanos since) const;

 private:
  struct Block {
    Nanos made;
    std::uint64_t bytes;
    StackId stack;
  };

  const Catalog& catalog_;
  std::uint64_t bytes_ = 0;
  std::uint64_t largest_ = 0;
  std::vector<Block> blocks_;  ///< Those with a stack.
};

/// Whether the stack builds a model, reads its weights or moves it to the GPU.
bool loads_a_model(StackId stack, const Catalog& catalog);

}  // namespace gpuwhy
