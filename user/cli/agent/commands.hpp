// The commands of weir-agent. They are called as weir's are.
#pragma once

namespace weir::cli {

int key_command(int argc, char** argv);
int roster_command(int argc, char** argv);
int pack_command(int argc, char** argv);
int inspect_command(int argc, char** argv);
int harden_command(int argc, char** argv);
int send_command(int argc, char** argv);
int collect_command(int argc, char** argv);
int where_command(int argc, char** argv);
int cancel_command(int argc, char** argv);
int host_command(int argc, char** argv);
int status_command(int argc, char** argv);
int evict_command(int argc, char** argv);

}  // namespace weir::cli
