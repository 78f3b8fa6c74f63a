#include "user/agent/packing/pack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "user/agent/admit.hpp"
#include "user/agent/answer/oracle.hpp"
#include "user/agent/assertions/witness.hpp"
#include "user/agent/limits.hpp"
#include "user/agent/packing/lading.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/agent/packing/means.hpp"
#include "user/agent/packing/rendezvous.hpp"
#include "user/policy/policy_file.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/base/error.hpp"
#include "vm/runtime/map.hpp"

namespace weir::agent {
namespace {

/// The least permits leave room for per-CPU maps on a host this large. Each host still holds them to its own limit.
constexpr unsigned most_cpus = 1024;

/// What a table leaves unsaid is as the programs need it.
Policy completed(Policy stated, const Setting& table, const Policy& least) {
    const auto fill = [&](std::string_view key, auto rule) {
        if (!table.find(key)) stated.*rule = least.*rule;
    };
    fill("hooks", &Policy::hooks);
    fill("actions", &Policy::actions);
    fill("helpers", &Policy::helpers);
    fill("maps", &Policy::map_kinds);
    fill("secret", &Policy::secret);
    fill("hold", &Policy::held);
    fill("max_instructions", &Policy::max_instructions);
    fill("max_memory", &Policy::max_memory);
    fill("harden", &Policy::hardened);
    return stated;
}

/// A meter charges for helpers as well as instructions, which the bound of an admission does not.
uint64_t price_of_packet(const Cargo& cargo) {
    const std::vector<Verified> programs = packet_programs(cargo, {.prices_helpers = true});
    std::vector<const Facts*> facts;
    for (const Verified& program : programs) facts.push_back(&program.facts());
    return cost_with_tail_calls(*facts.front(), facts);
}

Prices prices_of(const Cargo& cargo, const Charter& charter, const Admitted& admitted) {
    Prices prices{price_of_packet(cargo)};
    for (const Aide& aide : admitted.aides) {
        prices.leaving += aide.price * aide.duty.most_runs(cargo.maps());
        prices.chooses_route |= aide.duty.kind == Duty::Kind::departure;
    }
    // Each byte costs 1. No bundle holds more than this, whether of entries or of a stream of events.
    const bool sends_any =
        std::ranges::any_of(charter.maps, [](const MapTerms& map) { return map.role != MapTerms::Role::local; });
    prices.leaving += sends_any ? max_bundle_size : 0;
    return prices;
}

/// It works on the programs as a host reads them, since a rewrite of those with source lines can come out differently.
Prices prove_for_hosts(Cargo& cargo, Charter& charter, const Setting& settings) try {
    const Cargo bare = read_code(encode_cargo(cargo), charter);
    const auto stated = settings.find("permits");
    charter.permits = permits_for(bare, charter, stated);
    // Otherwise an expression that tests the payload would be stopped there, even by hosts that keep no secret.
    if (settings.find("filter") && !(stated && stated->find("secret"))) charter.permits.secret = {};
    // A certificate can bound a loop's cost less tightly than a search does, and hosts go by certificates.
    const bool fits_limit = !(stated && stated->find("max_instructions"));
    uint64_t& limit = charter.permits.max_instructions;
    const uint64_t searched = std::exchange(limit, fits_limit ? UINT64_MAX : limit);
    ProofBook book;
    const auto admitted = unless_denied(admit_cargo(bare, charter.maps, charter.permits, {.prover = book.recorder()}));
    if (fits_limit) limit = std::max(searched, admitted.clearance.max_instructions);
    cargo.proofs = book.bytes();
    return prices_of(bare, charter, admitted);
} catch (Denial& denial) {
    const Program& program = cargo.file.object.programs[denial.program].program;
    denial.refusal.origin = program.origin(denial.refusal.origin.instruction);
    for (Refusal::Note& note : denial.refusal.notes)
        if (note.origin) note.origin = program.origin(note.origin->instruction);
    throw;
}

/// What no host could read or make is the owner's to hear of now.
void rehearse(const Bundle& bundle, std::string_view name) {
    const Bundle arrived = read_bundle(Bundle::format.write(bundle), name);
    const Cargo cargo = read_cargo(arrived.cargo, arrived.charter.body);
    const MapStore maps(cargo.file.object.maps, UINT64_MAX);
}

Bundle pack_cargo(Cargo& cargo, const Manifest& manifest, const SecretKey& owner) {
    const Setting& settings = manifest.settings;
    for (size_t index = 0; const Object::Entry& entry : cargo.file.object.programs) {
        if (entry.refusal) throw Denial{index, *entry.refusal};
        ++index;
    }
    Charter charter = manifest.charter;
    charter.maps = read_map_terms(settings.find("maps"), cargo);
    add_assertions(assertions_in(settings), cargo, charter);
    if (const auto value = settings.find("rendezvous")) check_rendezvous(*value, charter, owner.public_key());
    const Prices prices = prove_for_hosts(cargo, charter, settings);
    if (const auto value = settings.find("may_visit"); value && !prices.chooses_route)
        value->fail("only a departure program can go to those hosts, and the agent has none",
                    "add them to the itinerary");
    fund(charter, prices);
    const auto expected = settings.find("oracle");
    Oracle oracle = expected ? read_oracle(*expected, cargo.file.object, charter.maps) : Oracle();
    oracle.max_price = prices.packet;
    charter.oracle = seal_oracle(oracle, owner.public_key());

    Blob encoded = encode_cargo(cargo);
    charter.cargo = digest_of_cargo(encoded);
    Bundle bundle{sign(std::move(charter), owner), std::move(encoded)};
    rehearse(bundle, cargo.file.name);
    return bundle;
}

}  // namespace

Policy permits_for(const Cargo& cargo, const Charter& charter, const std::optional<Setting>& table) {
    const Policy stated = table ? policy_from(*table) : Policy();
    check_map_names(stated, cargo.file);
    const Policy least = unless_denied(least_permits(cargo, charter.maps, {.cpus = most_cpus}));
    return table ? completed(stated, *table, least) : least;
}

std::variant<Bundle, Unfit> pack(const Manifest& manifest, const SecretKey& owner) {
    Cargo cargo = load_cargo(manifest);
    try {
        return pack_cargo(cargo, manifest, owner);
    } catch (const Denial& denial) {
        return Unfit{cargo.file.explain(cargo.file.object.programs[denial.program].program, denial.refusal)};
    }
}

}  // namespace weir::agent
