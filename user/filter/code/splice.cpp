#include "user/filter/code/splice.hpp"

#include "user/filter/literal.hpp"
#include "user/filter/protocols.hpp"

namespace weir::filter {
namespace {

struct Splicer {
    /// Lowered code reads its context only for the length.
    void write(const Load& in) const { in.from.base == r6 ? reader.datum(in.dst, Datum::length) : out.emit(in); }

    void write(const Exit&) const {
        out.jump_if(Condition::eq, r0, 0, no);
        out.jump(yes);
    }

    void write(const PacketLoad& in) const {
        const Reader::Place place{in.index, static_cast<uint32_t>(in.offset)};
        if (hides_snap_tags) {
            load_around_snap_tags(place, in.size);
        } else if (header && !place.base && place.offset == header->type_offset && in.size == 2) {
            out.load(r0, out.variable(0, Variable::type));
            out.jump_if(Condition::eq, r0, bits(unknown), no);
        } else if (header && (place.base || place.offset >= header->size)) {
            load_after_tags(place, in.size);
        } else {
            reader.require(place, in.size, no, Datum::wire_captured);
            reader.load_wire(place, in.size);
        }
    }

    /// Indexed loads reach the link header only by way of a tunnel's, which is after it.
    void load_after_tags(Reader::Place place, uint8_t size) const {
        const auto distance = static_cast<int32_t>(place.offset - header->size);
        if (distance < 0) out.jump_if(Condition::lt, *place.base, -distance, no);
        out.load(r0, out.variable(0, Variable::network));
        if (place.base) out.compute(AluOp::add, r0, *place.base);
        if (distance < 0) out.compute(AluOp::add, r0, distance);
        reader.try_load({r0, static_cast<uint32_t>(std::max(distance, 0))}, size, no);
    }

    /// Where the tags start differs from frame to frame, so whether a load is before them is found as it runs.
    void load_around_snap_tags(Reader::Place place, uint8_t size) const {
        const Writer::Label placed = out.label();
        reader.offset_of(r0, place);
        out.load(r1, out.variable(0, Variable::after_snap));
        out.compute(AluOp::sub, r1, bits(ETH_TLEN));
        out.jump_if(Condition::lt, r0, r1, placed);
        out.load(r1, out.variable(0, Variable::tags));
        out.compute(AluOp::mul, r1, bits(tag_size));
        out.compute(AluOp::add, r0, r1);
        out.bind(placed);
        reader.try_load({r0}, size, no);
    }

    void write(const auto& in) const { out.emit(in); }

    const LinkHeader* header;  ///< Null if there are no tags to hide after one.
    bool hides_snap_tags;
    Writer::Label yes, no;
    Writer& out;
    Reader& reader;
};

}  // namespace

void splice(const classic::Filter& filter, View view, Writer::Label yes, Writer::Label no, Writer& out, Reader& reader,
            const Source& source) {
    const Program lowered = unless_refused(classic::lower(filter, file_lowering));
    Code code = well_formed(lowered, decode(lowered.slots));
    std::map<Pc, Writer::Label> labels;
    for (Instruction& instruction : code)
        if (Pc* const target = target_of(instruction))
            *target = static_cast<Pc>(labels.try_emplace(*target, out.label()).first->second);

    const bool hides_tags = view == View::without_tags;
    const Splicer splicer{
        hides_tags ? source.header() : nullptr, hides_tags && source.has_snap(), yes, no, out, reader};
    for (Pc pc = 1; pc < code.size(); ++pc) {  // The first saves the context, which is done.
        if (labels.contains(pc)) out.bind(labels[pc]);
        std::visit([&](const auto& in) { splicer.write(in); }, code[pc]);
    }
}

}  // namespace weir::filter
