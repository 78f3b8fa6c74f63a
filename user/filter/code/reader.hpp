// How a program gets at a packet, which is all that differs from hook to hook. The hook's row decides.
#pragma once

#include "user/filter/code/writer.hpp"
#include "user/filter/source.hpp"

namespace weir::filter {

/// r6 holds the context. A load leaves its value in r0, and spares only r6 to r9.
class Reader {
public:
    using Label = Writer::Label;

    /// `offset` bytes after what `base` holds, which must be r0 or one of r7 to r9.
    struct Place {
        std::optional<Reg> base;
        uint32_t offset = 0;
    };

    /// A load goes to `broken` if bytes that should be there are not. The program returns `verdict` there.
    Reader(Writer& out, const Source& source, Label broken, uint32_t verdict)
        : out_(out), source_(source), broken_(broken), loads_check_(source.hook->has_packet_loads && verdict == 0) {}

    /// Whether a load of missing bytes ends as `broken` does, so that it needs no test that would only lead there.
    bool loads_check() const { return loads_check_; }

    /// Belongs at the start of the program, and must be written last.
    void enter();

    /// It may use r2 as well.
    void datum(Reg dst, Datum which);
    void context_field(Reg dst, std::string_view name);
    /// The packet's first EtherType, on a link whose header is hidden.
    void hidden_type();

    void offset_of(Reg dst, Place place);
    /// Goes to `missing` unless `size` bytes are there, as `reach` counts them. It uses r1 and r2.
    void require(Place place, uint32_t size, Label missing, Datum reach = Datum::captured);
    void load(Place place, uint8_t size);
    void try_load(Place place, uint8_t size, Label missing);
    /// From the frame as a capture would hold it. Throws an `Error` for what the source hides.
    void load_wire(Place place, uint8_t size);
    /// From the real link header, which a cooked socket has pulled.
    void try_load_pulled(Place place, uint8_t size, Label missing);

private:
    void load_directly(Place place, uint8_t size);
    void load_through_helper(int helper, Place place, uint8_t size, Label missing);
    void load_cooked_field(Place place, uint8_t size);
    void load_around_tag(Place place, uint8_t size);
    void load_byte_around_tag();
    void tag_type(Reg dst);

    Writer& out_;
    const Source& source_;
    Label broken_;
    bool loads_check_;
};

}  // namespace weir::filter
