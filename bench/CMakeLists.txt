add_executable(count_cost EXCLUDE_FROM_ALL count_cost.cpp)
target_link_libraries(count_cost PRIVATE gpuwhy::gpuwhy)
