#include "user/attach/survey.hpp"

#include <algorithm>
#include <set>

#include "user/attach/dispatcher.hpp"
#include "user/attach/generated.hpp"
#include "user/attach/kernel_objects.hpp"

namespace weir::attach {
namespace {

constexpr const char* beacon_name = "weir_beacon";

class Surveyor {
public:
    explicit Surveyor(uint64_t network) : network_(network) {}

    /// A lease is older than its slot. So by age, the slot is known before its turn, and is not opened.
    void look_in_program(int program) {
        const bpf_prog_info info = program_info(program);
        if (const std::string_view name = info.name; name != beacon_name && name != dispatcher_name) return;
        std::vector<uint32_t> maps = map_ids_of(program);
        std::ranges::sort(maps);
        for (const uint32_t id : maps) look_at_map(id);
    }

    std::vector<Tenant> finish() { return std::move(found_); }

private:
    void look_at_map(uint32_t id) {
        Descriptor map = known_.insert(id).second ? open_map(id) : Descriptor();
        const std::optional<Lease> lease = map ? read_lease(map.get()) : std::nullopt;
        if (!lease) return;
        known_.insert({lease->slot, lease->counters});
        if (lease->network == network_) found_.push_back({id, *lease, std::move(map)});
    }

    uint64_t network_;
    std::set<uint32_t> known_;
    std::vector<Tenant> found_;
};

}  // namespace

Descriptor load_beacon(const Tenant& tenant) {
    const auto specs = std::make_shared<Maps>(1, single_value("lease", sizeof(Lease)));
    const Verified beacon = generate(beacon_name, socket_hook, "lddw r1, map 0; mov r0, 0; exit", specs);
    const int maps[] = {tenant.lease_map.get()};
    return duplicate(KernelProgram(beacon, {maps}).descriptor());
}

std::optional<std::vector<Tenant>> survey(uint64_t network) {
    const std::optional<std::vector<uint32_t>> programs = all_program_ids();
    if (!programs) return std::nullopt;
    Surveyor surveyor(network);
    for (const uint32_t id : *programs)
        if (const Descriptor program = open_program(id)) surveyor.look_in_program(program.get());
    return surveyor.finish();
}

}  // namespace weir::attach
