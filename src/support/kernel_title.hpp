#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

/// A demangled kernel name without its return type, namespaces and parameters. Template arguments
/// stay, since they are often all that tells two kernels apart.
std::string kernel_title(std::string_view name);

/// The function's name with its namespaces, and nothing else.
std::string_view kernel_function(std::string_view name);

}  // namespace gpuwhy
