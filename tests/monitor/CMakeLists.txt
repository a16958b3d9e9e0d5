gpuwhy_unit_tests(monitor gpuwhy_run)
add_dependencies(monitor_test fake_nvml)
# An RPATH, unlike a RUNPATH, wins over a real driver in LD_LIBRARY_PATH.
set_target_properties(monitor_test PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/tests/fakes/nvml)
target_link_options(monitor_test PRIVATE LINKER:--disable-new-dtags)
