#include "cli/commands.h"

int main(int argc, char** argv) { return jobgate::RunCommandLine(argc, argv); }
