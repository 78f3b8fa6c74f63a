#include "vm/rewrite/secret_spans.hpp"

#include <linux/bpf.h>
#include <linux/if_ether.h>

namespace weir {
namespace {

/// Writes the parser. It has no loop, since a hardening Linux 6.1 would follow one past its last round.
class ParserWriter {
public:
    ParserWriter(Editor& editor, PacketParts secret, int32_t reader)
        : editor_(editor),
          hook_(*editor.original().program.hook),
          code_(editor.on_entry(0)),
          secret_(secret),
          reader_(reader) {}

    SecretSpans run() {
        code_.store(buffer_, 0).store(buffer_ + 8, 0);  // So that no verifier need ask which reads have filled it.
        for (const Address offset : offsets_) code_.store(offset, 0, 4);
        code_.set(context, r1).set(packet_end, far_away);
        hook_.starts_at_link_header ? ethernet() : bare_ip();
        ipv4_header();
        ipv6_header();
        for (unsigned count = 0; count < SecretSpans::max_extensions; ++count) extension_header();
        transport_header();
        finish();
        return std::move(spans_);
    }

private:
    using enum AluOp;
    using enum Condition;
    /// Empty if what it holds is not secret.
    using Span = std::optional<SecretSpans::Span>;

    static constexpr Reg context = r6;
    /// All before it is understood, so giving up is only a jump to `done_`.
    static constexpr Reg cursor = r7;
    static constexpr Reg protocol = r8;
    /// Of the IP packet. What follows is secret, so it must not decide where the secrets are.
    static constexpr Reg packet_end = r9;

    static constexpr int32_t far_away = 1 << 30;
    static constexpr int32_t old_double_tag = 0x9100;
    enum Protocol : int32_t {
        hop_by_hop = 0,
        icmp = 1,
        tcp = 6,
        udp = 17,
        route = 43,
        fragment = 44,
        icmp6 = 58,
        destination = 60
    };

    void ethernet() {
        code_.set(cursor, ETH_HLEN);
        note_end(link_, -2);
        ether_type();
        for (unsigned count = 0; count < SecretSpans::max_tags; ++count) {
            require_protocol({ETH_P_8021Q, ETH_P_8021AD, old_double_tag}, done_);
            advance(4);
            ether_type();
        }
        code_.jump(done_);
    }

    void ether_type() {
        read(-2, 2);
        field(protocol, 0, 2).jump_if(protocol, eq, ETH_P_IP, ipv4_).jump_if(protocol, eq, ETH_P_IPV6, ipv6_);
    }

    void bare_ip() {
        code_.set(cursor, 0).load(protocol, {context, offsetof(__sk_buff, protocol)}, 4);
        code_.add(ByteSwap{ByteSwap::Order::big, 2, protocol});
        code_.jump_if(protocol, eq, ETH_P_IP, ipv4_).jump_if(protocol, eq, ETH_P_IPV6, ipv6_).jump(done_);
    }

    void ipv4_header() {
        const Pc unbounded = editor_.new_label(), whole = editor_.new_label();
        code_.bind(ipv4_);
        read(0, 10);
        field(r1, 0, 1).jump_if(r1, lt, 0x45, other_version_).jump_if(r1, gt, 0x4f, other_version_);
        code_.apply(bit_and, r1, 15).apply(lsh, r1, 2);
        // A length of 0 is a packet that the device will cut into segments.
        field(r2, 2, 2).jump_if(r2, eq, 0, unbounded).jump_if(r2, ge, r1, whole).set(r2, r1);
        code_.bind(whole).set(packet_end, cursor).apply(add, packet_end, r2).bind(unbounded);
        // The header's checksum comes just before the addresses, and options, which can hold more of them, just after.
        note_begin(addresses_, 10);
        advance(r1);
        note_end(addresses_);
        field(r2, 6, 2).jump_if(r2, set, 0x1fff, done_);
        field(protocol, 9, 1).jump(transport_);

        code_.bind(other_version_);
        advance(1).jump(done_);
    }

    void ipv6_header() {
        const Pc unbounded = editor_.new_label();
        code_.bind(ipv6_);
        read(0, 10);
        field(r1, 0, 1).apply(rsh, r1, 4).jump_if(r1, ne, 6, other_version_);
        note_end(flow_label_, 4);
        note_begin(addresses_, 8);
        advance(40);
        note_end(addresses_);
        field(r2, 4, 2)
            .jump_if(r2, eq, 0, unbounded)
            .set(packet_end, cursor)
            .apply(add, packet_end, r2)
            .bind(unbounded);
        field(protocol, 6, 1);
    }

    /// Routes and options can hold addresses. One span runs from the first such body to the end of the last.
    void extension_header() {
        const Pc has_body = editor_.new_label(), next = editor_.new_label();
        require_protocol({hop_by_hop, route, fragment, destination}, transport_);
        read_within_packet(0, 4);
        advance(8).jump_if(protocol, ne, fragment, has_body);
        field(r2, 2, 2).jump_if(r2, set, 0xfff8, done_).jump(next).bind(has_body);
        if (extensions_) {
            const Pc begun = editor_.new_label();
            code_.load(r2, *extensions_->begin, 4).jump_if(r2, ne, 0, begun);
            note_begin(extensions_, -4);
            code_.bind(begun);
        }
        field(r1, 1, 1).apply(lsh, r1, 3);
        advance(r1);
        note_end(extensions_);
        code_.bind(next);
        field(protocol, 0, 1);
    }

    /// r1 is how much of the header is public, and r2 where its checksum ends. What follows ICMP's can quote a packet.
    void transport_header() {
        const Pc ported = editor_.new_label(), summed = editor_.new_label();
        code_.bind(transport_).set(r1, secret_ & flow_parts ? 2 : 8).set(r2, 4);
        code_.jump_if(protocol, eq, icmp, summed).jump_if(protocol, eq, icmp6, summed);
        code_.set(r1, 8).set(r2, 8).jump_if(protocol, eq, udp, ported).jump_if(protocol, ne, tcp, done_);
        read_within_packet(12, 1);
        field(r1, 0, 1).apply(rsh, r1, 4).apply(lsh, r1, 2).jump_if(r1, lt, 20, done_).set(r2, 18);
        if (options_) {
            code_.jump_if(r1, eq, 20, ported);
            note_begin(options_, 20);
            note_end(options_, r1);
        }
        code_.bind(ported);
        note_end(ports_, 4);
        if (!(secret_ & payload_part)) code_.set(r1, far_away);
        code_.bind(summed);
        note_end(checksum_, r2);
        advance(r1);
    }

    /// The kernel would verify the whole program again for each layout of headers, if it knew their offsets. So each
    /// has added to it a zero that no verifier can see through.
    void finish() {
        const Address interface{context, static_cast<int16_t>(hook_.field("ingress_ifindex").offset)};
        code_.bind(done_).load(r2, interface, 4).load(r0, interface, 4).apply(bit_xor, r2, r0);
        for (const Address offset : offsets_) code_.load(r0, offset, 4).apply(bit_xor, r0, r2).store(offset, r0, 4);

        const Pc within = editor_.new_label();
        code_.apply(bit_xor, cursor, r2).apply(bit_xor, packet_end, r2);
        code_.jump_if(cursor, le, packet_end, within).set(cursor, packet_end).bind(within);
        code_.store(spans_.rest, cursor, 4).set(r1, context);
    }

    Snippet& advance(Operand bytes) { return code_.apply(add, cursor, bytes); }

    Reg past_cursor(Reg reg, Operand distance) {
        code_.set(reg, cursor);
        if (distance != Operand(0)) code_.apply(add, reg, distance);
        return reg;
    }

    /// Copies bytes to `buffer_`, or gives up.
    void read(int32_t distance, int32_t size) {
        past_cursor(r2, distance);
        code_.set(r1, context).point_at(r3, buffer_).set(r4, size).call(reader_).jump_if(r0, ne, 0, done_);
    }

    void read_within_packet(int32_t distance, int32_t size) {
        code_.jump_if(past_cursor(r2, distance + size), gt, packet_end, done_);
        read(distance, size);
    }

    /// Loads a number from what was last read.
    Snippet& field(Reg dst, int offset, uint8_t size) {
        code_.load(dst, buffer_ + offset, size);
        return size == 1 ? code_ : code_.add(ByteSwap{ByteSwap::Order::big, size, dst});
    }

    void require_protocol(std::initializer_list<int32_t> choices, Pc otherwise) {
        const Pc found = editor_.new_label();
        for (const int32_t choice : std::span(choices).first(choices.size() - 1))
            code_.jump_if(protocol, eq, choice, found);
        code_.jump_if(protocol, ne, *std::rbegin(choices), otherwise).bind(found);
    }

    // These change r0.
    void note(Address offset, Operand distance) {
        const Reg source = distance == Operand(0) ? cursor : past_cursor(r0, distance);
        code_.store(offset, source, 4);
    }
    void note_begin(const Span& span, Operand distance) {
        if (span) note(*span->begin, distance);
    }
    void note_end(const Span& span, Operand distance = 0) {
        if (span) note(span->end, distance);
    }

    /// A `size` of 0 is one that varies.
    Span span(PacketParts reveals, int32_t size = 0) {
        if (!(secret_ & reveals)) return std::nullopt;
        SecretSpans::Span made{.end = offsets_.emplace_back(reserve_offset(editor_)), .size = size};
        if (size == 0) made.begin = offsets_.emplace_back(reserve_offset(editor_));
        return spans_.in_headers.emplace_back(made);
    }

    Editor& editor_;
    const Hook& hook_;
    Snippet& code_;
    PacketParts secret_;
    int32_t reader_;

    Address buffer_ = editor_.scratch(0, "header", 16);
    SecretSpans spans_{.rest = reserve_offset(editor_)};
    std::vector<Address> offsets_;  ///< Of all the spans.
    Span link_ = span(hook_.starts_at_link_header ? address_part : 0, SecretSpans::link_addresses);
    Span addresses_ = span(address_part);
    Span extensions_ = span(address_part);
    Span flow_label_ = span(flow_parts, 3);  ///< It is usually a hash of the addresses and ports.
    Span ports_ = span(port_part, 4);
    Span checksum_ = span(all_parts, 2);
    Span options_ = span(flow_parts);  ///< Multipath TCP's hold addresses and ports.

    Pc ipv4_ = editor_.new_label();
    Pc ipv6_ = editor_.new_label();
    Pc other_version_ = editor_.new_label();
    Pc transport_ = editor_.new_label();
    Pc done_ = editor_.new_label();
};

}  // namespace

// A hardening Linux 6.1 takes a word at the start of a slot for a spilled register, and refuses to store there again.
Address reserve_offset(Editor& editor) { return editor.reserve(0, 8) + 4; }

SecretSpans find_secret_spans(Editor& editor, PacketParts secret, int32_t reader) {
    return ParserWriter(editor, secret, reader).run();
}

}  // namespace weir
