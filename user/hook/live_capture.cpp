#include "user/hook/live_capture.hpp"

#include "user/filter/literal.hpp"
#include "user/hook/kernel_program.hpp"
#include "vm/base/error.hpp"

namespace weir {

LiveCapture::LiveCapture(const InterfaceOptions& options, std::string_view expression, bool optimise, EngineKind engine)
    : interface_(options), snap_length_(snap_length_of(interface_->handle())) {
    const classic::Filter filter = compile_literal(expression, interface_->handle(), optimise);
    why_in_userland_ = try_in_kernel(filter, options.direction);
    if (why_in_userland_.empty()) return;
    try {
        filter_in_userland(filter, options, engine);
    } catch (const Error& error) {
        throw Error(why_in_userland_, error.what());
    }
}

std::string LiveCapture::try_in_kernel(const classic::Filter& filter, Direction direction) {
    const std::optional<int> socket = interface_->packet_socket();
    if (!socket) return "the kernel filters only network interfaces";
    try {
        KernelProgram(verify_for_socket(filter, link_of(interface_->handle()).type, direction))
            .attach_to_socket(*socket);
        return "";
    } catch (const Error& error) {
        return error.what();
    }
}

void LiveCapture::filter_in_userland(const classic::Filter& filter, InterfaceOptions options, EngineKind engine) {
    twin_.emplace(filter, link_of(interface_->handle()).type, interface_->index(), engine);
    // The kernel would have filtered whole packets and then cut them, so libpcap must not cut them first. All the
    // link's traffic now passes through the buffer, which has room for it only in blocks.
    constexpr std::chrono::milliseconds least_latency{1};
    if (options.snap_length < max_snap_length || options.latency < least_latency) {
        options.snap_length = max_snap_length;
        options.latency = std::max(options.latency, least_latency);
        interface_.emplace(options);
    }
    // An empty filter still rejects the copies that libpcap discards, which keeps them out of the kernel's counts.
    try_in_kernel(compile_literal("", interface_->handle(), false), options.direction);
    interface_->set_userland_filter([this](Record& record) {
        if (!twin_->selects(record)) return false;
        record.bytes = record.bytes.first(std::min<size_t>(record.bytes.size(), snap_length_));
        return true;
    });
}

}  // namespace weir
