install(TARGETS gpuwhy_command RUNTIME DESTINATION bin)
