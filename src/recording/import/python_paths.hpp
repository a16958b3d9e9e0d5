#pragma once

#include <string_view>

namespace gpuwhy::recording {

/// Whether a Python file lies outside installed packages and the standard library. PyTorch removes
/// the folders of sys.path from its paths, so a relative one is judged by its first name.
bool is_users_python_file(std::string_view path);

}  // namespace gpuwhy::recording
