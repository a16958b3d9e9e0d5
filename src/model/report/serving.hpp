#pragma once

#include <string>

#include "model/fields.hpp"

namespace gpuwhy {

struct Serving {
  std::string name;

  static constexpr std::string_view class_name = "Serving";
  static void fields(auto& self, auto& field) { field("name", self.name); }
};

}  // namespace gpuwhy
