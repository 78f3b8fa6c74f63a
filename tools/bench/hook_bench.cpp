#include "tools/bench/hook_bench.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mount.h>

#include <nlohmann/json.hpp>

#include "user/attach/kernel_objects.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {

HookBench::HookBench(const Workshop& workshop) : workshop_(workshop), wire_(workshop), pins_(workshop.kept("pins")) {
    if (unshare(CLONE_NEWNS) != 0) throw system_error("making a mount namespace");
    std::filesystem::create_directories(pins_);
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("bpf", pins_.c_str(), "bpf", 0, nullptr) != 0)
        throw system_error("mounting a BPF file system");
    setenv("WEIR_PINS", pins_.c_str(), 1);
    setenv("LIBXDP_BPFFS", pins_.c_str(), 1);
    workshop.run({"ip", "link", "add", device, "type", "veth", "peer", "name", "unhooked"});
}

Command HookBench::attach(const std::string& object, const Words& options) const {
    Words words{workshop_.weir(), "attach", object, "--dev", device, "--detach"};
    words.insert(words.end(), options.begin(), options.end());
    return workshop_.command(words);
}

uint32_t HookBench::attach_table(uint32_t entries) const {
    Child(attach(workshop_.built("attach-programs/large.o"), {"--hook", "xdp"})).wait();
    const auto listed = nlohmann::json::parse(workshop_.run({workshop_.weir(), "list", "--json"}));
    const uint32_t id = listed["attachments"][0]["maps"]["table"];
    const Descriptor table = attach::open_map(id);
    for (uint32_t key = 0; key < entries; ++key)
        attach::write_entry(table.get(), key, std::array<uint64_t, 2>{key % 1000, key * 3ULL}.data());
    return id;
}

Descriptor HookBench::at_xdp() const {
    uint32_t id = 0;
    bpf_xdp_query_id(static_cast<int>(if_nametoindex(device)), 0, &id);
    return attach::open_program(id);
}

Descriptor HookBench::loaded_by_bpftool(const std::string& object, const char* program) const {
    workshop_.run({"bpftool", "prog", "loadall", object, bpftool_pins()});
    Descriptor loaded(bpf_obj_get((bpftool_pins() / program).c_str()));
    std::filesystem::remove_all(bpftool_pins());
    return loaded;
}

}  // namespace weir::bench
