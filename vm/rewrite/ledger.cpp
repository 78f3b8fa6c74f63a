#include "vm/rewrite/ledger.hpp"

#include <linux/bpf.h>

namespace weir {
namespace {

MapSpec account_map(std::string_view name, uint32_t size, const Account& account) {
    MapSpec spec{std::string(name), BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), size, 1};
    spec.is_global_data = true;
    spec.data.resize(sizeof account);
    store(spec.data.data(), account);
    return spec;
}

}  // namespace

Ledger::Ledger(std::shared_ptr<const Maps> own_maps, bool has_pool)
    : own_maps_(std::move(own_maps)), has_pool_(has_pool) {}

uint32_t Ledger::add_stop(const Program& program, Pc pc) {
    const Origin origin = program.origin(pc);
    const auto [stop, is_new] = stop_indexes_.try_emplace(
        {program.name, origin.source, origin.line, origin.line == 0 ? origin.instruction : 0}, stops_.size());
    if (is_new) stops_.push_back({program.name, origin});
    return offset_of_stop(stop->second);
}

std::shared_ptr<const Maps> Ledger::maps() const {
    auto maps = std::make_shared<Maps>(*own_maps_);
    maps->push_back(account_map(name, offset_of_stop(stops_.size()), {allowance_}));
    if (has_pool_) maps->push_back(account_map(pool_name, sizeof(Account), {}));
    return maps;
}

}  // namespace weir
