#pragma once

#include "model/catalog.hpp"

// Files of gpuwhy 0.1.0 say by a note's id what later ones say by a flag.
namespace gpuwhy::recording {

/// For a note that was stored without `limits_comparison`.
void migrate_older_note(Note& note);

/// The same for a note of a recording, whose catalog it may bear on.
void migrate_older_note(Note& note, Catalog& catalog);

}  // namespace gpuwhy::recording
