#pragma once

#include "gpuwhy/resource_view.hpp"

namespace gpuwhy {

/// Throws InputError with what validate_view finds.
void require_valid_view(const ArrayShape& array, const ResourceView& view);

}  // namespace gpuwhy
