add_library(fake_array_driver SHARED driver/fake_arrays.cpp)
target_link_libraries(fake_array_driver PUBLIC gpuwhy_options deps::nvidia)
set_target_properties(fake_array_driver PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME libcuda.so.1)

gpuwhy_unit_tests(views gpuwhy::gpuwhy fake_array_driver)
# An RPATH, unlike a RUNPATH, wins over a real driver in LD_LIBRARY_PATH.
target_link_options(views_test PRIVATE LINKER:--disable-new-dtags)
