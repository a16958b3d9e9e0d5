#include "recording/older_notes.hpp"

#include <algorithm>

namespace gpuwhy::recording {

void migrate_older_note(Note& note) {
  // What 0.1.0 wrote: this list never grows.
  constexpr std::string_view ids[] = {
      "no-step-range", "long-warm-up", "long-tail",     "lost-records",  "no-kernels",
      "no-copies",     "event-limit",  "no-gpu-events", "missing-ranks", "repeated-rank"};
  note.limits_comparison = std::find(std::begin(ids), std::end(ids), note.id) != std::end(ids);
}

void migrate_older_note(Note& note, Catalog& catalog) {
  migrate_older_note(note);
  if (note.id == "lost-settings") catalog.lost_settings = true;
}

}  // namespace gpuwhy::recording
