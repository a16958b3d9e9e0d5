gpuwhy_unit_tests(top gpuwhy_top)
