#include "tools/fuzz/generate/twins.hpp"

#include <net/ethernet.h>
#include <netinet/in.h>

#include "tools/traffic/buffer.hpp"
#include "user/capture/print/checksum.hpp"

namespace weir::fuzz {
namespace {

using traffic::Buffer;

uint16_t checksum_of(Bytes bytes) { return ~swap_bytes(print::fold(print::sum_words(bytes))); }

class TwinWriter {
public:
    TwinWriter(PacketParts secret, uint64_t public_seed, uint64_t secret_seed)
        : secret_(secret), shape_(public_seed), secrets_(secret_seed) {}

    Octets frame() {
        Buffer out;
        // The first byte of each address says whether it names a group, which the context shows.
        out.u8(2).bytes(field(5, address_part)).u8(2).bytes(field(5, address_part));
        for (int tags = shape_.percent(80) ? 0 : shape_.between(1, 5); tags > 0; --tags)
            out.u16(tags > 1 ? 0x88a8 : ETHERTYPE_VLAN).bytes(field(2));
        if (shape_.percent(10))
            out.u16(one_of(shape_, {ETHERTYPE_ARP, 0x8847})).bytes(unknown());
        else
            shape_.percent(65) ? ipv4(out) : ipv6(out);
        if (out.size() < ETH_ZLEN || shape_.percent(20)) out.bytes(unknown());  // Padding can be stale memory.
        const Bytes kept = out.view().first(shape_.percent(90) ? out.size() : shape_.between(ETH_HLEN, out.size()));
        return {kept.begin(), kept.end()};
    }

private:
    Octets field(size_t size, PacketParts reveals = 0) {
        Octets bytes(size);
        fill_awkwardly(bytes, reveals & secret_ ? secrets_ : shape_);
        return bytes;
    }

    /// It may look like an IP header, which is no reason to take it for one.
    Octets unknown() {
        Octets bytes = field(shape_.between(1, 60), all_parts);
        if (shape_.percent(30)) bytes[0] = 0x45;
        return bytes;
    }

    uint8_t protocol() {
        return one_of<uint8_t>(shape_, {IPPROTO_TCP, IPPROTO_TCP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_UDP, IPPROTO_UDP,
                                        IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_GRE});
    }

    void ipv4(Buffer& out) {
        const uint8_t next = protocol();
        const bool is_later = shape_.percent(10);
        const Octets addresses = field(8, address_part);
        const Octets options = field(shape_.percent(80) ? 0 : 4 * shape_.between(1, 10), address_part);
        const Octets body = is_later ? unknown() : segment(next, addresses);
        const size_t start = out.u16(ETHERTYPE_IP).size();
        out.u8(0x45 + options.size() / 4).bytes(field(1)).u16(20 + options.size() + body.size()).bytes(field(2));
        out.u16(is_later ? shape_.between(1, 0x1fff) : 0x4000).u8(64).u8(next).u16(0).bytes(addresses).bytes(options);
        out.set_u16(start + 10, checksum_of(out.view().subspan(start)));
        out.bytes(body);
    }

    void ipv6(Buffer& out) {
        std::vector<uint8_t> chain(shape_.percent(60) ? 0 : shape_.between(1, 7));
        for (uint8_t& next : chain)
            next = one_of<uint8_t>(shape_, {IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_DSTOPTS, IPPROTO_FRAGMENT});
        chain.push_back(protocol());
        const Octets addresses = field(32, address_part);
        Buffer body;
        bool is_later = false;
        for (size_t i = 1; i < chain.size() && !is_later; ++i) {
            const uint8_t more = shape_.below(3);
            is_later = chain[i - 1] == IPPROTO_FRAGMENT && more == 0;
            if (chain[i - 1] == IPPROTO_FRAGMENT)
                body.u8(chain[i]).u8(0).u16(is_later ? 8 : 1).bytes(field(4));
            else
                body.u8(chain[i]).u8(more).bytes(field(2)).bytes(field(4 + 8 * more, address_part));
        }
        body.bytes(is_later ? unknown() : segment(chain.back(), addresses));
        out.u16(ETHERTYPE_IPV6).u8(0x60).bytes(field(3, flow_parts)).u16(body.size()).u8(chain[0]).u8(64);
        out.bytes(addresses).bytes(body.view());
    }

    Octets segment(uint8_t kind, Bytes addresses) {
        if (kind == IPPROTO_GRE) return unknown();
        const Octets payload = field(shape_.below(48), payload_part);
        Buffer out;
        size_t checksum_at = 2;
        if (kind == IPPROTO_TCP) {
            const Octets options = field(4 * shape_.skewed_below(11), flow_parts);
            // Some IP packets end inside their TCP header, so that padding stands where its length would.
            if (out.bytes(field(4, port_part)).bytes(field(8)); shape_.percent(8)) return octets_in(out);
            checksum_at = out.u8((5 + options.size() / 4) << 4).bytes(field(3)).size();
            out.u32(0).bytes(options).bytes(payload);
        } else if (kind == IPPROTO_UDP) {
            checksum_at = out.bytes(field(4, port_part)).u16(8 + payload.size()).size();
            out.u16(0).bytes(payload);
        } else {  // A redirection names a router, and an error quotes a packet.
            out.bytes(field(2)).u16(0).bytes(field(4, address_part)).bytes(unknown());
        }
        Buffer covered;
        if (kind != IPPROTO_ICMP) covered.bytes(addresses).u16(kind).u16(out.size());
        out.set_u16(checksum_at, checksum_of(covered.bytes(out.view()).view()));
        return octets_in(out);
    }

    static Octets octets_in(const Buffer& buffer) { return {buffer.view().begin(), buffer.view().end()}; }

    PacketParts secret_;
    Random shape_;
    Random secrets_;
};

}  // namespace

std::vector<Octets> frames_with_secrets(size_t count, PacketParts secret, uint64_t public_seed, uint64_t secret_seed) {
    TwinWriter writer(secret, public_seed, secret_seed);
    std::vector<Octets> frames(count);
    for (Octets& frame : frames) frame = writer.frame();
    return frames;
}

}  // namespace weir::fuzz
