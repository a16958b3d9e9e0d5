add_executable(count_cost EXCLUDE_FROM_ALL count_cost.cpp)
target_link_libraries(count_cost PRIVATE gpuwhy::gpuwhy)

add_executable(report_recording report_recording.cpp)
target_link_libraries(report_recording PRIVATE gpuwhy_analysis gpuwhy_recording)

add_executable(rank_recordings
  rank_recordings.cpp ${PROJECT_SOURCE_DIR}/src/tracer/windows/budget_schedule.cpp)
target_link_libraries(rank_recordings PRIVATE gpuwhy_analysis gpuwhy_recording)

add_executable(long_run long_run.cpp)
target_link_libraries(long_run PRIVATE gpuwhy_cli)
