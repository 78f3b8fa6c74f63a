// The code that finds a packet's headers and sets the `Variable`s, as far as the tests use them.
//
// It is shaped for lanes. No tag, one tag and no extension header take straight paths, on which each offset is one of a
// few constants. Anything deeper enters a loop, which sends that packet to the scalar code.
#pragma once

#include "user/filter/code/reader.hpp"
#include "user/filter/logic/routines.hpp"

namespace weir::filter {

class Walk {
public:
    using Label = Writer::Label;

    Walk(Writer& out, Reader& reader, const Source& source, Label too_deep)
        : out_(out), reader_(reader), source_(source), too_deep_(too_deep) {}

    /// Each is a part of its own, so they are written from the innermost out.
    void find_transport(uint32_t layer, bool over_ip4, bool over_ip6);
    void find_network(uint32_t layer, const Routines& routines);

private:
    void pass_ip4(uint32_t layer, Label done);
    void pass_ip6(uint32_t layer, Label done);
    void pass_extension_headers(uint32_t layer, Label arrived, Label done);
    void pass_tags();
    void leave_unless_tag(Label arrived);
    void pass_tag(Reader::Place type, Label arrived, Label cut);
    void note_where_data_starts();
    void probe(uint32_t layer, const std::vector<Routines::Probe>& probes);
    /// Does nothing if no test reads it.
    void set(uint32_t layer, Variable which, Operand value);

    Writer& out_;
    Reader& reader_;
    const Source& source_;
    Label too_deep_;
};

}  // namespace weir::filter
