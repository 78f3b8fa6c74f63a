// What a capture says about where its packets came from.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "user/capture/libpcap.hpp"
#include "user/capture/selector.hpp"

namespace weir {

/// A part of a pcapng file, which has its own byte order and interfaces.
struct FileSection {
    bool swapped = false;
    std::vector<uint8_t> block;  ///< Its header, as it was read.

    auto operator<=>(const FileSection&) const = default;
};

/// An interface that captured packets. A pcap file has one, and a pcapng file any number.
struct PacketOrigin {
    Link link;
    uint32_t snap_length = max_snap_length;
    uint32_t stored_type = 0;  ///< The link type as files have it.
    std::string name;          ///< Of a live interface.

    // Only for pcapng.
    const FileSection* section = nullptr;
    std::vector<uint8_t> block;  ///< Its description, as it was read.
    uint64_t ticks_a_second = 1'000'000;
    uint64_t seconds_offset = 0;  ///< Signed, and added modulo 2^64.

    const Selector* filter = nullptr;  ///< Without one, all of its packets are selected.

    /// Of an open interface, or of a file whose header libpcap has read. `stored_type` is for a link that it does not
    /// know.
    static PacketOrigin of(pcap& handle, uint32_t stored_type);
    /// A handle without packets, for which libpcap compiles as it would for this origin's file.
    PcapHandle open_handle() const;
};

/// Owns the sections and origins of every input, and holds equal ones once. So the files of one long capture share an
/// origin, and a file can be closed while its origins are in use.
class Origins {
public:
    static constexpr size_t max_entries = 65'536;
    static constexpr size_t max_bytes = 64 << 20;

    /// May throw an `Error` to refuse the origin.
    using ChooseFilter = std::function<const Selector*(const PacketOrigin&)>;

    /// Both throw `Damage` past the limits.
    const FileSection& add(FileSection section);
    /// `index` is its place in its section, which keeps twins there apart.
    const PacketOrigin& add(PacketOrigin origin, size_t index = 0);

    /// Applies to those that are here, and to those that come.
    void filter_with(ChooseFilter choose);

private:
    using Key = std::tuple<const FileSection*, size_t, uint32_t, uint32_t, Precision, bool, std::vector<uint8_t>>;

    void account_for(size_t bytes);

    std::set<FileSection> sections_;
    std::map<Key, PacketOrigin> origins_;
    size_t bytes_ = 0;
    ChooseFilter choose_;
};

/// What is known of a capture before its first packet.
struct CaptureContents {
    std::shared_ptr<Origins> owner;
    std::vector<const PacketOrigin*> origins;  ///< At least one. pcapng may bring more later.
    Precision precision = Precision::micro;    ///< Of all its records.

    /// For an interface that is open.
    static CaptureContents of(pcap& handle, uint32_t snap_length, std::string name);

    Link first_link() const { return {origins.front()->link.type, precision, origins.front()->link.swapped}; }
    /// Each once, in order.
    std::vector<int> link_types() const;
    bool has_pcapng() const;
};

/// Something in a pcapng file other than a packet, which a copy should keep. It borrows its block.
struct BlockNote {
    enum class Kind : uint8_t { section, interface, statistics, other };

    Kind kind;
    const FileSection* section;
    const PacketOrigin* origin;  ///< For an interface and its statistics.
    Bytes block;
    size_t position;  ///< How many of its chunk's packets are before it.
};

/// What is wrong with a record. Whoever knows the record's place makes an `Error` of it.
struct Damage : std::runtime_error {
    using std::runtime_error::runtime_error;
};

}  // namespace weir
