add_library(fake_nvml_core OBJECT scenario.cpp devices.cpp)
target_link_libraries(fake_nvml_core PUBLIC gpuwhy_options deps::nvidia)

# Drivers differ in the symbols that they export, so each release is a library of its own.
function(gpuwhy_fake_nvml target release folder)
  add_library(${target} SHARED by_release.cpp)
  target_compile_definitions(${target} PRIVATE FAKE_NVML_RELEASE=${release})
  target_link_libraries(${target} PRIVATE fake_nvml_core)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endfunction()

gpuwhy_fake_nvml(fake_nvml 580 .)
gpuwhy_fake_nvml(fake_nvml_r535 535 r535)
gpuwhy_fake_nvml(fake_nvml_r440 440 r440)
