#include "render/report/report_json.hpp"

#include "render/json_fields.hpp"

namespace gpuwhy {

std::string report_json(const Report& report) {
  JsonWriter json;
  json.object([&] { write_fields(json, report); });
  return json.finish();
}

}  // namespace gpuwhy
