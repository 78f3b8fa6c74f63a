#pragma once

#include "user/capture/descriptor.hpp"
#include "user/object/object.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

struct LoadOptions {
    std::span<const int> maps;  ///< `KernelMaps::descriptors`.
    std::string licence = "Dual BSD/GPL";
    const Hook* hook = nullptr;      ///< To load it as a program of another hook than its own.
    bool on_cgroup_ingress = false;  ///< Where a program may return less than on egress.
    bool takes_fragments = false;    ///< At XDP, it copes with packets that go on past `data_end`.
    bool hardened = false;           ///< Against speculation, by the kernel, whose rules are then stricter.
    const Types* types = nullptr;    ///< Its object's, with which other tools show its functions and lines.
    std::span<const Object::FunctionType> functions;
    /// The verifier does not follow a tail call out of a called function, but the kernel does. So such a function is
    /// verified as a program of its own, and its caller with a stand-in that needs the context and returns any number.
    /// These take the places of the first stand-ins, which must be as long. The caller may hold no packet pointers.
    std::span<const Verified> bodies;
};

/// A verified program, loaded into the kernel byte for byte. Whatever it is attached to keeps it there.
class KernelProgram {
public:
    /// Throws an `Error` that names the missing capability, or gives the kernel's reason.
    explicit KernelProgram(const Verified& verified, const LoadOptions& options = {});

    int descriptor() const { return descriptor_.get(); }
    const std::string& name() const { return name_; }

private:
    std::string name_;
    Descriptor descriptor_;
};

/// Replaces the socket's filter. Requires a program of `socket_hook`.
void set_socket_filter(int socket, int program);

}  // namespace weir
