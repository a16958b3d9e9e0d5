#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gpuwhy {

enum class IdleCause : std::uint8_t {
  input,
  host_work,
  sync,
  launch,
  allocation,
  pageable_copy,
  startup,
  other_rank,
  tracer,
  unknown,
  suspended,
  checkpoint,
  gc,
  no_work,
  logging,
};

struct IdleCauseName {
  IdleCause cause;
  std::string_view id;
  std::string_view label;
};

constexpr std::array idle_causes{
    IdleCauseName{IdleCause::input, "input", "waiting for input"},
    IdleCauseName{IdleCause::host_work, "host-work", "waiting for the CPU"},
    IdleCauseName{IdleCause::sync, "sync", "after a sync"},
    IdleCauseName{IdleCause::launch, "launch", "launch overhead"},
    IdleCauseName{IdleCause::allocation, "allocation", "allocating memory"},
    IdleCauseName{IdleCause::pageable_copy, "pageable-copy", "staging copies"},
    IdleCauseName{IdleCause::startup, "startup", "compiling, loading"},
    IdleCauseName{IdleCause::other_rank, "other-rank", "waiting for ranks"},
    IdleCauseName{IdleCause::tracer, "tracer", "the tracer"},
    IdleCauseName{IdleCause::unknown, "unknown", "idle, cause unknown"},
    IdleCauseName{IdleCause::suspended, "suspended", "job suspended"},
    IdleCauseName{IdleCause::checkpoint, "checkpoint", "saving checkpoints"},
    IdleCauseName{IdleCause::gc, "gc", "garbage collection"},
    IdleCauseName{IdleCause::no_work, "no-work", "waiting for requests"},
    IdleCauseName{IdleCause::logging, "logging", "logging"},
};

constexpr const IdleCauseName& name_of(IdleCause cause) {
  return idle_causes[static_cast<std::size_t>(cause)];
}

/// One value for each cause.
template <class Value>
struct ByCause {
  std::array<Value, idle_causes.size()> values{};

  Value& operator[](IdleCause cause) { return values[static_cast<std::size_t>(cause)]; }
  const Value& operator[](IdleCause cause) const { return values[static_cast<std::size_t>(cause)]; }

  static constexpr std::string_view class_name = "IdleByCause";
  static void fields(auto& self, auto& field) {
    for (const IdleCauseName& name : idle_causes) {
      field(name.id, self[name.cause], {.is_added = name.cause > IdleCause::unknown});
    }
  }
};

}  // namespace gpuwhy
