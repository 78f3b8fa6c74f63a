// Keys, a roster and a packed agent in a few lines:
//
//     const Fleet fleet({"a", "b web", "c web"});
//     const agent::Bundle bundle = fleet.pack(R"(itinerary = ["a", "label:web"])", counter_source);
#pragma once

#include "tests/support/process.hpp"
#include "user/agent/cargo.hpp"
#include "user/agent/key_file.hpp"
#include "user/agent/packing/pack.hpp"

namespace weir::test {

/// At XDP, it counts packets and bytes in `totals`, an array of one `{ __u64 packets, bytes; }`.
extern const std::string_view counter_source;

/// The bytes of a program file: assembly as it is, or an object for BPF C, which is any text with an #include or a
/// SEC(. Each text is compiled only once in a run. NAME.o is the object of tests/user/attach/programs/NAME.c.
const std::string& program_bytes(std::string_view source);

struct Fleet {
    /// Each is a host's name and then its labels, with spaces between. The owner signs the roster.
    explicit Fleet(const std::vector<std::string>& enrolled = {"a", "b", "c"});

    const agent::SecretKey& key_of(const std::string& host) const { return hosts.at(host); }

    /// `source` is as for `program_bytes`, and the manifest gets a `program` for it unless it has one, or a `filter`.
    /// The file is "agent.o" for C, and "agent.s" for assembly. Without a `stay`, the manifest gets one of 1s.
    /// What is unfit is thrown as an `Error` too.
    agent::Bundle pack(std::string_view manifest, std::string_view source = counter_source) const;
    /// Packs and launches it.
    agent::Bundle launch(std::string_view manifest, std::string_view source = counter_source) const;

    /// For commands: home/key, home/roster, and NAME.key for each host.
    void write_to(const Scratch& scratch) const;

    agent::SecretKey owner = agent::SecretKey::generate();
    std::map<std::string, agent::SecretKey> hosts;
    agent::Signed<agent::Roster> roster;
};

}  // namespace weir::test
