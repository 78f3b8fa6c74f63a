// A live tc or socket hook finds a frame's outer VLAN tag in its context, where test-run can neither put one nor read
// one. These tc programs do that for it. They take the tag's protocol, in network byte order or 0 for none, in `cb[0]`
// and its control information in `cb[1]`.
#pragma once

#include "user/hook/kernel_maps.hpp"
#include "user/hook/kernel_program.hpp"

namespace weir {

/// Puts the tag in the context and makes a tail call to the real program, so it cannot tell what became of the tag.
class VlanShim {
public:
    explicit VlanShim(const KernelProgram& real);

    int descriptor() const { return program_.descriptor(); }

private:
    std::shared_ptr<const Maps> specs_;
    KernelMaps maps_;
    KernelProgram program_;
};

/// For a program that pushes or pops tags: its slots as a function, with code before the call that puts the tag in the
/// context, and code after it that moves any tag from there into the frame. Throws an `Error` if the whole cannot be
/// verified, as when the program makes tail calls.
Verified between_vlan_shims(const Program& real);

}  // namespace weir
