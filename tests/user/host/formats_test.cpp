// What users have stored must go on working. tests/user/host/stored/ has a copy of each kind of file, as an earlier
// weir wrote it, and those copies never change. For a new version of a format, add a folder there:
//
//     WEIR_KEEP_FORMATS=tests/user/host/stored/2 build/tests formats

#include <cstdlib>

#include "tests/support/test.hpp"
#include "tests/user/host/inn.hpp"
#include "user/agent/answer/answer.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/files.hpp"
#include "user/host/custody/desk.hpp"
#include "user/host/custody/keeper.hpp"

namespace weir::test::formats {
namespace {

using namespace std::chrono_literals;

/// Visits go by the real clock, so the journey is set where it will not expire.
constexpr agent::Time departure = std::chrono::sys_days(std::chrono::year(2100) / 1 / 1);

constexpr std::string_view stored_source = R"(
#include "weir.h"

#define COUNTER(name) struct { \
    __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1); __type(key, __u32); __type(value, __u64); \
} name SEC(".maps")

COUNTER(total);
COUNTER(trip);

static __always_inline void add_one(void* map) {
    __u64* number = bpf_map_lookup_elem(map, &(__u32){0});
    if (number) weir_count(number, 1);
}

SEC("xdp")
int count(struct xdp_md* context) {
    add_one(&total);
    add_one(&trip);
    return XDP_PASS;
}

WEIR_LICENSE;
)";

constexpr std::string_view stored_manifest = R"(
itinerary = ["a", "b"]
stay = "1m"
maps.trip.role = "carried"
assertions.postcondition = "sum(total) == visit.packets"
oracle.each = "sum(total) == 3"
)";

visits::Inn inn_with_three_packets() { return visits::Inn(visits::datagrams({60, 70, 80})); }

/// The owner's desk and the host b, on the files in a folder.
class Parties {
public:
    Parties(const Scratch& folder, const visits::Inn& inn)
        : owner_store_(folder / "journeys.db", agent::read_key(folder / "owner.key")),
          host_store_(folder / "host.db", agent::read_key(folder / "host.key")),
          roster_(agent::read_roster(folder / "roster", owner().public_key())),
          settings_{.name = "b", .owners = {{owner().public_key(), inn.welcome}}} {}

    const agent::SecretKey& owner() const { return owner_store_.keys().current; }
    host::Effects start_host() { return keeper.start(roster_, departure); }
    host::SignedLetter open_at_host(Bytes sealed) const {
        return host::open_letter(sealed, host_store_.keys().in_use(agent::Time{})).value();
    }

    /// Runs the rest of b's visit, and takes all that it sends home.
    agent::Dossier finish(visits::Inn& inn, const host::VisitStart& start) {
        const host::VisitResult result = inn.visit(start.bundle, {}, start.checkpoint);
        for (const host::Outgoing& letter : keeper.finish(start.id, result, departure).letters)
            desk.receive(host::open_letter(letter.sealed(host_store_), {&owner(), 1}).value(), departure);
        return desk.open(desk.find("agent")).dossier;
    }

private:
    host::Store owner_store_, host_store_;
    agent::Signed<agent::Roster> roster_;
    host::HostSettings settings_;

public:
    host::Desk desk{owner_store_};
    host::Keeper keeper{settings_, host_store_};
};

/// The agent has been to a, and b, which has since changed its key, has it at a checkpoint.
void write_all(const Scratch& folder, visits::Inn& inn) {
    Fleet fleet({"a web", "b web db"});
    agent::Bundle packed = fleet.pack(stored_manifest, stored_source);
    packed.charter.body.expires = departure + 24h;
    packed.charter = agent::sign(packed.charter.body, fleet.owner);
    agent::replace_whole(folder / "packed.agent", agent::Bundle::format.write(packed));

    const agent::Keys host_keys = agent::rotated({fleet.key_of("b")});
    fleet.roster.body.rotate("b", host_keys.current.public_key());
    fleet.roster.body.revoke(agent::SecretKey::generate().public_key());
    agent::write_key(folder / "owner.key", {fleet.owner});
    agent::write_key(folder / "host.key", host_keys);
    agent::write_roster(folder / "roster", agent::issue(fleet.roster.body, fleet.owner));

    const agent::Bundle launched = agent::launch(packed, fleet.owner, departure);
    const agent::Bundle onward = visits::passed_on(launched, inn.visit(launched), fleet);
    const host::Transfer transfer{host::ticket_for(onward.last_entry().digest(), onward.to), departure,
                                  onward.journey(), onward.owner(), agent::Bundle::format.write(onward)};
    const agent::Blob sealed = host::seal_letter({fleet.key_of("b").public_key(), transfer}, fleet.key_of("a"));
    agent::replace_whole(folder / "letter", sealed);

    Parties parties(folder, inn);
    parties.desk.send(launched, departure);
    const auto hear_from_a = [&](host::Letter::Content content) {
        parties.desk.receive(agent::sign(host::Letter{onward.owner(), std::move(content)}, fleet.key_of("a")),
                             departure);
    };
    hear_from_a(agent::Link{onward.last_entry()});
    hear_from_a(agent::sign(
        agent::Statement{
            .journey = onward.journey(), .kind = agent::Statement::Kind::passed_on, .owner = onward.owner()},
        fleet.key_of("a")));
    parties.start_host();
    const host::VisitStart start =
        parties.keeper.admit(parties.open_at_host(sealed), host::examine(transfer.bundle), departure).starts.at(0);
    inn.checkpoints.clear();
    inn.visit(start.bundle);
    parties.keeper.save(start.id, inn.checkpoints.at(0), 0, departure);
}

void expect_answer(const agent::Dossier& dossier, const agent::SecretKey& owner) {
    const agent::Answer answer = agent::answer_from(dossier, &owner, departure);
    expect(answer.is_complete && answer.is_intact, "a complete answer, not:\n" + as_text(answer));
    expect_equal(visits::counts_in(answer.merged.maps, dossier.sent, "total"), "0=6");
    expect_equal(visits::counts_in(answer.carried.at(0).maps, dossier.sent, "trip"), "0=6");
    expect_equal(dossier.statements.size(), 1U);
}

/// Takes the stored journey to its end.
agent::Dossier resume(const Scratch& folder, visits::Inn& inn) {
    Parties parties(folder, inn);
    const host::VisitStart start = parties.start_host().starts.at(0);
    expect(!start.checkpoint.empty(), "a checkpoint");
    const host::Effects again =
        parties.keeper.receive(parties.open_at_host(bytes_of(folder.read("letter"))), departure);
    expect(std::get<host::Reply>(again.letters.at(0).content()).status == host::Reply::Status::holding,
           "the host to know the letter that brought the agent");
    agent::Dossier dossier = parties.finish(inn, start);
    expect_answer(dossier, parties.owner());
    return dossier;
}

void reads_what_it_writes() {
    const Scratch folder;
    visits::Inn inn = inn_with_three_packets();
    inn.checkpoint_interval = {};
    write_all(folder, inn);
    expect(folder.read("packed.agent").find("programs/agent_") == std::string::npos,
           "no folder of the owner's in an agent");
    folder.run("gzip -9nk host.db journeys.db");
    agent::replace_whole(folder / "returned.agent", agent::Dossier::format.write(resume(folder, inn)));
    if (const char* kept = std::getenv("WEIR_KEEP_FORMATS"))
        folder.run(fmt::format("rm *.db && mkdir '{0}' && cp * '{0}'", std::filesystem::absolute(kept).string()));
}

void reads_what_was_stored(const std::filesystem::path& stored) {
    const Scratch folder;
    std::filesystem::copy(stored, folder / "");
    expect_equal(folder.run("chmod 600 * && gzip -d *.gz").status, 0);
    visits::Inn inn = inn_with_three_packets();
    resume(folder, inn);

    const agent::SecretKey owner = agent::read_key(folder / "owner.key").current;
    expect_answer(agent::Dossier::format.read<agent::Dossier>(bytes_of(folder.read("returned.agent")), "it"), owner);
    const agent::Bundle packed = agent::read_bundle(bytes_of(folder.read("packed.agent")), "it");
    expect_equal(agent::flaw_in(packed).value_or("no flaw"), "no flaw");
    expect_equal(visits::counts_in(inn.visit(agent::launch(packed, owner)).findings.results, packed, "total"), "0=3");

    const auto roster = agent::read_roster(folder / "roster", owner.public_key());
    expect(roster->host_named("b").labels == std::set<std::string>{"db", "web"} && roster->revoked.size() == 1 &&
               roster->vouches_for(packed.charter->hosts.at(1)),
           "the roster's labels, revocation and former key");
}

const Suite formats_suite("formats", [] {
    Cases cases{{"as they are written now", reads_what_it_writes}};
    for (const auto& stored : std::filesystem::directory_iterator("tests/user/host/stored"))
        cases.push_back({"as stored in " + stored.path().string(), [stored] { reads_what_was_stored(stored); }});
    return cases;
});

}  // namespace
}  // namespace weir::test::formats
