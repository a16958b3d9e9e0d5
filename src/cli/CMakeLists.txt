gpuwhy_layer(cli gpuwhy_analysis gpuwhy_render gpuwhy_run gpuwhy_serve gpuwhy_top deps::cli11)

add_executable(gpuwhy_command main.cpp)
target_link_libraries(gpuwhy_command PRIVATE gpuwhy_cli)
gpuwhy_link_self_contained(gpuwhy_command)
set_target_properties(gpuwhy_command PROPERTIES
  OUTPUT_NAME gpuwhy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(product gpuwhy_command)
add_dependencies(gpuwhy_command gpuwhy_injected)
