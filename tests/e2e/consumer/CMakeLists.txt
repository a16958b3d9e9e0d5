# A project of its own, which test_install.py builds against an installed tree.
cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

find_package(gpuwhy 0.1 REQUIRED)

add_executable(consumer main.cpp)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
target_link_libraries(consumer PRIVATE gpuwhy::gpuwhy)
