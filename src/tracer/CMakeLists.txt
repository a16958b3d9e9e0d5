gpuwhy_layer(tracer gpuwhy_model deps::nvidia deps::python deps::utf8proc ${CMAKE_DL_LIBS})
# Else nothing is inlined into a launch's path, and each thread-local variable costs a call.
set_target_properties(gpuwhy_tracer PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(gpuwhy_tracer PRIVATE -fno-plt -fno-jump-tables)

add_library(gpuwhy_injected MODULE main.cpp)
target_link_libraries(gpuwhy_injected PRIVATE gpuwhy_tracer)
gpuwhy_link_self_contained(gpuwhy_injected)
# Its threads and callbacks outlive any dlclose, and its C++ runtime must not meet the job's.
target_link_options(gpuwhy_injected PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:-z,now
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gpuwhy_injected PROPERTIES
  OUTPUT_NAME gpuwhy_tracer LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuwhy
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(product gpuwhy_injected)
install(TARGETS gpuwhy_injected LIBRARY DESTINATION lib/gpuwhy COMPONENT runtime)
