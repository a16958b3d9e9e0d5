gpuwhy_layer(top gpuwhy_monitor gpuwhy_render deps::ncurses)

# The fallback description is compiled in, since a container may have no terminfo files at all.
find_program(GPUWHY_TIC tic REQUIRED)
set(entry ${CMAKE_CURRENT_SOURCE_DIR}/fallback.terminfo)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${entry})
execute_process(COMMAND ${GPUWHY_TIC} -o ${CMAKE_CURRENT_BINARY_DIR}/terminfo ${entry}
  COMMAND_ERROR_IS_FATAL ANY)
file(READ ${CMAKE_CURRENT_BINARY_DIR}/terminfo/g/gpuwhy compiled_entry HEX)
target_compile_definitions(gpuwhy_top PRIVATE GPUWHY_FALLBACK_TERMINFO="hex:${compiled_entry}")
