gpuwhy_layer(run gpuwhy_monitor gpuwhy_recording deps::dw deps::rapidjson)
