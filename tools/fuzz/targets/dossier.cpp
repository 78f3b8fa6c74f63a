// What comes home to an owner. A changed signature stops at the first check, so an input is a list of drafts that
// the target signs as their hosts would: each host is then a liar with a key. The first byte picks the programs,
// and whether the owner's key is at hand.
#include <nlohmann/json.hpp>

#include "tools/fuzz/target.hpp"
#include "user/agent/answer/answer.hpp"
#include "user/agent/packing/map_terms.hpp"
#include "user/agent/route.hpp"

namespace weir::fuzz::dossiers {
namespace {

struct Draft {
    agent::Entry entry;            ///< Its digests are filled in.
    std::vector<uint8_t> parents;  ///< By number, and 0 is the launch.
    uint8_t signer = 0;
    std::optional<agent::Findings> findings;
    agent::State carried;
    bool sends_receipt = true;
    WEIR_FIELDS(entry, parents, signer, findings, carried, sends_receipt)
};

/// The last signs for nobody: it stays honest and silent.
constexpr size_t host_count = 7;
constexpr agent::Time start{std::chrono::years(50)};

/// The owner's is after the hosts'.
const agent::SecretKey& key_at(size_t index) {
    static const auto keys = [] {
        std::vector<agent::SecretKey> all;
        for (uint8_t seed = 0; seed <= host_count; ++seed) all.emplace_back(std::array<uint8_t, 32>{seed});
        return all;
    }();
    return keys[index];
}

agent::Bundle launch_object(Bytes object) {
    using enum agent::Stage::Kind;
    agent::Cargo cargo{{.name = "sample", .is_elf = true, .object = read_object(object, "sample")}, {{}}};
    cargo.file.object.programs.resize(1);
    agent::Charter charter{.name = "sample",
                           .stages = {{visit, {0}, {5}}, {vote, {1, 2, 3}, {5}, 10'000, 2}, {clone, {4, 0, 6}}},
                           .maps = agent::read_map_terms(std::nullopt, cargo),
                           .currency = 1 << 30,
                           .ceiling = 1 << 20,
                           .expires = start + std::chrono::days(1)};
    for (size_t host = 0; host < host_count; ++host)
        charter.hosts.push_back({std::to_string(host), key_at(host).public_key()});
    const agent::Blob encoded = encode_cargo(cargo);
    charter.cargo = agent::digest_of_cargo(encoded);
    return agent::launch({sign(charter, key_at(host_count)), encoded}, key_at(host_count), start);
}

const agent::Bundle& sent_agent(uint8_t choice) {
    static std::map<size_t, agent::Bundle> sent;
    const size_t index = choice % sample_objects().size();
    if (!sent.contains(index)) sent[index] = launch_object(sample_objects()[index]);
    return sent[index];
}

agent::Findings random_findings(const agent::Charter& charter, Random& random) {
    agent::Findings findings;
    for (uint32_t index = 0; index < charter.maps.size(); ++index) {
        const agent::MapTerms& map = charter.maps[index];
        if (map.role != agent::MapTerms::Role::result || map.entry_size() > 256 || random.percent(50)) continue;
        agent::MapImage& image = findings.results[index] = agent::MapImage(map.entry_size());
        fill_awkwardly(std::span(image).subspan(map.key_size), random);
    }
    if (random.percent(10)) findings.objection = {"cause", "remedy", "program"};
    return findings;
}

/// An honest journey, as far as chance takes it.
Octets generate(Random& random) {
    const uint8_t choice = random.next();
    const agent::Bundle& sent = sent_agent(choice);
    const agent::Charter& charter = sent.charter.body;
    std::vector<Draft> drafts;
    const auto visit = [&](const agent::Leg& leg, std::vector<uint8_t> parents, agent::Findings findings) {
        drafts.push_back(
            {{.leg = leg, .arrived = start, .left = start, .next = agent::divide(0, legs_after(charter, leg))},
             std::move(parents),
             static_cast<uint8_t>(leg.host()),
             std::move(findings)});
    };
    visit({0, {0}}, {0}, random_findings(charter, random));
    const agent::Findings agreed = random_findings(charter, random);
    for (const agent::Leg& leg : legs_of_stage(charter, 1))
        visit(leg, {1}, random.percent(80) ? agreed : random_findings(charter, random));
    visit({2, {4}}, {2, 3}, random_findings(charter, random));
    visit({2, {0}}, {2, 3, 4}, random_findings(charter, random));
    if (random.percent(30)) drafts.resize(random.below(drafts.size()));
    Octets input = agent::encode(drafts);
    input.insert(input.begin(), choice);
    return input;
}

agent::Dossier dossier_of(const agent::Bundle& sent, std::vector<Draft> drafts) {
    agent::Dossier dossier{sent};
    std::vector<agent::Trail> trails{sent.trail};
    for (auto& [entry, parents, signer, findings, carried, sends_receipt] : drafts) {
        agent::Trail trail;
        std::set<agent::Signature> seen;
        for (const uint8_t parent : parents) {
            const agent::Trail& before = trails[parent % trails.size()];
            entry.parents.push_back(before.back().entry.digest());
            entry.state_in = before.back().entry->state_out;
            for (const agent::Link& link : before)
                if (seen.insert(link.entry.signature).second) trail.push_back(link);
        }
        const agent::SaltedState state{{}, carried};
        entry.journey = sent.journey();
        entry.state_out = entry.outcome == agent::Entry::Outcome::visited ? state.digest() : entry.state_in;
        if (findings && !findings->went) findings->went = state;
        if (findings && parents.size() > 1) findings->came = state;
        const agent::Blob sealed = findings ? seal_findings(*findings, entry, sent.owner()) : agent::Blob();
        const agent::SecretKey& key = key_at(signer % (host_count - 1));
        trail.push_back({sign(entry, key), sealed});
        if (sends_receipt) dossier.receipts.push_back(trail.back());
        if (entry.handover_to({})) dossier.homecomings.push_back({key.public_key(), start, true, trail, state});
        trails.push_back(std::move(trail));
    }
    return dossier;
}

bool run(Bytes input) {
    std::vector<Draft> drafts;
    if (input.empty() || !accepts([&] { drafts = agent::decode<std::vector<Draft>>(input.subspan(1), "drafts"); }))
        return false;
    const agent::Blob file = agent::Dossier::format.write(dossier_of(sent_agent(input[0]), std::move(drafts)));
    const auto dossier = agent::Dossier::format.read<agent::Dossier>(file, "the dossier");
    const bool has_key = input[0] < 0xe0;
    const agent::Answer answer = answer_from(dossier, has_key ? &key_at(host_count) : nullptr, start);
    require(answer.hosts.back().standing < agent::Standing::suspect, "a host that signed nothing is accused");
    require(!answer.is_complete, "an answer is complete without one of its hosts");
    require(answer.is_settled || !progress_of(dossier, start).is_settled, "waiting would end too soon");
    require_printable(as_text(answer, {.by_host = true}));
    require(nlohmann::json::accept(as_json(answer)), "an answer's JSON is malformed");
    return true;
}

const Target target("dossier", run, {generate, 8192});

}  // namespace
}  // namespace weir::fuzz::dossiers
