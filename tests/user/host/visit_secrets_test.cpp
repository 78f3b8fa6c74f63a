#include "tests/user/host/inn.hpp"
#include "user/host/visit/judgement.hpp"
#include "user/host/visit/reception.hpp"
#include "user/policy/proof_book.hpp"

namespace weir::test::visits {
namespace {

/// It counts packets by their payload's first byte, in a map and a stream. Each of its variables opens one leak.
constexpr std::string_view curious_source = R"(
#include "weir_agent.h"

struct counts {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 8);
    __type(key, __u32);
    __type(value, __u64);
} secrets SEC(".maps"), plain SEC(".maps"), orders SEC(".maps"), copies SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} whispers SEC(".maps");

const volatile bool counts_siftings, sifts_by_secrets, leaves_by_secrets, obeys, obeys_copies;

static __always_inline void add(void* map, __u32 key) {
    __u64* count = weir_find_or_add(map, &key, &(__u64){0});
    if (count) weir_count(count, 1);
}
static __always_inline bool has(void* map, __u32 key) { return bpf_map_lookup_elem(map, &key); }

SEC("xdp")
int pry(struct xdp_md* context) {
    if ((obeys && has(&orders, 0)) || (obeys_copies && has(&copies, 0))) return XDP_DROP;
    add(&plain, 1);
    __u8 byte = 0;
    if (!weir_read_secret(weir_xdp_frame(context), 42, &byte, 1) || byte == 0) return XDP_PASS;
    add(&secrets, byte);
    bpf_ringbuf_output(&whispers, &byte, 1, 0);
    return XDP_PASS;
}

WEIR_ARRIVAL(visit) {
    if (has(&orders, 0)) add(&copies, 0);
    return WEIR_STAY;
}
WEIR_SIFT(secrets, key, count) {
    if (counts_siftings) add(&plain, 2);
    return *key != 9;
}
WEIR_SIFT(plain, key, count) { return !sifts_by_secrets || has(&secrets, 7); }
WEIR_DEPARTURE(visit) { return leaves_by_secrets && has(&secrets, 7) ? WEIR_GO_HOME : WEIR_GO_ON; }

WEIR_LICENSE;
)";

constexpr std::string_view releasing = "hold = ['whispers']\n[release]\nsecrets = ['alice']\nplain = ['alice']";

std::string observer_and(std::string_view more) { return std::string(Inn::observer).append(more); }

Frames telling(std::initializer_list<uint8_t> bytes) {
    Frames frames;
    for (const uint8_t byte : bytes) frames.push_back(datagrams({60}, byte).front());
    return frames;
}

agent::Blob all_of(const host::VisitResult& result) {
    return agent::encode(result.findings, result.carried, result.choice, result.spent);
}

void lets_nothing_withheld_show() {
    for (const char* means : {"", "currency = 3000", "currency = 9000"}) {
        const agent::Bundle bundle = Fleet().launch(fmt::format("itinerary = ['a']\n{}", means), curious_source);
        const std::string policy = observer_and("hold = ['secrets']\nrelease.whispers = ['bob']");
        const host::VisitResult one = Inn(telling({0, 0, 0}), {}, policy).visit(bundle);
        expect(one.findings.withheld == std::vector<std::string>{"secrets", "whispers"}, "both to be named");
        expect_equal(counts_in(one.findings.results, bundle, "secrets"), "absent");
        expect(all_of(one) == all_of(Inn(telling({7, 8, 9}), {}, policy).visit(bundle)), "the same of other secrets");
    }
}

void releases_without_the_bill_showing() {
    const agent::Bundle bundle = Fleet().launch("itinerary = ['a']", curious_source);
    const std::string policy = observer_and("[release]\nsecrets = ['alice']\nwhispers = ['alice']");
    const host::VisitResult one = Inn(telling({7, 7, 9}), {}, policy).visit(bundle);
    expect_equal(counts_in(one.findings.results, bundle, "secrets"), "7=2");
    expect_equal(one.findings.events.at(index_of_map(bundle, "whispers")).size(), 3U, "the count of events");
    expect_equal(one.spent, Inn(telling({0, 0, 0}), {}, policy).visit(bundle).spent, "the bill");
}

void withholds_what_secrets_have_sifted() {
    const agent::Bundle bundle = Fleet().launch("itinerary = ['a']\nset.sifts_by_secrets = true", curious_source);
    const host::VisitResult result =
        Inn(telling({7}), {}, observer_and("hold = ['secrets', 'whispers', 'plain']")).visit(bundle);
    expect_equal(counts_in(result.findings.results, bundle, "plain"), "absent");
    const host::VisitResult refused = Inn({}, {}, observer_and("hold = ['secrets', 'whispers']")).visit(bundle);
    expect_contains(refused.findings.objection.value().cause, "secret can shape the map plain");
}

using namespace host::visiting;

/// The curious agent, admitted for a hook by a worker's proofs. It is never attached.
struct AtAHook {
    explicit AtAHook(const Zygote::Job& job) : facilities{Zygote(job)} {
        inn.traffic[0].offer.is_live = true;
        judge_cargo(reception.cargo(), bundle.charter.body, reception.granted(), true, 1, book.recorder());
    }

    KernelPrograms admit_by(Clock::time_point deadline) const {
        return admit_by_proofs(reception.cargo(), bundle.charter.body, reception.granted(), book.bytes(), deadline);
    }

    Facilities facilities;
    Inn inn{{}, {}, observer_and("hold = ['secrets', 'whispers']")};
    agent::Bundle bundle = Fleet().launch("itinerary = ['a']", curious_source);
    host::VisitOrder order{.bundle = bundle, .welcome = inn.welcome, .traffic = inn.traffic};
    Reception reception{facilities, order};
    ProofBook book;
};

void checks_proofs_only_until_a_deadline() {
    const AtAHook host(serve_host);
    expect_equal(host.admit_by(Channel::never).outline.aides.size(), 4U);
    expect_error([&] { host.admit_by(Clock::now()); }, "too long to check");
}

/// A subverted worker. Once it has seen an entry, it tells in its verdicts and in every stream, and then in an error.
void tell_all(const Channel& host) {
    for (uint32_t entries_seen = 0;;) {
        const auto request = agent::decode<Request>(host.receive(UINT64_MAX).bytes, "the request");
        const auto* run = std::get_if<RunAide>(&request);
        if (!run) {
            host.send(agent::encode(Reply<Admit>(Admit::Answer{})));
            continue;
        }
        for (const auto& [map, image] : run->maps) entries_seen += !image.empty();
        RunAide::Answer answer{entries_seen, {}, run->maps};
        for (MapIndex map = 0; map < 8 * entries_seen; ++map) answer.events.add(map, bytes_of("the secret"));
        host.send(agent::encode(entries_seen > 1 ? Reply<RunAide>("the secret") : Reply<RunAide>(answer)));
    }
}

void keeps_secrets_from_the_worker_that_steers() {
    AtAHook host(tell_all);
    Reception& reception = host.reception;
    host.facilities.for_hooks.add(reception.terms(), host.admit_by(Channel::never));
    expect(!reception.find_objection(), "no objection");
    const MapIndex secrets = index_of_map(host.bundle, "secrets");
    const auto& aides = reception.outline().aides;
    const uint32_t sifter = std::ranges::find(aides, secrets, &Outline::Aide::sifts) - aides.begin();
    agent::State maps{{secrets, MapImage(12, 7)}};
    const RunAide::Answer sifted = reception.run_aide(sifter, {}, maps);
    expect(sifted.verdict == 1 && sifted.events.streams.empty(), "it to see the secret, and reach no stream");
    expect_equal(reception.run_aide(aides.size() - 1, {}, maps).verdict, 0U, "what the departure's worker has seen");
    expect_error([&] { reception.run_aide(sifter, {}, maps); }, "failed while it sifted a secret map");
}

using Role = agent::MapTerms::Role;

struct Leak {
    const char* name;
    const char* map;
    Role role;
    const char* variable;
    const char* cause;
};

constexpr Leak leaks[] = {
    {"carries no secret", "secrets", Role::carried, nullptr, "can shape the map secrets"},
    {"leaves no secret", "secrets", Role::cabinet, nullptr, "can shape the map secrets"},
    {"shares no secret", "secrets", Role::meeting, nullptr, "can shape the map secrets"},
    {"sends no secret", "secrets", Role::outbox, nullptr, "can shape the map secrets"},
    {"carries no count of secrets", "plain", Role::carried, "counts_siftings", "shape the map plain"},
    {"carries nothing that secrets sift", "plain", Role::carried, "sifts_by_secrets", "shape the map plain"},
    {"lets no secret steer it", "plain", Role::result, "leaves_by_secrets", "where the agent goes"},
    {"lets no cabinet drop a packet", "orders", Role::cabinet, "obeys", "untrusted can shape the verdict"},
    {"lets no copy of a meeting drop one", "orders", Role::meeting, "obeys_copies", "untrusted can shape the verdict"},
    {"lets nothing arrive in its constants", ".rodata", Role::carried, nullptr, "constants"},
};

/// `pack` would refuse these, so it gets a harmless agent whose code and charter are then changed.
void check_leak(const Leak& leak) {
    const Fleet fleet;
    agent::Bundle bundle = fleet.pack("itinerary = ['a']", curious_source);
    agent::Cargo cargo = agent::read_cargo(bundle.cargo, bundle.charter.body);
    ObjectOptions options;
    if (leak.variable) options.settings = {std::string(leak.variable) + "=true"};
    cargo.file.object.maps = read_object(bytes_of(program_bytes(curious_source)), "agent.o", options).maps;
    bundle.cargo = agent::encode_cargo(cargo);

    agent::Charter charter = bundle.charter.body;
    charter.cargo = agent::digest_of_cargo(bundle.cargo);
    charter.permits = {.hooks = at_xdp, .actions = drops, .secret = {}};
    charter.maps[index_of_map(bundle, leak.map)].role = leak.role;
    charter.maps[index_of_map(bundle, leak.map)].place =
        leak.role == Role::cabinet || leak.role == Role::meeting ? "box" : "";
    bundle.charter = agent::sign(std::move(charter), fleet.owner);

    Inn inn({}, "writes_cabinets = ['box']\nmeets = true\nmessages = true",
            std::string("hooks = ['xdp']\nactions = ['drop']\n").append(releasing));
    bundle = agent::launch(bundle, fleet.owner);
    if (const auto flaw = inn.premises.screen(agent::Bundle::format.write(bundle)))
        return expect_contains(*flaw, leak.cause);
    const host::VisitResult result = inn.visit(bundle);
    expect(result.is_refused, "a refusal");
    expect_contains(result.findings.objection->cause, leak.cause);
}

const Suite visit_secrets_suite("user/host/visit-secrets", [] {
    Cases cases = rows(leaks, check_leak);
    cases.insert(cases.end(),
                 {{"lets nothing withheld show", lets_nothing_withheld_show},
                  {"releases without the bill showing", releases_without_the_bill_showing},
                  {"withholds what secrets have sifted", withholds_what_secrets_have_sifted},
                  {"checks proofs only until a deadline", checks_proofs_only_until_a_deadline},
                  {"keeps secrets from the worker that steers", keeps_secrets_from_the_worker_that_steers}});
    return cases;
});

}  // namespace
}  // namespace weir::test::visits
