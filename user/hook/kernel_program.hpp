#pragma once

#include "user/capture/descriptor.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

struct LoadOptions {
    std::span<const int> maps;  ///< `KernelMaps::descriptors`.
    std::string licence = "Dual BSD/GPL";
    const Hook* hook = nullptr;  ///< To load it as a program of another hook than its own.
};

/// A verified program, loaded into the kernel byte for byte. Whatever it is attached to keeps it there.
class KernelProgram {
public:
    /// Throws an `Error` that names the missing capability, or gives the kernel's reason.
    explicit KernelProgram(const Verified& verified, const LoadOptions& options = {});

    int descriptor() const { return descriptor_.get(); }

    /// Replaces the socket's filter. Requires a program of `socket_hook`.
    void attach_to_socket(int socket) const;

private:
    Descriptor descriptor_;
};

}  // namespace weir
