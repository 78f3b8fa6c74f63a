#include "user/capture/origin.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir {

PacketOrigin PacketOrigin::of(pcap& handle, uint32_t stored_type) {
    return {link_of(handle), snap_length_of(handle), stored_link_type(handle).value_or(stored_type)};
}

PcapHandle PacketOrigin::open_handle() const {
    return open_file_handle({static_cast<int>(stored_type), link.precision, link.swapped}, snap_length);
}

void Origins::account_for(size_t bytes) {
    if (sections_.size() + origins_.size() >= max_entries || bytes_ + bytes > max_bytes)
        throw Damage(fmt::format("over the limit of {} different sections and interfaces, or {} MiB of them",
                                 max_entries, max_bytes >> 20));
    bytes_ += bytes;
}

const FileSection& Origins::add(FileSection section) {
    if (const auto known = sections_.find(section); known != sections_.end()) return *known;
    account_for(section.block.size());
    return *sections_.insert(std::move(section)).first;
}

const PacketOrigin& Origins::add(PacketOrigin origin, size_t index) {
    Key key{origin.section,      index,       origin.stored_type, origin.snap_length, origin.link.precision,
            origin.link.swapped, origin.block};
    if (const auto known = origins_.find(key); known != origins_.end()) return known->second;
    account_for(origin.block.size());
    if (choose_) origin.filter = choose_(origin);
    return origins_.emplace(std::move(key), std::move(origin)).first->second;
}

void Origins::filter_with(ChooseFilter choose) {
    choose_ = std::move(choose);
    for (auto& [key, origin] : origins_) origin.filter = choose_(origin);
}

CaptureContents CaptureContents::of(pcap& handle, uint32_t snap_length, std::string name) {
    PacketOrigin origin = PacketOrigin::of(handle, link_of(handle).type);
    origin.snap_length = snap_length;
    origin.name = std::move(name);
    const auto owner = std::make_shared<Origins>();
    return {owner, {&owner->add(origin)}, origin.link.precision};
}

std::vector<int> CaptureContents::link_types() const {
    std::vector<int> types;
    std::set<int> seen;
    for (const PacketOrigin* origin : origins)
        if (seen.insert(origin->link.type).second) types.push_back(origin->link.type);
    return types;
}

bool CaptureContents::has_pcapng() const {
    return std::ranges::any_of(origins, [](const PacketOrigin* origin) { return origin->section != nullptr; });
}

}  // namespace weir
