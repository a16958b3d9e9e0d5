include(CMakePackageConfigHelpers)

# Every part of the library needs utf8proc, so it goes inside: -lgpuwhy alone must link.
add_custom_command(OUTPUT utf8proc.o
  COMMAND ${CMAKE_LINKER} -r --whole-archive ${utf8proc_ARCHIVE} -o utf8proc.o
  DEPENDS ${utf8proc_ARCHIVE} VERBATIM)

# gpuwhy::gpuwhy: one archive of the layers behind the public headers.
add_library(gpuwhy_library STATIC ${PROJECT_BINARY_DIR}/utf8proc.o
  $<TARGET_OBJECTS:gpuwhy_support> $<TARGET_OBJECTS:gpuwhy_model> $<TARGET_OBJECTS:gpuwhy_serve>
  $<TARGET_OBJECTS:gpuwhy_vendor> $<TARGET_OBJECTS:gpuwhy_monitor> $<TARGET_OBJECTS:gpuwhy_cuda>)
add_library(gpuwhy::gpuwhy ALIAS gpuwhy_library)
set_target_properties(gpuwhy_library PROPERTIES
  OUTPUT_NAME gpuwhy EXPORT_NAME gpuwhy LINKER_LANGUAGE CXX
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(gpuwhy_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(gpuwhy_library INTERFACE cxx_std_20)
target_link_libraries(gpuwhy_library INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(product gpuwhy_library)

# MetricsEndpoint needs these, and the machine that the tree is copied to may lack them.
foreach(name event nghttp2)
  install(FILES ${${name}_ARCHIVE} DESTINATION lib/gpuwhy)
  target_link_libraries(gpuwhy_library INTERFACE $<BUILD_INTERFACE:${${name}_ARCHIVE}>
    $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/gpuwhy/lib${name}.a>)
endforeach()

# The folders are fixed, since the command finds the tracer relative to itself.
install(TARGETS gpuwhy_command RUNTIME DESTINATION bin COMPONENT runtime)
install(TARGETS gpuwhy_library EXPORT gpuwhy ARCHIVE DESTINATION lib)
install(DIRECTORY include/gpuwhy DESTINATION include)
install(EXPORT gpuwhy NAMESPACE gpuwhy:: FILE gpuwhy-targets.cmake DESTINATION lib/cmake/gpuwhy)

# A project that asks for an earlier release keeps working.
write_basic_package_version_file(gpuwhy-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gpuwhy-config.cmake ${PROJECT_BINARY_DIR}/gpuwhy-config-version.cmake
  DESTINATION lib/cmake/gpuwhy)
install(FILES LICENSE DESTINATION share/doc/gpuwhy COMPONENT manuals)
