// The layout of a pcapng file (draft-ietf-opsawg-pcapng): a sequence of blocks, each of which is its type, its size, a
// body and its size again. Most bodies end with options.
#pragma once

#include <vector>

#include "vm/base/bytes.hpp"

namespace weir::pcapng {

/// libpcap's limit too. The largest real blocks are tables of names and of keys.
constexpr uint32_t max_block_size = 16 << 20;

enum BlockType : uint32_t {
    section_block = 0x0a0d0d0a,  ///< The same in either byte order.
    interface_block = 1,
    old_packet_block = 2,
    simple_packet_block = 3,
    names_block = 4,
    statistics_block = 5,
    packet_block = 6,
    secrets_block = 10,
};

constexpr uint32_t byte_order_magic = 0x1a2b3c4d;

/// Offsets within a block.
namespace at {
constexpr size_t size = 4, body = 8;
constexpr size_t magic = 8, major_version = 12, section_length = 16, section_options = 24;
constexpr size_t link_type = 8, snap_length = 12, interface_options = 16;
constexpr size_t interface = 8, time_high = 12, time_low = 16, captured = 20, length = 24, packet = 28;
constexpr size_t simple_length = 8, simple_packet = 12;
constexpr size_t statistics_options = 20;
constexpr size_t secrets_size = 12, secrets = 16;
}  // namespace at

constexpr size_t trailer_size = 4;
constexpr size_t smallest_block = at::body + trailer_size;

namespace option {
constexpr size_t header_size = 4;
constexpr uint16_t end = 0, comment = 1;
constexpr uint16_t application = 4;                                  ///< Of a section.
constexpr uint16_t name = 2, time_resolution = 9, time_offset = 14;  ///< Of an interface.
}  // namespace option

constexpr size_t padded(size_t size) { return (size + 3) & ~size_t{3}; }

/// Reads and writes numbers in a section's byte order.
struct Order {
    bool swapped = false;

    template <std::unsigned_integral Word = uint32_t>
    Word get(const uint8_t* from) const {
        return swapped ? load_big_endian<Word>(from) : load<Word>(from);
    }
    template <std::unsigned_integral Word>
    void put(uint8_t* to, Word word) const {
        store(to, swapped ? swap_bytes(word) : word);
    }
};

struct Option {
    uint16_t code;
    Bytes value;
};

/// Those from `offset` on, up to their end mark or the trailer. Throws `Damage` if one goes beyond that.
std::vector<Option> options_of(Bytes block, size_t offset, Order order);

/// Rewrites a block, other than a section's, from `order` to the opposite one.
void reverse_order(std::span<uint8_t> block, Order order);

class BlockBuilder {
public:
    BlockBuilder(BlockType type, Order order) : order_(order) { add(uint32_t{type}).add(uint32_t{0}); }

    template <std::unsigned_integral Word>
    BlockBuilder& add(Word word) {
        bytes_.resize(bytes_.size() + sizeof word);
        order_.put(&bytes_[bytes_.size() - sizeof word], word);
        return *this;
    }
    void add(Option option);
    size_t size() const { return bytes_.size(); }
    /// Ends the options and the block.
    std::vector<uint8_t> finish();

private:
    Order order_;
    std::vector<uint8_t> bytes_;
};

}  // namespace weir::pcapng
