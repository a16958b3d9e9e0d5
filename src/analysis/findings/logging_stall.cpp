#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_logging_stall(const Summary& /*run*/) { return std::nullopt; }

}  // namespace gpuwhy
