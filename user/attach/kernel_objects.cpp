#include "user/attach/kernel_objects.hpp"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "user/hook/kernel_error.hpp"
#include "user/hook/libbpf.hpp"

namespace weir::attach {
namespace {

Descriptor opened_by_id(int result) {
    if (result == -EPERM) throw Error("kernel", "opening what another command attached needs CAP_SYS_ADMIN");
    if (result < 0 && result != -ENOENT) throw system_error("kernel: opening an object by its id", -result);
    return Descriptor(result);
}

template <class Info>
void ask_about(int object, Info& info) {
    uint32_t size = sizeof info;
    if (const int result = bpf_obj_get_info_by_fd(object, &info, &size); result < 0)
        throw kernel_error("asking about an object", -result);
}

template <class Info>
Info info_of(int object) {
    auto info = zeroed<Info>();
    ask_about(object, info);
    return info;
}

}  // namespace

std::optional<std::vector<uint32_t>> all_program_ids() {
    std::vector<uint32_t> ids;
    int result = 0;
    for (uint32_t id = 0; (result = bpf_prog_get_next_id(id, &id)) == 0;) ids.push_back(id);
    if (result == -EPERM) return std::nullopt;
    if (result != -ENOENT) throw system_error("kernel: listing programs", -result);
    return ids;
}

Descriptor open_map(uint32_t id) { return opened_by_id(bpf_map_get_fd_by_id(id)); }
Descriptor open_program(uint32_t id) { return opened_by_id(bpf_prog_get_fd_by_id(id)); }
Descriptor open_link(uint32_t id) { return opened_by_id(bpf_link_get_fd_by_id(id)); }

bpf_map_info map_info(int map) { return info_of<bpf_map_info>(map); }
bpf_prog_info program_info(int program) { return info_of<bpf_prog_info>(program); }
bpf_link_info link_info(int link) { return info_of<bpf_link_info>(link); }

std::vector<uint32_t> map_ids_of(int program) {
    std::vector<uint32_t> ids(program_info(program).nr_map_ids);
    auto info = zeroed<bpf_prog_info>();
    info.nr_map_ids = ids.size();
    info.map_ids = reinterpret_cast<uintptr_t>(ids.data());
    ask_about(program, info);
    return ids;
}

void bind_map(int program, int map) {
    if (const int result = bpf_prog_bind_map(program, map, nullptr); result < 0)
        throw kernel_error("binding a map to a program", -result);
}

bool is_attached(int link) {
    const bpf_link_info info = link_info(link);
    // A tcx link has its interface where an XDP link does.
    return info.type == BPF_LINK_TYPE_CGROUP ? info.cgroup.cgroup_id != 0 : info.xdp.ifindex != 0;
}

Descriptor duplicate(int descriptor) {
    Descriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (!copy) throw system_error("duplicating a descriptor");
    return copy;
}

Descriptor create_map(bpf_map_type type, const char* name, uint32_t value_size, uint32_t entries) {
    const int result = bpf_map_create(type, name, sizeof(uint32_t), value_size, entries, nullptr);
    if (result < 0) throw kernel_error(fmt::format("creating map {}", name), -result);
    return Descriptor(result);
}

void write_entry(int map, uint32_t index, const void* value) {
    if (const int result = bpf_map_update_elem(map, &index, value, BPF_ANY); result < 0)
        throw kernel_error("recording an attachment", -result);
}

bool read_entry(int map, uint32_t index, void* value) {
    const int result = bpf_map_lookup_elem(map, &index, value);
    if (result < 0 && result != -ENOENT) throw kernel_error("reading about an attachment", -result);
    return result == 0;
}

}  // namespace weir::attach
