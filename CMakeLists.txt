cmake_minimum_required(VERSION 3.25)
# The wheel's build reads the version from the same line.
set(version_file ${CMAKE_CURRENT_SOURCE_DIR}/python/gpuwhy/__init__.py)
file(STRINGS ${version_file} version_line REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(gpuwhy VERSION ${version} LANGUAGES CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})

option(GPUWHY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GPUWHY_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/NvidiaHeaders.cmake)
include(cmake/Layers.cmake)

# What users run, without the tests.
add_custom_target(product)

foreach(layer support model vendor monitor cuda capi tracer recording analysis render top serve run
    cli)
  add_subdirectory(src/${layer})
endforeach()

add_subdirectory(examples/demo)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(GPUWHY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
