// The code that finds a packet's headers and sets the `Variable`s, as far as the tests use them.
//
// It is shaped for lanes. No tag, one tag and no extension header take straight paths, on which each offset is one of a
// few constants. Anything deeper enters a loop, which sends that packet to the scalar code.
#pragma once

#include <functional>

#include "user/filter/code/reader.hpp"
#include "user/filter/logic/routines.hpp"

namespace weir::filter {

class Walk {
public:
    using Label = Writer::Label;

    /// Which kinds of packet a layer's tests may select.
    struct Wanted {
        bool ip4, ip6, others;
        bool without_protocol;  ///< Such as IP that is cut short before it.
    };

    Walk(Writer& out, Reader& reader, const Source& source, Label rejected, Label too_deep)
        : out_(out), reader_(reader), source_(source), rejected_(rejected), too_deep_(too_deep) {}

    /// Each is a part of its own, so they are written from the innermost out.
    void find_transport(uint32_t layer, const Wanted& wanted);
    void find_network(uint32_t layer, const Wanted& wanted, Routines& routines);

private:
    void repeat(uint32_t most, const std::function<void()>& round);
    void pass_ip4(uint32_t layer, Label cut, Label done);
    void pass_ip6(uint32_t layer, Label cut, Label done);
    void pass_extension_headers(uint32_t layer, Label arrived, Label done);
    void note_extension_header(uint32_t layer);
    void step_over_extension_header(Label no_transport);
    void pass_tags(const Wanted& wanted, Routines& routines);
    void find_header_type(uint32_t header_size, Label cut);
    void find_snap_type(const classic::Filter& snap_probe, Label cut);
    void leave_unless_tag(Label arrived);
    void pass_tag(Reader::Place type, Label arrived, Label cut);
    void note_where_data_starts();
    void probe(uint32_t layer, const std::vector<Routines::Probe>& probes);
    /// Does nothing if no test reads it.
    void set(uint32_t layer, Variable which, Operand value);

    Writer& out_;
    Reader& reader_;
    const Source& source_;
    Label rejected_, too_deep_;
};

}  // namespace weir::filter
