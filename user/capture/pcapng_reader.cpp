#include "user/capture/pcapng_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "vm/base/error.hpp"

namespace weir {
namespace {

namespace at = pcapng::at;

constexpr uint64_t nanoseconds_a_second = fractions_a_second(Precision::nano);

bool holds_packet(uint32_t type) {
    return type == pcapng::packet_block || type == pcapng::simple_packet_block || type == pcapng::old_packet_block;
}

/// What a block of this type has before anything of variable size.
size_t fixed_part(uint32_t type) {
    switch (type) {
    case pcapng::section_block: return at::section_options;
    case pcapng::interface_block: return at::interface_options;
    case pcapng::old_packet_block:
    case pcapng::packet_block: return at::packet;
    case pcapng::simple_packet_block: return at::simple_packet;
    case pcapng::statistics_block: return at::statistics_options;
    case pcapng::secrets_block: return at::secrets;
    default: return at::body;
    }
}

/// The top bit chooses powers of two over powers of ten.
uint64_t ticks_a_second(uint8_t resolution) {
    const uint64_t base = resolution & 0x80 ? 2 : 10;
    uint64_t ticks = 1;
    for (int power = resolution & 0x7f; power > 0; --power)
        if (__builtin_mul_overflow(ticks, base, &ticks))
            throw Damage("damaged: the interface's clock counts a second in more than 64 bits");
    return ticks;
}

void read_clock(PacketOrigin& origin, pcapng::Order order) {
    for (const auto [code, value] : pcapng::options_of(origin.block, at::interface_options, order)) {
        if (code != pcapng::option::time_resolution && code != pcapng::option::time_offset) continue;
        if (value.size() != (code == pcapng::option::time_offset ? sizeof(uint64_t) : 1))
            throw Damage("damaged: an option for the interface's clock has the wrong size");
        if (code == pcapng::option::time_offset)
            origin.seconds_offset = order.get<uint64_t>(value.data());
        else
            origin.ticks_a_second = ticks_a_second(value[0]);
    }
}

void set_time(Record& record, uint64_t ticks, const PacketOrigin& origin) {
    const auto split = [&](uint64_t rate) {
        record.seconds = static_cast<uint32_t>(ticks / rate + origin.seconds_offset);
        record.fraction = static_cast<uint32_t>(rate <= nanoseconds_a_second
                                                    ? ticks % rate * nanoseconds_a_second / rate
                                                    : __uint128_t{ticks % rate} * nanoseconds_a_second / rate);
    };
    // With the two usual rates as constants, nothing is divided.
    if (origin.ticks_a_second == 1'000'000) return split(1'000'000);
    if (origin.ticks_a_second == nanoseconds_a_second) return split(nanoseconds_a_second);
    split(origin.ticks_a_second);
}

}  // namespace

PcapngReader::PcapngReader(Origins& origins) : CaptureReader({"block", pcapng::smallest_block, 0}), origins_(origins) {}

std::vector<const PacketOrigin*> PcapngReader::survey(Stream& stream, const Input& input, Origins& origins) {
    PcapngReader reader(origins);
    std::vector<const PacketOrigin*> found;
    size_t offset = 0;
    const auto ahead = [&](size_t size) { return stream.peek(offset + size).subspan(offset); };
    try {
        while (offset < 2 * size_t{pcapng::max_block_size}) {
            if (!found.empty() && stream.held() == offset && input.is_idle()) break;
            const Bytes header = ahead(pcapng::smallest_block);
            if (header.size() < pcapng::smallest_block || holds_packet(reader.order_.get(header.data()))) break;
            reader.whole_block(header);  // Refuses a size before it is waited for.
            const Bytes block = reader.whole_block(ahead(reader.record_size(header.data())));
            if (block.empty()) break;
            const std::optional<BlockNote> note = reader.take_other(block);
            if (note && note->kind == BlockNote::Kind::interface) found.push_back(note->origin);
            offset += block.size();
        }
    } catch (const Damage& damage) {
        throw Error(fmt::format("{}: offset {}", stream.name(), offset), damage.what());
    }
    if (offset == 0) throw Error(stream.name() + ": offset 0", "truncated: the file ends inside its first block");
    return found;
}

pcapng::Order PcapngReader::order_at(const uint8_t* header) const {
    if (load<uint32_t>(header) != pcapng::section_block) return order_;
    return {load<uint32_t>(header + at::magic) != pcapng::byte_order_magic};
}

size_t PcapngReader::record_size(const uint8_t* header) const { return order_at(header).get(header + at::size); }

Bytes PcapngReader::whole_block(Bytes bytes) const {
    if (bytes.size() < pcapng::smallest_block) return {};
    const pcapng::Order order = order_at(bytes.data());
    const uint32_t type = order.get(bytes.data());
    const size_t size = record_size(bytes.data());
    if (type == pcapng::section_block && order.get(&bytes[at::magic]) != pcapng::byte_order_magic)
        throw Damage("damaged: the section's header has no byte-order mark");
    if (size > pcapng::max_block_size)
        throw Damage(
            fmt::format("damaged: the block claims {} bytes, and the most is {}", size, pcapng::max_block_size));
    if (size % 4 != 0 || size < fixed_part(type) + pcapng::trailer_size)
        throw Damage(fmt::format("damaged: a block of type {} cannot have {} bytes", type, size));
    if (size > bytes.size()) return {};
    if (const uint32_t again = order.get(&bytes[size - pcapng::trailer_size]); again != size)
        throw Damage(fmt::format("damaged: the block's size is {} at its start and {} at its end", size, again));
    return bytes.first(size);
}

// As with pcap, the chain of sizes is what this costs. It leaves whatever is unusual or wrong to the general code.
template <bool swapped>
void PcapngReader::walk_usual_packets(Bytes& bytes, PacketTable& packets) const {
    constexpr pcapng::Order order{swapped};
    constexpr size_t overhead = at::packet + pcapng::trailer_size;
    const uint8_t* const end = bytes.data() + std::min<size_t>(bytes.size(), pcapng::max_block_size);
    const std::span<const PacketOrigin* const> interfaces = interfaces_;
    size_t count = packets.count;

    const uint8_t* block = bytes.data();
    while (block + overhead <= end && order.get(block) == pcapng::packet_block) {
        const uint32_t size = order.get(block + at::size);
        const uint32_t index = order.get(block + at::interface);
        const uint32_t captured = order.get(block + at::captured);
        if (size > end - block || size % 4 != 0 || captured + overhead > size || index >= interfaces.size() ||
            order.get(block + size - pcapng::trailer_size) != size)
            break;
        packets.data[count] = block + at::packet;
        packets.captured[count] = captured;
        packets.length[count] = order.get(block + at::length);
        packets.origin[count] = interfaces[index];
        packets.header_size[count] = at::packet;
        ++count;
        block += size;
    }
    packets.count = count;
    bytes = bytes.subspan(block - bytes.data());
}

void PcapngReader::walk(Bytes& bytes, PacketTable& packets) {
    for (;;) {
        packets.typical = links_differ_ ? nullptr : first_interface_;
        order_.swapped ? walk_usual_packets<true>(bytes, packets) : walk_usual_packets<false>(bytes, packets);
        const Bytes block = whole_block(bytes);
        if (block.empty()) return;
        if (holds_packet(order_.get(block.data()))) {
            take_packet(block, packets);
        } else if (std::optional<BlockNote> note = take_other(block)) {
            note->position = packets.count;
            packets.notes.push_back(*note);
        }
        bytes = bytes.subspan(block.size());
    }
}

const PacketOrigin& PcapngReader::interface(uint32_t index) const {
    if (index < interfaces_.size()) return *interfaces_[index];
    throw Damage(fmt::format("damaged: the block is of interface {}, which its section has not described", index));
}

void PcapngReader::take_packet(Bytes block, PacketTable& packets) const {
    const uint32_t type = order_.get(block.data());
    const bool is_simple = type == pcapng::simple_packet_block;
    const PacketOrigin& origin =
        interface(is_simple                      ? 0
                  : type == pcapng::packet_block ? order_.get(&block[at::interface])
                                                 : order_.get<uint16_t>(&block[at::interface]));
    const uint32_t length = order_.get(&block[is_simple ? at::simple_length : at::length]);
    const uint32_t captured = is_simple ? std::min(length, origin.snap_length) : order_.get(&block[at::captured]);
    const size_t header_size = fixed_part(type);
    if (header_size + captured + pcapng::trailer_size > block.size())
        throw Damage(fmt::format("damaged: a block of {} bytes claims a packet of {}", block.size(), captured));

    const size_t i = packets.count++;
    packets.data[i] = &block[header_size];
    packets.captured[i] = captured;
    packets.length[i] = length;
    packets.origin[i] = &origin;
    packets.header_size[i] = header_size;
}

std::optional<BlockNote> PcapngReader::take_other(Bytes block) {
    switch (order_.get(block.data())) {
    case pcapng::section_block:
        start_section(block);
        return BlockNote{BlockNote::Kind::section, section_, nullptr, block};
    case pcapng::interface_block:
        add_interface(block);
        return BlockNote{BlockNote::Kind::interface, section_, interfaces_.back(), block};
    case pcapng::statistics_block:
        return BlockNote{BlockNote::Kind::statistics, section_, &interface(order_.get(&block[at::interface])), block};
    case pcapng::names_block:
    case pcapng::secrets_block: return BlockNote{BlockNote::Kind::other, section_, nullptr, block};
    default: return std::nullopt;
    }
}

void PcapngReader::start_section(Bytes block) {
    order_ = order_at(block.data());
    if (const auto version = order_.get<uint16_t>(&block[at::major_version]); version != 1)
        throw Damage(fmt::format("the section is of pcapng version {}, and weir reads version 1", version));
    pcapng::options_of(block, at::section_options, order_);  // A writer relies on their being sound.

    // A copy has another length, so it must say that it does not know it.
    FileSection section{order_.swapped, {block.begin(), block.end()}};
    store(&section.block[at::section_length], std::numeric_limits<uint64_t>::max());
    section_ = &origins_.add(std::move(section));
    interfaces_.clear();
}

void PcapngReader::add_interface(Bytes block) {
    const PacketOrigin stated{.link = {.precision = Precision::nano, .swapped = order_.swapped},
                              .snap_length = order_.get(&block[at::snap_length]),
                              .stored_type = order_.get<uint16_t>(&block[at::link_type])};
    PacketOrigin origin = PacketOrigin::of(*stated.open_handle(), stated.stored_type);
    origin.section = section_;
    origin.block.assign(block.begin(), block.end());
    read_clock(origin, order_);

    const PacketOrigin& added = origins_.add(std::move(origin), interfaces_.size());
    interfaces_.push_back(&added);
    if (!first_interface_) first_interface_ = &added;
    links_differ_ |= added.link != first_interface_->link;
}

void PcapngReader::describe(const PacketTable& packets, std::span<const uint32_t> indices, uint64_t first_number,
                            std::vector<Record>& records) const {
    for (const uint32_t i : indices) {
        const PacketOrigin& origin = *packets.origin[i];
        const uint8_t* const block = packets.data[i] - packets.header_size[i];
        Record& record = add_record(packets, i, first_number, records);
        record.origin = &origin;
        record.block = block;
        if (packets.header_size[i] == at::simple_packet) continue;  // It has no time.
        const pcapng::Order order{origin.link.swapped};
        set_time(record, uint64_t{order.get(block + at::time_high)} << 32 | order.get(block + at::time_low), origin);
    }
}

}  // namespace weir
