#include "tests/user/host/inn.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/filters/frames.hpp"
#include "tests/user/cli/run/workbench.hpp"

namespace weir::test::visits {

const std::string_view guest_source = "agent_guest.o";

Inn::Inn(const Frames& frames, std::string_view terms, std::string_view policy) {
    folder.write("in.pcap", whole_pcap_of(frames));
    folder.write("policy.toml", policy);
    const Setting settings = Setting::parse(
        fmt::format("traffic.tap.capture = 'in.pcap'\n[alice]\npolicy = 'policy.toml'\n{}", terms), "host.toml");
    traffic = host::traffic_from(settings.require("traffic"), folder / "");
    welcome = host::welcome_from(settings.require("alice"), folder / "", {});
}

host::VisitResult Inn::visit(const agent::Bundle& bundle, const host::Recall& recall, Bytes checkpoint) {
    expect_equal(premises.screen(agent::Bundle::format.write(bundle)).value_or("nothing"), "nothing", "the flaw");
    const auto keep_in = [this](std::vector<agent::Blob>& list, Bytes bytes) {
        const std::scoped_lock lock(turn);
        list.emplace_back(bytes.begin(), bytes.end());
    };
    const host::VisitServices services{[&](Bytes saved, uint64_t) { keep_in(checkpoints, saved), on_save(); },
                                       [&](const std::string& name) { return cabinets[name]; },
                                       [&](Bytes message) { keep_in(sent, message); },
                                       [&] {
                                           const std::scoped_lock lock(turn);
                                           return std::exchange(unread, {});
                                       }};
    const uint64_t currency = bundle.last_entry()->handover_to(bundle.to)->currency;
    host::VisitResult result =
        premises.visit({bundle, welcome, currency, std::min(currency, bundle.charter->ceiling),
                        agent::Blob(checkpoint.begin(), checkpoint.end()), traffic, checkpoint_interval},
                       services, recall);
    for (const auto& [name, contents] : result.cabinets) cabinets[name] = contents;
    return result;
}

Frames datagrams(const std::vector<size_t>& lengths, uint8_t filler) {
    constexpr size_t headers = 42;
    Frames frames;
    for (const size_t length : lengths) {
        const filters::Frame frame = filters::udp_frame({}, filters::Frame(length - headers, filler), 9);
        frames.emplace_back(frame.begin(), frame.end());
    }
    return frames;
}

uint32_t index_of_map(const agent::Bundle& bundle, std::string_view map) {
    return std::ranges::find(bundle.charter->maps, map, &agent::MapTerms::name) - bundle.charter->maps.begin();
}

std::string counts_in(const agent::State& state, const agent::Bundle& bundle, std::string_view map) {
    const uint32_t index = index_of_map(bundle, map);
    if (!state.contains(index)) return "absent";
    const agent::MapTerms& terms = bundle.charter->maps[index];
    std::vector<std::string> counts;
    for (const auto& [key, value] : agent::entries_in(state.at(index), terms)) {
        const std::string name = key.size() == 16  ? filters::text_of(load<filters::Address>(key.data()))
                                 : key.size() == 2 ? std::to_string(load_big_endian<uint16_t>(key.data()))
                                                   : std::to_string(load<uint32_t>(key.data()));
        counts.push_back(fmt::format("{}={}", name, static_cast<uint64_t>(terms.numbers.at(0).read(value))));
    }
    return fmt::format("{}", fmt::join(counts, " "));
}

void expect_ending(const host::VisitResult& result, agent::Findings::Ending ending, Place place) {
    const auto& objection = result.findings.objection;
    if (result.is_refused || result.is_suspended || result.findings.ending != ending)
        fail_test(fmt::format("its ending is {}, not {}: {}", static_cast<int>(result.findings.ending),
                              static_cast<int>(ending), objection ? objection->cause : "it has no objection"),
                  place);
}

agent::Bundle passed_on(agent::Bundle bundle, const host::VisitResult& result, const Fleet& fleet, size_t next) {
    const agent::Charter& charter = bundle.charter.body;
    const uint64_t left = bundle.last_entry()->handover_to(bundle.to)->currency - result.spent;
    agent::Entry entry{.journey = bundle.journey(),
                       .parents = {bundle.last_entry().digest()},
                       .leg = bundle.to,
                       .arrived = agent::now(),
                       .left = agent::now(),
                       .spent = result.spent,
                       .state_in = bundle.state.digest(),
                       .next = agent::divide(left, agent::legs_after(charter, bundle.to, result.choice))};
    bundle.state = agent::salted(result.carried);
    entry.state_out = bundle.state.digest();
    agent::Blob findings = agent::seal_findings(result.findings, entry, bundle.owner());
    const agent::SecretKey& key = fleet.key_of(charter.hosts[bundle.to.host()].name);
    bundle.to = entry.next.at(next).to;
    bundle.trail.push_back({agent::sign(std::move(entry), key), std::move(findings)});
    return bundle;
}

}  // namespace weir::test::visits
