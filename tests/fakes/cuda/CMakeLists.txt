function(gpuwhy_fake_cuda_library target file)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE gpuwhy_options deps::nvidia ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file})
endfunction()

gpuwhy_fake_cuda_library(fake_cuda_driver libcuda.so.1
  device_memory.cpp driver.cpp entries.cpp memory.cpp settings.cpp streams.cpp)
foreach(major 12 13)
  gpuwhy_fake_cuda_library(fake_cupti_${major} libcupti.so.${major} cupti.cpp record_buffers.cpp)
  target_compile_definitions(fake_cupti_${major} PRIVATE FAKE_CUPTI_MAJOR=${major})
  target_link_libraries(fake_cupti_${major} PRIVATE fake_cuda_driver)
  target_link_options(fake_cupti_${major} PRIVATE LINKER:-Bsymbolic)  # As NVIDIA's is.

  gpuwhy_fake_cuda_library(fake_profiler_${major} libprofiler.so profiler.cpp)
  target_compile_definitions(fake_profiler_${major} PRIVATE FAKE_CUPTI_MAJOR=${major})
  target_link_libraries(fake_profiler_${major} PRIVATE fake_cupti_${major})
  target_link_options(fake_profiler_${major} PRIVATE LINKER:-z,now LINKER:-z,relro)
endforeach()
set_target_properties(fake_profiler_12 PROPERTIES LIBRARY_OUTPUT_DIRECTORY cuda12)

add_executable(fake_job job.cpp)
target_link_libraries(fake_job PRIVATE gpuwhy_options deps::nvidia fake_cuda_driver ${CMAKE_DL_LIBS})
add_dependencies(fake_job fake_profiler_12 fake_profiler_13 fake_cupti_12 fake_cupti_13)
