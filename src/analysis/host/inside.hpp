#pragma once

#include "analysis/host/blame.hpp"

namespace gpuwhy {

/// The installed function that takes most of the time of the line `where`, and the package that
/// it calls in turn: "transformers: Trainer._save_checkpoint → torch.save". Empty if the line
/// itself says as much.
std::string inside_of(const Blame& blame, std::string_view where, const Catalog& catalog);

}  // namespace gpuwhy
