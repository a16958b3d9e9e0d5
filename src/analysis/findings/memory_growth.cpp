#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_memory_growth(const Summary& /*run*/) { return std::nullopt; }

}  // namespace gpuwhy
