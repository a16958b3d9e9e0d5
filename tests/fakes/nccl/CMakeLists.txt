add_library(fake_nccl SHARED nccl.cpp)
target_link_libraries(fake_nccl PRIVATE gpuwhy_options deps::nvidia fake_cuda_driver ${CMAKE_DL_LIBS})
