#include "user/filter/code/reader.hpp"

#include <linux/bpf.h>
#include <pcap/dlt.h>

#include "user/filter/protocols.hpp"
#include "vm/base/error.hpp"

namespace weir::filter {

using Scratch = Writer::Scratch;

void Reader::enter() {
    out_.point(r6, r1, 0);
    if (!out_.uses(Scratch::size)) return;
    out_.emit(CallHelper{BPF_FUNC_xdp_get_buff_len});
    out_.store(out_.scratch(Scratch::size), r0);
}

void Reader::context_field(Reg dst, std::string_view name) {
    out_.load(dst, {r6, static_cast<int16_t>(source_.hook->field(name).offset)});
}

void Reader::datum(Reg dst, Datum which) {
    const bool is_xdp = source_.hook == &xdp_hook;
    switch (which) {
    case Datum::tag_present: return context_field(dst, "vlan_present");
    case Datum::tag_control: return context_field(dst, "vlan_tci");
    case Datum::packet_type: return context_field(dst, "pkt_type");
    case Datum::interface: return context_field(dst, is_xdp ? "ingress_ifindex" : "ifindex");
    default: break;
    }
    if (is_xdp) return out_.load(dst, out_.scratch(Scratch::size));
    if (which != Datum::length && !source_.is_kernel()) return out_.load(dst, {r6, captured_offset});
    context_field(dst, "len");
    if (which == Datum::captured) return;
    if (source_.hides_header()) out_.compute(AluOp::add, dst, bits(source_.header()->size));
    if (!source_.has_tag_in_metadata() || source_.link.type == DLT_LINUX_SLL2) return;
    datum(r2, Datum::tag_present);
    out_.compute(AluOp::mul, r2, bits(tag_size));
    out_.compute(AluOp::add, dst, r2);
}

void Reader::hidden_type() {
    context_field(r0, "protocol");
    out_.emit(ByteSwap{ByteSwap::Order::big, 2, r0});
}

void Reader::tag_type(Reg dst) {
    context_field(dst, "vlan_proto");
    out_.emit(ByteSwap{ByteSwap::Order::big, 2, dst});
}

void Reader::require(Place place, uint32_t size, Label missing, Datum reach) {
    datum(r1, reach);
    if (place.base) out_.compute(AluOp::sub, r1, *place.base);
    out_.jump_if(Condition::sle, r1, bits(place.offset + size - 1), missing);
}

void Reader::try_load(Place place, uint8_t size, Label missing) {
    if (missing != broken_ || !loads_check_) require(place, size, missing);
    load(place, size);
}

// Both packet loads and helpers reach the parts of a socket buffer that direct access does not.
void Reader::load(Place place, uint8_t size) {
    if (source_.hook->has_packet_loads)
        return out_.emit(PacketLoad{size, place.base, static_cast<int32_t>(place.offset)});
    if (source_.hook == &xdp_hook) return load_directly(place, size);
    load_through_helper(BPF_FUNC_skb_load_bytes, place, size, broken_);
}

void Reader::offset_of(Reg dst, Place place) {
    out_.move(dst, place.base ? Operand(*place.base) : bits(place.offset));
    if (place.base && place.offset != 0) out_.compute(AluOp::add, dst, bits(place.offset));
}

void Reader::load_directly(Place place, uint8_t size) {
    offset_of(r1, place);
    out_.jump_if(Condition::gt, r1, max_direct_bytes - size, broken_, Width::w64);
    context_field(r2, "data");
    context_field(r3, "data_end");
    out_.point(r2, r2, r1);
    out_.point(r2, r2, size);
    out_.jump_if(Condition::gt, r2, r3, broken_, Width::w64);
    out_.emit(Load{size, r0, {r2, static_cast<int16_t>(-size)}});
    if (size > 1) out_.emit(ByteSwap{ByteSwap::Order::big, size, r0});
}

void Reader::try_load_pulled(Place place, uint8_t size, Label missing) {
    out_.move(r5, BPF_HDR_START_MAC);
    load_through_helper(BPF_FUNC_skb_load_bytes_relative, place, size, missing);
}

void Reader::load_through_helper(int helper, Place place, uint8_t size, Label missing) {
    const Address buffer = out_.scratch(Scratch::buffer);
    offset_of(r2, place);
    out_.point(r1, r6, 0);
    out_.point(r3, frame_pointer, buffer.offset);
    out_.move(r4, size);
    out_.emit(CallHelper{helper});
    out_.jump_if(Condition::ne, r0, 0, missing);
    out_.emit(Load{size, r0, buffer});
    if (size > 1) out_.emit(ByteSwap{ByteSwap::Order::big, size, r0});
}

void Reader::load_wire(Place place, uint8_t size) {
    if (source_.hides_header()) return load_cooked_field(place, size);
    if (!source_.has_tag_in_metadata() || (!place.base && place.offset + size <= source_.header()->type_offset))
        return load(place, size);
    const Label tagged = out_.label(), done = out_.label();
    datum(r1, Datum::tag_present);
    out_.jump_if(Condition::ne, r1, 0, tagged);
    load(place, size);
    out_.jump(done);
    out_.bind(tagged);
    load_around_tag(place, size);
    out_.bind(done);
}

void Reader::load_cooked_field(Place place, uint8_t size) {
    if (!place.base && place.offset == source_.header()->type_offset && size == 2) {
        const Label done = out_.label();
        hidden_type();
        datum(r1, Datum::tag_present);
        out_.jump_if(Condition::eq, r1, 0, done);
        tag_type(r0);
        return out_.bind(done);
    }
    for (const CookedField& field : cooked_fields(source_.link.type))
        if (!place.base && place.offset == field.offset && size == field.size && !field.context.empty())
            return context_field(r0, field.context);
    throw Error("filter", "it reads a link header that the kernel does not show");
}

/// A field may lie before the tag, in it or after it, and in any two of those. So it is put together from bytes.
void Reader::load_around_tag(Place place, uint8_t size) {
    const Address start = out_.scratch(Scratch::wire, 0), value = out_.scratch(Scratch::wire, 1);
    offset_of(r0, place);
    out_.store(start, r0);
    for (int byte = 0; byte < size; ++byte) {
        out_.load(r0, start);
        out_.compute(AluOp::add, r0, byte);
        load_byte_around_tag();
        if (byte > 0) {
            out_.load(r1, value);
            out_.compute(AluOp::lsh, r1, 8);
            out_.compute(AluOp::bit_or, r0, r1);
        }
        out_.store(value, r0);
    }
}

/// Its offset is in r0.
void Reader::load_byte_around_tag() {
    const uint32_t tag_offset = source_.header()->type_offset;
    const Label after_tag = out_.label(), in_bytes = out_.label(), done = out_.label();
    out_.jump_if(Condition::lt, r0, bits(tag_offset), in_bytes);
    out_.jump_if(Condition::ge, r0, bits(tag_offset + tag_size), after_tag);
    tag_type(r1);
    out_.compute(AluOp::lsh, r1, 16);
    datum(r2, Datum::tag_control);
    out_.compute(AluOp::bit_or, r1, r2);
    out_.compute(AluOp::sub, r0, bits(tag_offset));
    out_.compute(AluOp::mul, r0, 8);
    out_.compute(AluOp::lsh, r1, r0);
    out_.compute(AluOp::rsh, r1, 24);
    out_.move(r0, r1);
    out_.jump(done);

    out_.bind(after_tag);
    out_.compute(AluOp::sub, r0, bits(tag_size));
    out_.bind(in_bytes);
    load({r0}, 1);
    out_.bind(done);
}

}  // namespace weir::filter
