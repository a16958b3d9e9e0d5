#include "cli/command_line.hpp"

int main(int argc, char** argv) { return gpuwhy::run_command_line(argc, argv); }
