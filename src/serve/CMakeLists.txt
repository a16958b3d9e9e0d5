gpuwhy_layer(serve gpuwhy_monitor deps::event deps::nghttp2 deps::protozero)
