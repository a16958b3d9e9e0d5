set(layers gpuwhy_analysis gpuwhy_cuda gpuwhy_monitor gpuwhy_recording gpuwhy_render gpuwhy_run)
gpuwhy_unit_tests(fuzz ${layers})

# Other builds only compile the engine, since it links with Clang's libFuzzer alone.
add_library(fuzz_engine OBJECT engine/main.cpp)
target_include_directories(fuzz_engine PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_engine PUBLIC ${layers})
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  target_compile_options(fuzz_engine PUBLIC -O1)
  add_executable(fuzzer dds_target.cpp kernel_text_target.cpp python_memory_target.cpp
    report_target.cpp tracer_messages_target.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_engine -fsanitize=fuzzer)
endif()
