#include "user/host/visit/requests.hpp"

#include <algorithm>
#include "vm/base/error.hpp"

namespace weir::host::visiting {

bool Outline::is_confidential(const Aide& aide) const {
    return aide.sifts && secret.contains(*aide.sifts) && std::ranges::includes(secret, aide.writes);
}

void Events::add(MapIndex map, Bytes event) {
    Stream& stream = streams[map];
    const size_t end = stream.bytes.size();
    if (end + size_of(event) > max_bytes) {
        ++stream.lost;
        return;
    }
    stream.bytes.resize(end + sizeof(uint32_t));
    store<uint32_t>(&stream.bytes[end], event.size());
    stream.bytes.insert(stream.bytes.end(), event.begin(), event.end());
}

std::vector<Bytes> Events::Stream::each() const {
    std::vector<Bytes> events;
    for (Bytes rest = bytes; !rest.empty(); rest = rest.subspan(size_of(events.back()))) {
        if (rest.size() < sizeof(uint32_t) || load<uint32_t>(rest.data()) > rest.size() - sizeof(uint32_t))
            throw Error("the worker's answer", "an event is cut short");
        events.push_back(rest.subspan(sizeof(uint32_t), load<uint32_t>(rest.data())));
    }
    return events;
}

void Sighting::take(const Accounts& accounts) {
    spent = accounts.bill->spent;
    skipped = accounts.bill->skipped;
    stops.clear();
    for (const auto& [place, count] : accounts.stops) stops.push_back({place.program, place.instruction, count});
}

Outline outline_of(const agent::Admitted& admitted) {
    Outline outline;
    for (MapIndex map = 0; map < admitted.clearance.oversight.ledger; ++map)
        if (admitted.is_secret(map)) outline.secret.insert(map);
    for (const agent::Aide& aide : admitted.aides) {
        const bool sifts = aide.duty.kind == agent::Duty::Kind::sifting;
        outline.aides.push_back(
            {aide.phase, sifts ? std::optional(aide.duty.map) : std::nullopt, aide.price, aide.reads, aide.writes});
    }
    return outline;
}

}  // namespace weir::host::visiting
