// Small steps on the kernel's maps, programs and links.
#pragma once

#include <linux/bpf.h>

#include <optional>
#include <vector>

#include "user/capture/descriptor.hpp"

namespace weir::attach {

/// Of every process. Nothing, without CAP_SYS_ADMIN.
std::optional<std::vector<uint32_t>> all_program_ids();

/// These are empty if it is gone. They need CAP_SYS_ADMIN.
Descriptor open_map(uint32_t id);
Descriptor open_program(uint32_t id);
Descriptor open_link(uint32_t id);

bpf_map_info map_info(int map);
bpf_prog_info program_info(int program);
bpf_link_info link_info(int link);
std::vector<uint32_t> map_ids_of(int program);
/// Makes the program hold and list the map, even if it does not use it.
void bind_map(int program, int map);

/// Whether its interface or cgroup is still there, and it has not been detached.
bool is_attached(int link);

Descriptor duplicate(int descriptor);
Descriptor create_map(bpf_map_type type, const char* name, uint32_t value_size, uint32_t entries = 1);
void write_entry(int map, uint32_t index, const void* value);
/// Returns whether it was there.
bool read_entry(int map, uint32_t index, void* value);

}  // namespace weir::attach
