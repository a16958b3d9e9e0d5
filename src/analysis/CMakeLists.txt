gpuwhy_layer(analysis gpuwhy_support gpuwhy_model)

# Position-independent code would keep the sweep from being inlined. Vector loads of fields that
# were just stored one by one stall the processor.
target_compile_options(gpuwhy_analysis PRIVATE -fno-semantic-interposition -fno-tree-slp-vectorize)
