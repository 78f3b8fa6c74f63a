// Each command takes its own name and arguments, and returns the exit status. It throws an `Error` if it cannot
// proceed.
#pragma once

namespace weir::cli {

constexpr const char* version = "0.1.0";

int dump_command(int argc, char** argv);
int verify_command(int argc, char** argv);
int run_command(int argc, char** argv);
int asm_command(int argc, char** argv);
int disasm_command(int argc, char** argv);

}  // namespace weir::cli
