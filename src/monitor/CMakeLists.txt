gpuwhy_layer(monitor gpuwhy_model gpuwhy_vendor deps::protozero)
