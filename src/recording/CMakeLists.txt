gpuwhy_layer(recording gpuwhy_support gpuwhy_model
  deps::protozero deps::rapidjson deps::sqlite deps::xxhash deps::zlib deps::zstd)
