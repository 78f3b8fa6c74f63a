// A host's premises without its custody: visits are ordered directly, and what they ask of the host is kept to look at.
#pragma once

#include <mutex>

#include "tests/user/agent/fixture.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"
#include "user/host/visit/premises.hpp"

namespace weir::test::visits {

/// For each packet, it adds 1 to `total`, `trip` and the entry for its length in `lengths`, and sends that length to
/// `events` if `talks` is set. `on_arrival` and `on_departure` are its choices, of which WEIR_GO_TO is to `first` and
/// `second`. It sifts out lengths below `shortest`, and keeps its last `weir_visit` in `told`.
extern const std::string_view guest_source;

class Inn {
public:
    /// It offers a capture of `frames`. `terms` are the keys of the owner's table, besides a policy.
    explicit Inn(const Frames& frames, std::string_view terms = {}, std::string_view policy = observer);

    /// It must pass screening.
    host::VisitResult visit(const agent::Bundle& bundle, const host::Recall& recall = {}, Bytes checkpoint = {});

    static constexpr std::string_view observer = "hooks = ['xdp', 'tc', 'socket']\nactions = ['observe']\n";

    host::Premises premises;
    Scratch folder;
    host::Welcome welcome;
    std::vector<host::Traffic> traffic;
    agent::Duration checkpoint_interval = std::chrono::hours(1);
    std::function<void()> on_save = [] {};

    std::mutex turn;  ///< For what follows, while visits run.
    std::vector<agent::Blob> checkpoints, sent, unread;
    std::map<std::string, agent::Blob> cabinets;
};

/// To port 9, with these lengths, and payloads that are all `filler`.
Frames datagrams(const std::vector<size_t>& lengths, uint8_t filler = 0);

/// Such as "60=2 70=1": each key as a number, a port or an address, and the first number of its value. "absent" if
/// there is no such map.
std::string counts_in(const agent::State& state, const agent::Bundle& bundle, std::string_view map);
uint32_t index_of_map(const agent::Bundle& bundle, std::string_view map);
/// Fails the test, with any objection, unless the visit ended so.
void expect_ending(const host::VisitResult& result, agent::Findings::Ending ending, Place place = Place::current());
/// As the host that `result` is from would hand it on.
agent::Bundle passed_on(agent::Bundle bundle, const host::VisitResult& result, const Fleet& fleet, size_t next = 0);

}  // namespace weir::test::visits
