gpuwhy_layer(render gpuwhy_support gpuwhy_model deps::rapidjson deps::zlib)

include(${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake)

set(styles colours layout tables charts)
list(TRANSFORM styles REPLACE ".+" "html/page/\\0.css")
gpuwhy_embed_text(gpuwhy_render render/html/assets.hpp gpuwhy::html::style_sheet ${styles})

# They become one module, so each may use what those before it define.
set(scripts dom units theme tables tooltip canvas data lanes shares counter_series counter_charts
  step_chart timeline_tracks timeline_hover timeline_paint timeline_map timeline_input timeline main)
list(TRANSFORM scripts REPLACE ".+" "html/page/\\0.js")
gpuwhy_embed_text(gpuwhy_render render/html/assets.hpp gpuwhy::html::script ${scripts})

# For scripts/generate_schema.py. It is not installed.
add_executable(describe_report schema/main.cpp)
target_link_libraries(describe_report PRIVATE gpuwhy_render)
