#include "user/filter/code/walk.hpp"

#include "user/filter/code/byte_set.hpp"
#include "user/filter/code/splice.hpp"
#include "user/filter/limits.hpp"
#include "user/filter/protocols.hpp"

namespace weir::filter {
namespace {

constexpr Reg passed = r7;      ///< Tags or extension headers.
constexpr Reg cursor = r9;      ///< The offset of the header in hand.
constexpr Reg data_start = r8;  ///< On a cooked socket, as an offset from the real link header, or 0 until it is known.
constexpr Reg header_type = r8;  ///< Of the extension header at the cursor.
constexpr uint32_t type_behind = -2U;
constexpr ByteSet extension_types(extension_headers);

}  // namespace

void Walk::set(uint32_t layer, Variable which, Operand value) {
    if (out_.uses(layer, which)) out_.store(out_.variable(layer, which), value);
}

/// In userland it is a loop, which a round must leave by itself after `most`. For the kernel the rounds are written
/// out, since a hardening Linux 6.1 follows any loop past its last round, and refuses it.
void Walk::repeat(uint32_t most, const std::function<void()>& round) {
    const Label start = out_.label();
    out_.bind(start);
    for (uint32_t rounds = source_.is_kernel() ? most : 1; rounds > 0; --rounds) round();
    out_.jump(source_.is_kernel() ? too_deep_ : start);
}

void Walk::find_transport(uint32_t layer, const Wanted& wanted) {
    const auto is_used = [&](Variable which) { return out_.uses(layer, which); };
    if (!is_used(Variable::protocol) && !is_used(Variable::transport) && !is_used(Variable::extensions)) return;
    out_.start_earlier_part();
    const Label not_ip4 = out_.label(), done = out_.label();
    const Label cut = wanted.without_protocol ? done : rejected_;
    const Address protocol = out_.variable(layer, Variable::protocol);
    if (wanted.without_protocol) out_.store(protocol, bits(unknown));
    set(layer, Variable::transport, bits(nowhere));
    set(layer, Variable::extensions, 0);
    const Address type = out_.variable(layer, Variable::type), network = out_.variable(layer, Variable::network);
    // The walk over tags leaves both in these registers. Linux must get them from the stack, to forget their bounds.
    if (layer > 0 || !source_.may_have_tags() || source_.is_kernel()) {
        out_.load(r0, type);
        out_.load(cursor, network);
    }
    if (wanted.ip4) {
        out_.jump_if(Condition::ne, r0, ETH_P_IP, not_ip4);
        pass_ip4(layer, cut, done);
        out_.jump(done);
    }
    out_.bind(not_ip4);
    if (wanted.ip6) {
        out_.jump_if(Condition::ne, r0, ETH_P_IPV6, cut);
        pass_ip6(layer, cut, done);
    } else {
        out_.jump(cut);
    }
    out_.bind(done);
}

void Walk::pass_ip4(uint32_t layer, Label cut, Label done) {
    constexpr uint32_t fragment_field = 6, fragment_offset_bits = 0x1fff, protocol_field = 9;
    reader_.try_load({cursor, protocol_field}, 1, cut);
    set(layer, Variable::protocol, r0);
    if (!out_.uses(layer, Variable::transport)) return;
    reader_.load({cursor, fragment_field}, 2);
    out_.jump_if(Condition::set, r0, bits(fragment_offset_bits), done);
    reader_.load({cursor}, 1);
    out_.compute(AluOp::bit_and, r0, 0xf);
    out_.compute(AluOp::lsh, r0, 2);
    out_.compute(AluOp::add, cursor, r0);
    set(layer, Variable::transport, cursor);
}

void Walk::pass_ip6(uint32_t layer, Label cut, Label done) {
    constexpr uint32_t next_header_field = 6, header_size = 40;
    const Label arrived = out_.label();
    reader_.try_load({cursor, next_header_field}, 1, cut);
    set(layer, Variable::protocol, r0);
    out_.compute(AluOp::add, cursor, bits(header_size));
    for (const uint8_t usual : {tcp_protocol, udp_protocol, icmp6_protocol})
        out_.jump_if(Condition::eq, r0, usual, arrived);
    pass_extension_headers(layer, arrived, done);
    out_.bind(arrived);
    set(layer, Variable::transport, cursor);
}

/// r0 holds the type of the header at the cursor.
void Walk::pass_extension_headers(uint32_t layer, Label arrived, Label done) {
    const Label lacks_length = out_.label();
    out_.move(passed, 0);
    out_.move(header_type, r0);
    extension_types.jump_unless_member(header_type, arrived, out_);
    repeat(max_extension_headers, [&] {
        if (!source_.is_kernel()) {
            out_.jump_if(Condition::ge, passed, bits(max_extension_headers), too_deep_);
            out_.compute(AluOp::add, passed, 1);
        }
        note_extension_header(layer);
        reader_.try_load({cursor}, 2, lacks_length);  // The next header's type, and this one's length.
        out_.move(r1, r0);
        out_.compute(AluOp::rsh, r1, 8);
        set(layer, Variable::protocol, r1);
        out_.compute(AluOp::bit_and, r0, 0xff);
        step_over_extension_header(done);
        out_.load(header_type, out_.variable(layer, Variable::protocol));
        extension_types.jump_unless_member(header_type, arrived, out_);
    });

    out_.bind(lacks_length);
    reader_.try_load({cursor}, 1, done);
    set(layer, Variable::protocol, r0);
    out_.jump(done);
}

void Walk::note_extension_header(uint32_t layer) {
    if (!out_.uses(layer, Variable::extensions)) return;
    out_.move(r2, header_type);
    out_.compute(AluOp::mod, r2, bits(extension_modulus));
    out_.move(r1, 1);
    out_.compute(AluOp::lsh, r1, r2);
    out_.load(r2, out_.variable(layer, Variable::extensions));
    out_.compute(AluOp::bit_or, r1, r2);
    set(layer, Variable::extensions, r1);
}

/// r0 holds its length, which counts units after the first eight bytes: of eight bytes, or for AH, of four.
void Walk::step_over_extension_header(Label no_transport) {
    constexpr uint32_t fragment_field = 2, fragment_offset_bits = 0xfff8;
    const Label has_length = out_.label();
    out_.jump_if(Condition::ne, header_type, fragment_header, has_length);
    reader_.try_load({cursor, fragment_field}, 2, no_transport);
    out_.jump_if(Condition::set, r0, bits(fragment_offset_bits), no_transport);
    out_.move(r0, 0);
    out_.bind(has_length);

    // This leaves 1 for AH and 0 for the rest, without a branch.
    out_.compute(AluOp::bit_xor, header_type, authentication_header);
    out_.compute(AluOp::sub, header_type, 1);
    out_.compute(AluOp::rsh, header_type, 31);
    out_.compute(AluOp::lsh, r0, 3);
    out_.compute(AluOp::rsh, r0, header_type);
    out_.compute(AluOp::add, r0, 8);
    out_.compute(AluOp::add, cursor, r0);
    if (!source_.is_kernel()) return;
    // By way of the stack, so that Linux forgets the cursor's bounds and takes all the rounds' paths for one.
    out_.store(out_.scratch(Writer::Scratch::operand), cursor);
    out_.load(cursor, out_.scratch(Writer::Scratch::operand));
}

void Walk::find_network(uint32_t layer, const Wanted& wanted, Routines& routines) {
    const auto is_used = [&](Variable which) { return out_.uses(layer, which); };
    if (!is_used(Variable::type) && !is_used(Variable::network) && !is_used(Variable::tags)) return;
    out_.start_earlier_part();
    layer == 0 && source_.may_have_tags() ? pass_tags(wanted, routines) : probe(layer, routines.probes(layer));
}

void Walk::pass_tags(const Wanted& wanted, Routines& routines) {
    const Label typeless = out_.label(), arrived = out_.label();
    const Label cut = wanted.others ? typeless : rejected_;
    Reader::Place second_type{cursor, type_behind};
    if (source_.has_snap()) {
        find_snap_type(routines.snap_probe(), cut);
    } else {
        const uint32_t start = source_.hides_header() ? ETH_HLEN : source_.header()->size;
        second_type = {{}, start + tag_size + type_behind};
        find_header_type(start, cut);
    }
    leave_unless_tag(arrived);
    pass_tag(second_type, arrived, cut);
    repeat(max_tags - 1, [&] {
        out_.move(r1, passed);
        if (source_.has_tag_in_metadata()) {
            reader_.datum(r2, Datum::tag_present);
            out_.compute(AluOp::bit_and, r2, 1);
            out_.compute(AluOp::add, r1, r2);
        }
        out_.jump_if(Condition::ge, r1, bits(max_tags), too_deep_);
        pass_tag({cursor, type_behind}, arrived, cut);
    });

    out_.bind(typeless);
    out_.move(r0, bits(unknown));
    out_.move(cursor, bits(nowhere));
    out_.bind(arrived);
    set(0, Variable::type, r0);
    set(0, Variable::tags, passed);
    if (source_.hides_header()) {
        const Label known = out_.label();
        out_.jump_if(Condition::ne, data_start, 0, known);
        out_.move(data_start, cursor);
        out_.bind(known);
        out_.compute(AluOp::sub, cursor, data_start);
        out_.compute(AluOp::bit_and, cursor, 0xff);  // It is not negative, which this shows the verifier.
    }
    set(0, Variable::network, cursor);
}

/// This and the next leave the first type in r0, with the cursor after the link header and no tag passed.
void Walk::find_header_type(uint32_t header_size, Label cut) {
    out_.move(passed, 0);
    out_.move(cursor, bits(header_size));
    if (!source_.hides_header()) return reader_.try_load({{}, source_.header()->type_offset}, 2, cut);
    out_.move(data_start, 0);
    reader_.hidden_type();
}

void Walk::find_snap_type(const classic::Filter& snap_probe, Label cut) {
    const Label found = out_.label(), absent = out_.label();
    splice(snap_probe, View::as_captured, found, absent, out_, reader_, source_);
    out_.bind(absent);
    out_.move(r0, bits(nowhere + 1));
    out_.bind(found);
    out_.move(passed, 0);
    out_.move(cursor, r0);
    out_.compute(AluOp::sub, cursor, 1);
    set(0, Variable::after_snap, cursor);
    out_.jump_if(Condition::gt, cursor, bits(max_packet_size), cut);
    reader_.try_load({cursor, type_behind}, 2, cut);
}

void Walk::leave_unless_tag(Label arrived) {
    const Label is_tag = out_.label();
    for (const uint16_t type : std::span(tag_types).subspan(1)) out_.jump_if(Condition::eq, r0, type, is_tag);
    out_.jump_if(Condition::ne, r0, tag_types[0], arrived);
    out_.bind(is_tag);
}

/// Steps over a tag's control word and the type after it, and runs on only if that is another tag's.
void Walk::pass_tag(Reader::Place type, Label arrived, Label cut) {
    if (source_.hides_header()) note_where_data_starts();
    out_.compute(AluOp::add, cursor, bits(tag_size));
    out_.compute(AluOp::add, passed, 1);
    source_.hides_header() ? reader_.try_load_pulled(type, 2, cut) : reader_.try_load(type, 2, cut);
    leave_unless_tag(arrived);
}

/// A cooked socket's data starts at what Linux takes for the network header. On receive that is the first tag left in
/// the bytes, but on transmit it may be after some or all of them, and nothing in the context says which. So tags are
/// read from the real link header, and the data is taken to start at the first that it matches, or else after the last.
void Walk::note_where_data_starts() {
    const Label done = out_.label();
    const Address first_word = out_.scratch(Writer::Scratch::operand);
    out_.jump_if(Condition::ne, data_start, 0, done);
    reader_.try_load({}, tag_size, done);
    out_.store(first_word, r0);
    reader_.try_load_pulled({cursor}, tag_size, done);
    out_.load(r1, first_word);
    out_.jump_if(Condition::ne, r0, r1, done);
    out_.move(data_start, cursor);
    out_.bind(done);
}

void Walk::probe(uint32_t layer, const std::vector<Routines::Probe>& probes) {
    const Label done = out_.label();
    for (const auto& [ether_type, filter] : probes) {
        const Label found = out_.label(), next = out_.label();
        splice(filter, View::without_tags, found, next, out_, reader_, source_);
        out_.bind(found);
        out_.jump_if(Condition::gt, r0, bits(max_packet_size), next);
        out_.compute(AluOp::sub, r0, bits(1 + (source_.header() ? source_.header()->size : 0)));
        if (source_.has_snap()) {
            out_.load(r1, out_.variable(0, Variable::tags));
            out_.compute(AluOp::mul, r1, bits(tag_size));
            out_.compute(AluOp::add, r0, r1);
        } else if (source_.header()) {
            out_.load(r1, out_.variable(0, Variable::network));
            out_.compute(AluOp::add, r0, r1);
        }
        set(layer, Variable::type, ether_type);
        set(layer, Variable::network, r0);
        out_.jump(done);
        out_.bind(next);
    }
    set(layer, Variable::type, bits(unknown));
    set(layer, Variable::network, bits(nowhere));
    out_.bind(done);
}

}  // namespace weir::filter
