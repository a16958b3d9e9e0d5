gpuwhy_unit_tests(tracer gpuwhy_tracer)

add_executable(dump_recording dump/main.cpp)
target_link_libraries(dump_recording PRIVATE gpuwhy_recording gpuwhy_render)
gpuwhy_link_self_contained(dump_recording)

# Takes the tracer's place in a copy of the install tree.
add_library(restless_tracer MODULE restless/main.cpp)
target_link_libraries(restless_tracer PRIVATE gpuwhy_tracer)
gpuwhy_link_self_contained(restless_tracer)
target_link_options(restless_tracer PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/tracer/exports.map)
