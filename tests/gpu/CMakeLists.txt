# The build folder is laid out like an installed tree.
add_test(NAME gpu COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-gpu ${PROJECT_BINARY_DIR})
set_tests_properties(gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 900)
