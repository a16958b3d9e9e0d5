gpuwhy_layer(support)
