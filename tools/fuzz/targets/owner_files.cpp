// Manifests, rosters and key files. Whatever is read can be written, and then reads the same.
#include <fmt/core.h>
#include <linux/bpf.h>

#include "tools/fuzz/target.hpp"
#include "tools/fuzz/targets/fleet.hpp"
#include "user/agent/key_file.hpp"
#include "user/agent/packing/manifest.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/agent/packing/means.hpp"

namespace weir::fuzz {
namespace {

/// It stops short of `pack`, which would open the files that the input names.
bool run_manifest(Bytes input) {
    static const agent::Roster roster = fuzzed_roster();
    const auto maps = std::make_shared<const Maps>(Maps{{"table", BPF_MAP_TYPE_HASH, 4, 8, 2},
                                                        {"row", BPF_MAP_TYPE_ARRAY, 4, 16, 3},
                                                        {"queue", BPF_MAP_TYPE_QUEUE, 0, 4, 2}});
    agent::Cargo cargo{.file = {.object = {.maps = maps}}};
    agent::Charter charter;
    if (!accepts([&] {
            const Setting settings = Setting::parse(text_of(input), "manifest");
            charter = agent::manifest_from(settings, "manifest", roster, agent::Time()).charter;
            charter.maps = agent::read_map_terms(settings.find("maps"), cargo);
        }))
        return false;
    agent::fund(charter, {.packet = input.size(), .chooses_route = input.size() % 2 == 0});
    require(charter.currency != 0 && charter.ceiling != 0, "a journey has no currency");
    require(accepts([&] { agent::decode<agent::Charter>(agent::encode(charter), "charter"); }),
            "a manifest makes a charter that no host would read");
    for (const auto& [map, image] : cargo.contents) agent::entries_in(image, charter.maps[map]);
    return true;
}

Octets generate_manifest(Random& random) {
    std::string text = "program = 'a.o'\nitinerary = [";
    do {
        text += one_of(random, {"'a', ", "'label:db', ", "{ visit = 'b', standby = ['d', 'e'] }, ",
                                "{ clone = ['a', 'label:db'] }, ",
                                "{ vote = 'label:web', standby = 'd', tolerance = '0.5%', slack = 2 }, "});
    } while (random.percent(50));
    text += one_of(random, {"]\nstay = '10s'\n", "]\nstay = '1h 30m'\n", "]\nstay = { packets = 9, time = '2d' }\n"});
    for (const char* key : {"currency", "ceiling"})
        if (random.percent(30)) text += fmt::format("{} = {}\n", key, awkward_number(random) / 2);
    for (const char* line :
         {"name = 'x'", "may_visit = 'label:web'", "expires = '29d'", "patience = '5s'", "report = 'each host'",
          "traffic = 'uplink'",
          "maps.table = { role = 'cabinet', place = 'p', merge = 'max', entries = [{ key = '01000000' }] }",
          "maps.row = { role = 'carried', merge = { '[1]' = 'min' } }",
          "maps.queue.entries = [{ value = '01020304' }, {}]"})
        if (random.percent(30)) text += fmt::format("{}\n", line);
    return octets_of(text);
}

bool run_roster(Bytes input) {
    agent::Signed<agent::Roster> roster;
    if (!accepts([&] { roster = agent::Roster::format.read<decltype(roster)>(input, "roster"); })) return false;
    for (const auto& [name, host] : roster->hosts) {
        require(roster->holder_of(host.key) == name && !roster->has_revoked(host.key), "a key is not its host's alone");
        agent::Roster later = roster.body;
        const agent::PublicKey& stolen = host.former.empty() ? host.key : host.former.front();
        later.revoke(stolen);
        const agent::Blob bytes = agent::Roster::format.write(agent::issue(later, fuzzed_owner(), agent::Time()));
        require(!agent::parse_roster(bytes, "roster", fuzzed_owner().public_key())->vouches_for({name, stolen}),
                "a roster vouches for a revoked key");
    }
    return true;
}

Octets generate_roster(Random& random) {
    agent::Roster roster = fuzzed_roster();
    for (uint8_t index = 1; random.percent(70); ++index) {
        const agent::PublicKey key{{index}};
        random.percent(70) ? roster.rotate({static_cast<char>('a' + random.below(fuzzed_hosts))}, key)
                           : roster.revoke(key);
    }
    return agent::Roster::format.write(agent::issue(roster, fuzzed_owner(), agent::Time()));
}

bool run_key_file(Bytes input) {
    if (text_of(input).find("tpm") != std::string_view::npos) return false;  // It would open whatever is named there.
    std::optional<agent::Keys> keys;
    if (!accepts([&] { keys = agent::parse_keys(text_of(input), "key"); })) return false;
    const std::string text = agent::text_of(*keys);
    require(agent::text_of(agent::parse_keys(text, "key")) == text, "a key file changes when it is written and read");
    return true;
}

Octets generate_key_file(Random& random) {
    agent::Keys keys{random.pick(fuzzed_keys())};
    while (random.percent(40))
        keys.former.push_back(
            {random.pick(fuzzed_keys()), agent::Time(std::chrono::seconds(random.below(UINT32_MAX)))});
    return octets_of(agent::text_of(keys));
}

const Target manifest_target("manifest", run_manifest, {generate_manifest});
const Target roster_target("roster", run_roster, {generate_roster});
const Target key_file_target("key-file", run_key_file, {generate_key_file});

}  // namespace
}  // namespace weir::fuzz
