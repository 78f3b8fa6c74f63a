// Each command takes its own name and arguments, and returns the exit status. It throws an `Error` if it cannot
// proceed.
#pragma once

#include "user/cli/dispatch.hpp"

namespace weir::cli {

int dump_command(int argc, char** argv);
int verify_command(int argc, char** argv);
int run_command(int argc, char** argv);
int attach_command(int argc, char** argv);
int list_command(int argc, char** argv);
int maps_command(int argc, char** argv);
int detach_command(int argc, char** argv);
int domains_command(int argc, char** argv);
int learn_command(int argc, char** argv);
int asm_command(int argc, char** argv);
int disasm_command(int argc, char** argv);

}  // namespace weir::cli
