#pragma once

#include <string>
#include <vector>

#include "recording/import/json_text.hpp"

namespace gpuwhy::recording {

/// An operator's arguments, as torch.profiler writes them with `record_shapes`: three lists.
class OperatorInputs {
 public:
  static bool is_key(std::string_view key) {
    return key == "Input Dims" || key == "Input dims" || key == "Input type" ||
           key == "Concrete Inputs";
  }
  /// Reads the value of such a key.
  void read(JsonText& text, std::string_view key);

  /// In the form of model/matrix_operators.hpp. Empty without shapes.
  std::string words() const;

 private:
  std::vector<std::string> sizes_;
  std::vector<std::string> types_;
  std::vector<std::string> values_;
};

}  // namespace gpuwhy::recording
