#include "user/hook/live_capture.hpp"

#include "user/filter/literal.hpp"
#include "user/filter/syntax/mistake.hpp"
#include "user/hook/kernel_program.hpp"

namespace weir {

LiveCapture::LiveCapture(const InterfaceOptions& options, const Expression& expression)
    : interface_(options), snap_length_(snap_length_of(interface_->handle())) {
    const ExpressionOptions& wanted = expression.options();
    std::optional<classic::Filter> literal;
    if (wanted.literal) literal = compile_literal(expression.text(), interface_->handle(), wanted.optimise);
    why_in_userland_ = try_in_kernel([&](int socket) {
        literal ? attach_literal(*literal, options.direction, socket)
                : attach_own(expression, options.direction, socket);
    });
    if (why_in_userland_.empty()) return;
    try {
        if (literal)
            twin_.emplace(*literal, link().type, interface_->index(), wanted.engine);
        else
            own_ = expression.for_interface(link(), interface_->index());
    } catch (const Error& error) {
        // A mistake's first line is its message without the caret.
        throw Error(why_in_userland_, error.Error::what());
    }
    filter_in_userland(options);
}

std::string LiveCapture::try_in_kernel(const std::function<void(int socket)>& attach) const {
    const std::optional<int> socket = interface_->packet_socket();
    if (!socket) return "the kernel filters only network interfaces";
    try {
        attach(*socket);
        return "";
    } catch (const filter::Mistake&) {
        throw;  // Userland sees no more than the kernel does.
    } catch (const Error& error) {
        return error.what();
    }
}

void LiveCapture::attach_own(const Expression& expression, Direction direction, int socket) {
    const HookFilter filter = expression.for_socket(link(), snap_length_, direction);
    auto maps = std::make_unique<KernelMaps>(*filter.maps, 0);
    set_socket_filter(socket, KernelProgram(filter.program, {maps->descriptors()}).descriptor());
    specs_ = filter.program.program().maps;
    kernel_maps_ = std::move(maps);
}

void LiveCapture::attach_literal(const classic::Filter& filter, Direction direction, int socket) const {
    set_socket_filter(socket, KernelProgram(verify_for_socket(filter, link().type, direction)).descriptor());
}

void LiveCapture::filter_in_userland(InterfaceOptions options) {
    // The kernel would have filtered whole packets and then cut them, so libpcap must not cut them first. All the
    // link's traffic now passes through the buffer, which has room for it only in blocks.
    constexpr std::chrono::milliseconds least_latency{1};
    if (options.snap_length < max_snap_length || options.latency < least_latency) {
        options.snap_length = max_snap_length;
        options.latency = std::max(options.latency, least_latency);
        interface_.emplace(options);
    }
    // An empty filter still rejects the copies that libpcap discards, which keeps them out of the kernel's counts.
    try_in_kernel([&](int socket) {
        attach_literal(compile_literal("", interface_->handle(), false), options.direction, socket);
    });
    interface_->set_userland_filter([this](Record& record) {
        if (twin_ ? !twin_->selects(record) : !own_->selects(record)) return false;
        record.bytes = record.bytes.first(std::min<size_t>(record.bytes.size(), snap_length_));
        return true;
    });
}

uint64_t LiveCapture::too_deep() const {
    uint64_t count = own_ ? own_->too_deep() : 0;
    if (kernel_maps_)
        kernel_maps_->for_each(specs_->size() - 1, [&](Bytes, Bytes value) { count = load<uint64_t>(value.data()); });
    return count;
}

}  // namespace weir
