gpuwhy_unit_tests(serve gpuwhy_serve)
