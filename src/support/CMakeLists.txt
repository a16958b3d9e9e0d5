gpuwhy_layer(support deps::utf8proc)
