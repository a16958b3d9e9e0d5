#pragma once

#include <optional>
#include <vector>

#include "tracer/channel.hpp"
#include "tracer/name_table.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Makes `hole` cover `more` too.
void widen(std::optional<wire::Hole>& hole, const wire::Hole& more);

/// Gathers one thread's records into messages. What the channel refuses becomes a hole.
class Outbox {
 public:
  explicit Outbox(Channel& channel) : channel_{channel} {}

  NameId name(std::string_view text) { return names_.intern(text); }

  void add(const wire::Op& op) { ops_.push_back(op); }
  void add(const wire::Call& call) { calls_.push_back(call); }
  void add(const wire::Memory& event) { memory_.push_back(event); }
  void lose(const wire::Hole& hole);
  void add_pause(const wire::Hole& pause);

  void send_if_large();
  void send();

  /// Sends `progress`, but never before the records and the holes that it vouches for.
  void send_progress(const wire::Progress& progress);

 private:
  template <class Record>
  void send_records(wire::Type type, std::vector<Record>& records);

  Channel& channel_;
  NameTable names_{12 << 20};
  std::vector<wire::Op> ops_;
  std::vector<wire::Call> calls_;
  std::vector<wire::Memory> memory_;
  std::vector<wire::Hole> holes_;
  std::vector<wire::Hole> pauses_;
};

}  // namespace gpuwhy
