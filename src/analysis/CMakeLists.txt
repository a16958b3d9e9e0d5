gpuwhy_layer(analysis gpuwhy_support gpuwhy_model deps::boost)
# Boost is slow to compile, so it stays out of the unit that changes.
set_source_files_properties(student_t.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Position-independent code would keep the sweep from being inlined. Vector loads of fields that
# were just stored one by one stall the processor.
target_compile_options(gpuwhy_analysis PRIVATE -fno-semantic-interposition -fno-tree-slp-vectorize)
