// An agent's maps: what each is for, and their contents as they travel.
#pragma once

#include <algorithm>

#include "user/agent/crypto.hpp"

namespace weir::agent {

/// A number within a map's values. `pack` finds them in the BTF, so that no host has to read any.
struct Field {
    /// How the values that several hosts give for one key become one.
    enum class Merge : uint8_t { sum, min, max, first, latest, bits, last = bits };

    std::string name;  ///< Such as "retransmits" or "sizes[3]". Empty if the value is just this number.
    uint32_t offset = 0;
    uint8_t size = 0;  ///< 1, 2, 4 or 8.
    bool is_signed = false;
    bool is_big_endian = false;
    Merge merge = Merge::sum;
    WEIR_FIELDS(name, offset, size, is_signed, is_big_endian, merge)

    __extension__ using Number = __int128;
    Number read(Bytes value) const;
    /// A number that does not fit becomes the nearest that does.
    void write(std::span<uint8_t> value, Number number) const;
    /// By its rule. A sum need not fit.
    Number merged(Number earlier, Number later) const;
};

struct MapTerms {
    enum class Role : uint8_t {
        result,   ///< Starts afresh at each visit, and is sealed to the owner.
        carried,  ///< Goes on to the next host, which reads it.
        local,    ///< Starts afresh, and stays behind. So do constants and program arrays.
        cabinet,  ///< Comes from the host's cabinet called `place`, and goes back there.
        meeting,  ///< Shared with an agent that is at the host now, and names the same `place`.
        outbox,   ///< Sent to the journey's agents on other hosts,
        inbox,    ///< who find it here.
        last = inbox
    };

    std::string name;
    Role role = Role::result;
    std::string place;
    uint32_t key_size = 0;
    uint32_t value_size = 0;
    std::vector<Field> numbers;  ///< In order, and they do not overlap.
    /// For the copy that a twin keeps (see witness.hpp), the map whose contents it takes just before the first packet.
    std::optional<uint32_t> twin_of;
    WEIR_FIELDS(name, role, place, key_size, value_size, numbers, twin_of)

    size_t entry_size() const { return size_t{key_size} + value_size; }
    void check(const wire::Reader& reader) const;
};

/// Each entry's key and then its value, in the order of the keys' bytes, or a queue's values as they would be popped.
/// An array leaves out the values that are all zeros, and a per-CPU map has its CPUs merged.
using MapImage = Blob;

/// By map index.
using State = std::map<uint32_t, MapImage>;

struct ImageEntry {
    Bytes key;
    Bytes value;
};

/// The order of an image's keys. It is a function object so that sorting can inline it.
inline constexpr auto precedes = [](Bytes one, Bytes other) {
    return std::lexicographical_compare(one.begin(), one.end(), other.begin(), other.end());
};

/// They borrow the image. Throws an `Error` if it does not hold whole entries in order.
std::vector<ImageEntry> entries_in(const MapImage& image, const MapTerms& terms);
/// Sorts them.
MapImage image_of(std::vector<ImageEntry> entries);

/// The salt keeps later hosts from trying guesses against the digest in the trail.
struct SaltedState {
    Nonce salt{};
    State maps;
    WEIR_FIELDS(salt, maps)

    Digest digest() const { return hash("state", encode(*this)); }
};

inline SaltedState salted(State maps) { return {random_nonce(), std::move(maps)}; }

}  // namespace weir::agent
