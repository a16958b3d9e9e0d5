gpuwhy_layer(render gpuwhy_support gpuwhy_model deps::rapidjson)
