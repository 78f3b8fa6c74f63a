// The helpers that work on Internet checksums (RFC 1071 and RFC 1624). No frame here has an offloaded checksum.

#include "vm/runtime/helpers/implementation.hpp"

namespace weir::helpers {
namespace {

constexpr uint64_t ipv6_pseudo_header = 1 << 7;  ///< BPF_F_IPV6, from Linux 6.16.

/// Ones' complement addition.
template <std::unsigned_integral Word>
constexpr Word add(Word a, Word b) {
    const Word sum = a + b;
    return sum + (sum < b);
}

constexpr uint32_t halve(uint64_t sum) { return add<uint32_t>(sum, sum >> 32); }
constexpr uint16_t halve(uint32_t sum) { return add<uint16_t>(sum, sum >> 16); }

uint32_t sum_of(const uint8_t* bytes, uint32_t size, uint32_t seed) {
    using Lanes [[gnu::vector_size(16)]] = uint64_t;
    // The lanes may wrap. Summing their upper halves apart gives back the sum of the lower ones, with no masking.
    Lanes wrapped{}, upper{};
    size_t at = 0;
#pragma GCC unroll 2
    for (; at + sizeof(Lanes) <= size; at += sizeof(Lanes)) {
        Lanes words;
        std::memcpy(&words, bytes + at, sizeof words);
        wrapped += words;
        upper += words >> 32;
    }
    const Lanes halves = wrapped - (upper << 32) + upper;
    uint64_t sum = halves[0] + halves[1] + seed;
    for (; at + 2 <= size; at += 2) sum += load<uint16_t>(bytes + at);
    return halve(at < size ? sum + bytes[at] : sum);
}

/// Folded to 16 bits, as it has been since Linux 6.13.
uint16_t difference(const uint8_t* from, uint32_t from_size, const uint8_t* to, uint32_t to_size, uint32_t seed) {
    if (from_size == 0) return halve(sum_of(to, to_size, seed));
    if (to_size == 0) return halve(~sum_of(from, from_size, ~seed));
    return halve(add(sum_of(to, to_size, seed), ~sum_of(from, from_size, 0)));
}

uint16_t amended(uint16_t checksum, uint32_t change) { return ~halve(add(~uint32_t{checksum}, change)); }

/// What replacing a field adds to a sum. A size of 0 means that `to` is that already.
std::optional<uint32_t> change_of(uint64_t from, uint64_t to, uint64_t flags) {
    switch (flags & BPF_F_HDR_FIELD_MASK) {
    case 0: return from == 0 ? std::optional<uint32_t>(to) : std::nullopt;
    case 2: return add<uint32_t>(~(from & 0xffff), to & 0xffff);
    case 4: return add<uint32_t>(~from, to);
    default: return std::nullopt;
    }
}

/// In UDP a checksum of 0 means none. BPF_F_MARK_MANGLED_0 leaves that alone, and never produces it.
template <uint64_t allowed_flags>
int replace(Frame& frame, uint32_t offset, uint64_t from, uint64_t to, uint64_t flags) {
    if (flags & ~(allowed_flags | BPF_F_HDR_FIELD_MASK)) return -EINVAL;
    uint8_t* const place = offset <= 0xffff && offset % 2 == 0 ? frame.writable(offset, 2) : nullptr;
    if (!place) return -EFAULT;
    const bool zero_is_none = flags & BPF_F_MARK_MANGLED_0;
    if (zero_is_none && !(flags & BPF_F_MARK_ENFORCE) && load<uint16_t>(place) == 0) return 0;
    const std::optional<uint32_t> change = change_of(from, to, flags);
    if (!change) return -EINVAL;
    const uint16_t checksum = amended(load<uint16_t>(place), *change);
    store<uint16_t>(place, zero_is_none && checksum == 0 ? 0xffff : checksum);
    return 0;
}

int level(Frame&, uint64_t request) {
    if (request == BPF_CSUM_LEVEL_QUERY) return -EACCES;
    return request <= BPF_CSUM_LEVEL_RESET ? 0 : -EINVAL;
}

/// Says whether the packet now reports congestion, which only one whose sender asked for ECN can.
bool mark_congestion(Frame& frame) {
    const bool is_ipv4 = frame.metadata().protocol == ether::ipv4;
    if (!is_ipv4 && frame.metadata().protocol != ether::ipv6) return false;
    const uint32_t offset = frame.hook().starts_at_link_header ? frame.network_offset : 0;
    uint8_t* const header = frame.writable(offset, is_ipv4 ? 20 : 40);
    const uint8_t both_bits = is_ipv4 ? 0x03 : 0x30;
    if (!header || (header[1] & both_bits) == 0) return false;
    const auto before = load<uint16_t>(header);
    header[1] |= both_bits;
    if (const auto after = load<uint16_t>(header); is_ipv4 && after != before)
        store(header + 10, amended(load<uint16_t>(header + 10), *change_of(before, after, 2)));
    return true;
}

constexpr Implementation checksum_table[] = {
    {BPF_FUNC_csum_diff, adapted<difference>},
    {BPF_FUNC_l3_csum_replace, adapted<replace<0>>},
    {BPF_FUNC_l4_csum_replace,
     adapted<replace<BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE | BPF_F_PSEUDO_HDR | ipv6_pseudo_header>>},
    {BPF_FUNC_csum_update, adapted<always<-not_supported>>},
    {BPF_FUNC_csum_level, adapted<level>},
    {BPF_FUNC_skb_ecn_set_ce, adapted<mark_congestion>},
};

}  // namespace

Table for_checksums() { return checksum_table; }

}  // namespace weir::helpers
