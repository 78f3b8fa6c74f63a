// Running frames through the kernel's own machine, with BPF_PROG_TEST_RUN.
#pragma once

#include "user/hook/kernel_events.hpp"
#include "user/hook/vlan_shim.hpp"
#include "vm/jit/instance.hpp"

namespace weir {

/// The kernel's counterpart of an `Instance`. Making one moves the calling thread, for good, to one CPU and into an
/// empty network namespace, so that a helper such as `clone_redirect` has nowhere to send. Only that thread, and those
/// that it then starts, may use it.
class TestRun {
public:
    /// Runs the first of `programs`; the rest are for tail calls. The maps start as a copy of `contents`.
    TestRun(std::span<const Verified> programs, const MapStore& contents, const std::string& licence,
            KernelEvents::Listener on_event, bool hardened = false);

    /// Nothing, if test-run does not take a frame of that size. The result's bytes last until the next call.
    std::optional<Instance::Result> run(const Packet& frame);

    const KernelMaps& maps() const { return maps_; }

private:
    std::optional<Instance::Result> run_xdp(Bytes frame);
    std::optional<Instance::Result> run_skb(Bytes frame);
    template <class Context>
    std::optional<Instance::Result> call(int program, Bytes frame, Context& context);

    const Hook& hook_;
    KernelMaps maps_;
    KernelEvents events_;
    std::vector<KernelProgram> programs_;
    std::optional<VlanShim> shim_;           ///< Loaded at the first need.
    std::optional<KernelProgram> retagger_;  ///< Runs instead, if the programs push or pop tags.
    std::vector<uint8_t> edited_;
    std::vector<uint8_t> output_;
};

}  // namespace weir
