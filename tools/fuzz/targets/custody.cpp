// Letters from an owner, hosts and a stranger, to a host and to an owner's desk. Neither may throw, the host signs only
// entries that follow lawfully from what it was sent, and it keeps within its limits.
#include <algorithm>

#include "tools/fuzz/target.hpp"
#include "tools/fuzz/targets/fleet.hpp"
#include "user/agent/chain.hpp"
#include "user/host/custody/desk.hpp"
#include "user/host/custody/keeper.hpp"
#include "user/host/custody/operator.hpp"
#include "user/policy/setting.hpp"

namespace weir::fuzz::custody {
namespace {

using namespace std::chrono_literals;

/// Keys by number: the owner, the host, its two neighbours, and a stranger.
enum Party : uint8_t { the_owner, the_host, neighbour, other_neighbour, stranger, last = stranger };

const agent::SecretKey& key_of(unsigned party) { return fuzzed_keys()[party]; }

struct Move {
    Party sender = the_owner;
    bool is_to_desk = false;
    uint16_t seconds_later = 0;
    host::Letter::Content content;
    WEIR_FIELDS(sender, is_to_desk, seconds_later, content)
};

constexpr agent::Time beginning{500'000h};
constexpr uint64_t ceiling = 1500;

/// It goes to the host, to replicas of which the host is one, and to the host again.
const agent::Bundle& launched() {
    static const agent::Bundle bundle = [] {
        agent::Charter charter{.name = "fuzzed",
                               .cargo = agent::digest_of_cargo({}),
                               .stages = {{{}, {0}}, {agent::Stage::Kind::vote, {0, 1, 2}}, {{}, {0}, {1}}},
                               .currency = 1'000'000,
                               .ceiling = ceiling,
                               .expires = beginning + 24h,
                               .patience = 1min};
        for (const Party party : {the_host, neighbour, other_neighbour})
            charter.hosts.push_back({std::to_string(party), key_of(party).public_key()});
        agent::Bundle made{agent::sign(charter, key_of(the_owner))};
        const agent::Entry entry{.journey = made.journey(),
                                 .outcome = agent::Entry::Outcome::launched,
                                 .state_in = made.state.digest(),
                                 .state_out = made.state.digest(),
                                 .next = agent::divide(charter.currency, agent::legs_of_stage(charter, 0))};
        made.trail = {{agent::sign(entry, key_of(the_owner))}};
        made.to = entry.next[0].to;
        return made;
    }();
    return bundle;
}

/// A step logs what one of its parts throws, and goes on.
void require_none_stuck(const host::Effects& effects) {
    for (const host::LogEvent& event : effects.events) require(event.what != "stuck", "a part of a step has thrown");
}

class Scene {
public:
    Scene() {
        agent::Roster roster;
        for (const auto& [name, key] : launched().charter->hosts) roster.add(name, key);
        keeper_.start(agent::issue(roster, key_of(the_owner), now_), now_);
        desk_.send(launched(), now_);
    }

    void play(const Move& move) {
        now_ += std::chrono::seconds(move.seconds_later);
        const host::SignedLetter letter{{key_of(move.is_to_desk ? the_owner : the_host).public_key(), move.content},
                                        key_of(move.sender).public_key()};
        if (move.is_to_desk) {
            require_none_stuck(desk_.receive(letter, now_));
            require_none_stuck(desk_.tick(now_));
            return;
        }
        host::Effects effects = keeper_.receive(letter, now_);
        if (effects.wants_examination)
            effects = keeper_.admit(letter, host::examine(std::get<host::Transfer>(move.content).bundle), now_);
        follow(effects);
        follow(keeper_.tick(now_));
        require(host_store_.number("SELECT sum(spent) FROM bills") <= ceiling, "a host has exceeded the ceiling");
    }

    void close() { desk_.open(launched().journey()); }

private:
    void follow(const host::Effects& effects) {
        for (const host::LogEvent& event : effects.events) require_printable(host::log_line(event, now_));
        require_none_stuck(effects);
        for (const host::Outgoing& letter : effects.letters)
            if (const auto content = letter.content(); const auto* transfer = std::get_if<host::Transfer>(&content))
                require(host::examine(transfer->bundle).bundle.has_value(), "a host has sent a flawed bundle");
        for (const host::VisitStart& start : effects.starts)
            follow(keeper_.finish(start.id, {.spent = std::min<uint64_t>(start.allowance, 1000)}, now_));
    }

    agent::Time now_ = beginning;
    host::HostSettings settings_{
        .owners = {{key_of(the_owner).public_key(), {.name = "owner", .domain = "/", .messages = true}}}};
    host::Store host_store_{":memory:", {key_of(the_host)}}, desk_store_{":memory:", {key_of(the_owner)}};
    host::Keeper keeper_{settings_, host_store_};
    host::Desk desk_{desk_store_};
};

bool run_letters(Bytes input) {
    std::vector<Move> moves;
    if (!accepts([&] { moves = agent::decode<std::vector<Move>>(input, "letters"); })) return false;
    Scene scene;
    for (const Move& move : moves) scene.play(move);
    scene.close();
    return true;
}

/// As each host on the way could have signed it, for that many visits.
agent::Bundle travelled(size_t visits, Random& random) {
    agent::Bundle bundle = launched();
    for (; visits > 0 && !bundle.to.is_home(); --visits) {
        agent::Entry entry{.journey = bundle.journey(),
                           .parents = {bundle.last_entry().digest()},
                           .leg = bundle.to,
                           .left = agent::Time(agent::Duration(random.percent(20))),
                           .state_in = bundle.state.digest(),
                           .state_out = bundle.state.digest(),
                           .next = agent::divide(bundle.last_entry()->handover_to(bundle.to)->currency,
                                                 agent::legs_after(bundle.charter.body, bundle.to))};
        bundle.trail.push_back({agent::sign(entry, key_of(the_host + bundle.to.host()))});
        bundle.to = random.pick(entry.next).to;
    }
    return bundle;
}

Move random_move(Random& random) {
    const agent::Bundle bundle = travelled(random.below(4), random);
    const auto& entry = bundle.last_entry();
    const agent::JourneyId journey = entry->journey;
    const host::Ticket ticket = host::ticket_for(entry.digest(), bundle.to);
    const auto sender = static_cast<Party>(random.percent(20)     ? random.below(Party::last + 1)
                                           : entry->leg.is_home() ? 0
                                                                  : the_host + entry->leg.host());
    const host::Transfer transfer{ticket, beginning, journey, bundle.owner(), agent::Bundle::format.write(bundle)};
    const auto statement = agent::sign(agent::Statement{journey, {}, beginning, {}, {}, "\x1b[2J"}, key_of(sender));
    return {sender, random.percent(20), one_of<uint16_t>(random, {0, 0, 0, 20, 70, 60'000}),
            one_of<host::Letter::Content>(
                random, {transfer, transfer, transfer, transfer, transfer, transfer, host::Query{ticket, beginning},
                         host::Reply{ticket, beginning, static_cast<host::Reply::Status>(random.below(6)), statement},
                         bundle.trail.back(), statement, host::Inquiry{journey}, host::Thanks{ticket},
                         host::Cancellation{journey, beginning + 1h},
                         host::AgentMessage{journey, bundle.owner(), beginning + 1h, {}, {1}}})};
}

Octets generate_letters(Random& random) {
    std::vector<Move> moves(random.between(1, 6));
    for (Move& move : moves) move = random_move(random);
    return agent::encode(moves);
}

const Target letters_target("letters", run_letters, {generate_letters, 16 << 10});

/// Such an input could have any file read.
bool names_a_policy_file(const Setting& table) {
    return std::ranges::any_of(table.members(), [](const Setting& member) {
        return member.is_table() ? names_a_policy_file(member) : member.key() == "policy";
    });
}

bool run_host_file(Bytes input) {
    std::optional<host::HostSettings> settings;
    accepts([&] {
        const Setting file = Setting::parse(text_of(input), "host.toml");
        if (!names_a_policy_file(file)) settings = host::host_settings_from(file, "/etc/weir");
    });
    if (!settings) return false;
    for (const auto& [key, welcome] : settings->owners)
        require(settings->domains.contains(welcome.domain), "an owner has no domain");
    require(settings->limits.share <= settings->limits.queue, "an owner's share is more than the queue");
    return true;
}

Octets generate_host_file(Random& random) {
    const std::string key = '"' + key_of(the_owner).public_key().text() + '"';
    const std::string policy = "policy = { hooks = [\"xdp\"], actions = [\"observe\"] }\n";
    std::string text =
        "name = \"a\"\nkey = \"a.key\"\ncarrier = \"spool\"\nroster = { file = \"r\", signed_by = " + key +
        " }\n[traffic.up]\ndev = \"eth0\"\n[owners.alice]\nkey = [" + key + "]\n" + policy;
    for (const std::string& more : std::initializer_list<std::string>{
             "domain = \"teams/web\"\n", "[anonymous]\n" + policy, "[limits]\nqueue = 9\nbundle = \"1MiB\"\n",
             "[domains.teams]\nmemory = \"1GiB\"\n[domains.\"teams/web\"]\ninstructions = 5\n"})
        if (random.percent(50)) text += more;
    return octets_of(text);
}

const Target host_file_target("host-file", run_host_file, {generate_host_file});

}  // namespace
}  // namespace weir::fuzz::custody
