// What a host asks of a worker, and what it hears back. Each answer is a stranger's bytes.
#pragma once

#include "user/agent/admit.hpp"
#include "user/agent/route.hpp"

namespace weir::host::visiting {

using agent::Blob;
using agent::MapImage;
using agent::State;
using MapSet = std::set<MapIndex>;

/// The host's copy of what a visit needs to know of an `Admitted`.
struct Outline {
    struct Aide {
        agent::Phase phase{};
        std::optional<MapIndex> sifts;
        uint64_t price = 0;
        MapSet reads, writes;
        WEIR_FIELDS(phase, sifts, price, reads, writes)
    };

    MapSet secret;
    std::vector<Aide> aides;
    WEIR_FIELDS(secret, aides)

    /// Whether it can change only secret maps. Admission lets no other aide see a secret.
    bool is_confidential(const Aide& aide) const;
};

/// What programs have sent since they were last asked.
struct Events {
    /// A stream keeps no more than this between two askings.
    static constexpr size_t max_bytes = 8 << 20;
    /// Of a whole visit's. The owner could not read many more small ones.
    static constexpr size_t max_count = 100'000;
    static size_t size_of(Bytes event) { return event.size() + 4; }

    struct Stream {
        Blob bytes;  ///< Each event is its size, as 32 bits, and then itself.
        uint64_t lost = 0;
        WEIR_FIELDS(bytes, lost)

        /// They borrow the stream. Throws an `Error` if it is malformed.
        std::vector<Bytes> each() const;
    };

    std::map<MapIndex, Stream> streams;
    WEIR_FIELDS(streams)

    void add(MapIndex map, Bytes event);
};

/// How a stay stands. The counts start when it begins or is resumed.
struct Sighting {
    uint64_t packets = 0;
    uint64_t bytes = 0;  ///< On the wire. The kernel does not count them.
    uint64_t spent = 0;
    uint64_t skipped = 0;
    std::vector<agent::Findings::Stops> stops;
    Events events;
    bool is_over = false;              ///< There will be no more packets.
    std::optional<std::string> fault;  ///< Why not, unless they simply ran out.
    uint64_t runts = 0;                ///< As in `Circumstances`.
    WEIR_FIELDS(packets, bytes, spent, skipped, stops, events, is_over, fault, runts)

    void take(const Accounts& accounts);
};

struct Done {
    WEIR_FIELDS()
};

/// Its answer is what is wrong.
struct Screen {
    using Answer = std::optional<std::string>;
    Blob bundle;
    WEIR_FIELDS(bundle)
};

/// All the requests below are about the agent that this one gives.
struct Admit {
    enum class Need : uint8_t {
        aides,    ///< It has been admitted before, so nothing is answered.
        capture,  ///< The worker runs it.
        proofs,   ///< The host is to admit it too, for the kernel.
        last = proofs
    };
    struct Answer {
        std::optional<agent::Objection> objection;
        Outline outline;
        Blob proofs;  ///< For the host, or else for later workers: see rewritten.hpp.
        WEIR_FIELDS(objection, outline, proofs)
    };

    Need need{};
    agent::Charter charter;
    Blob cargo;
    Policy granted;
    unsigned cpus = 1;
    uint64_t seed = 0;
    Blob rewritten;  ///< With `aides`, if the worker is to run it too.
    WEIR_FIELDS(need, charter, cargo, granted, cpus, seed, rewritten)
};

struct RunAide {
    struct Answer {
        uint32_t verdict = 0;
        Blob arguments;  ///< As it left them.
        State maps;      ///< Those that it sifts or can change.
        Events events;
        WEIR_FIELDS(verdict, arguments, maps, events)
    };

    uint32_t aide = 0;  ///< Indexes `Outline::aides`.
    Blob arguments;     ///< Unless it sifts.
    State maps;         ///< Those that it sifts or names.
    uint64_t time_ns = 0;
    WEIR_FIELDS(aide, arguments, maps, time_ns)
};

/// How a stay begins, wherever that is. As a request, it comes with a capture's descriptor.
struct BeginStay {
    using Answer = Done;
    State maps;
    MapSet streams;  ///< Those whose events are wanted.
    uint64_t allowance = 0;
    uint64_t packets_before = 0;  ///< They were seen before a checkpoint.
    uint64_t max_packets = 0;     ///< After those.
    WEIR_FIELDS(maps, streams, allowance, packets_before, max_packets)
};

struct WatchCapture {
    using Answer = Sighting;
    agent::Duration time{};
    WEIR_FIELDS(time)
};

struct ReadMaps {
    using Answer = State;
    MapSet maps;
    WEIR_FIELDS(maps)
};

/// Entries for which there is no room are left out.
struct AddEntries {
    using Answer = Done;
    MapIndex map = 0;
    MapImage entries;
    WEIR_FIELDS(map, entries)
};

using Request = std::variant<Screen, Admit, RunAide, BeginStay, WatchCapture, ReadMaps, AddEntries>;

/// The text is that of an error.
template <class Asked>
using Reply = std::variant<std::string, typename Asked::Answer>;

Outline outline_of(const agent::Admitted& admitted);

}  // namespace weir::host::visiting
