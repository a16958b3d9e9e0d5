gpuwhy_layer(model)
