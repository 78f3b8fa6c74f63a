#include "user/capture/interface.hpp"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <pcap/pcap.h>
#include <sys/ioctl.h>

#include <thread>

#include "vm/base/error.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

/// No frame has this protocol: it is too small for an EtherType, and Linux gives it no meaning of its own. A socket
/// that is bound to it is deaf. Zero would not do, as `bind` takes that for "no change".
constexpr uint16_t no_protocol = 0x05ff;
/// libpcap takes 0 for all protocols, but cuts this to 0. A new socket then stays unbound, so that binding it later
/// need not wait for the kernel to finish with an earlier binding, which takes 10 ms.
constexpr int unbound = 1 << 16;

/// Keeps a stop from waiting on a link that is never idle.
constexpr int packets_between_checks = 4096;

Error activation_error(const std::string& name, int status, pcap* handle) {
    switch (status) {
    case PCAP_ERROR_PERM_DENIED:
    case PCAP_ERROR_PROMISC_PERM_DENIED:
        return {name, "capturing needs CAP_NET_RAW",
                "run as root, or grant it with: setcap cap_net_raw,cap_bpf=ep $(command -v weir)"};
    case PCAP_ERROR_NO_SUCH_DEVICE: return {name, "there is no such interface", "-D lists them"};
    case PCAP_ERROR_IFACE_NOT_UP: return {name, "the interface is down", "run: ip link set dev " + name + " up"};
    default: return {name, *pcap_geterr(handle) ? pcap_geterr(handle) : pcap_statustostr(status)};
    }
}

PcapHandle configured_handle(const InterfaceOptions& options) {
    char cause[PCAP_ERRBUF_SIZE];
    PcapHandle handle(pcap_create(options.name.c_str(), cause));
    if (!handle) throw Error(options.name, cause);
    // These fail only on a handle that is already active.
    pcap_set_protocol_linux(handle.get(), unbound);
    pcap_set_snaplen(handle.get(), static_cast<int>(options.snap_length));
    pcap_set_buffer_size(handle.get(), options.buffer_size);
    pcap_set_promisc(handle.get(), options.promiscuous && options.name != "any");
    pcap_set_immediate_mode(handle.get(), options.latency == 0ms);
    pcap_set_timeout(handle.get(), static_cast<int>(options.latency.count()));
    if (pcap_set_tstamp_precision(handle.get(), static_cast<int>(libpcap_precision(options.precision))) != 0)
        throw Error(options.name, "has no nanosecond time stamps", "leave the precision at micro");
    return handle;
}

}  // namespace

Interface::Interface(const InterfaceOptions& options)
    : name_(options.name), handle_(configured_handle(options)), index_(if_nametoindex(name_.c_str())) {
    activate();
    if (options.link_type && pcap_set_datalink(handle_.get(), *options.link_type) != 0)
        throw Error(name_, pcap_geterr(handle_.get()), "leave -y out");
    if (options.direction != Direction::both &&
        pcap_setdirection(handle_.get(), options.direction == Direction::in ? PCAP_D_IN : PCAP_D_OUT) != 0)
        throw Error(name_, pcap_geterr(handle_.get()), "leave -Q out");
}

void Interface::activate() {
    const int status = pcap_activate(handle_.get());
    if (status < 0) throw activation_error(name_, status, handle_.get());
    if (is_down()) throw activation_error(name_, PCAP_ERROR_IFACE_NOT_UP, handle_.get());
    if (status > 0) warning_ = status == PCAP_WARNING ? pcap_geterr(handle_.get()) : pcap_statustostr(status);
    char cause[PCAP_ERRBUF_SIZE];
    if (pcap_setnonblock(handle_.get(), 1, cause) != 0) throw Error(name_, cause);
}

std::optional<int> Interface::packet_socket() const {
    const int socket = pcap_fileno(handle_.get());
    int domain = AF_UNSPEC;
    socklen_t size = sizeof domain;
    getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    return domain == AF_PACKET ? std::optional(socket) : std::nullopt;
}

/// libpcap learns this only from a socket that is bound.
bool Interface::is_down() const {
    const std::optional<int> socket = packet_socket();
    ifreq request{};
    name_.copy(request.ifr_name, sizeof request.ifr_name - 1);
    return socket && ioctl(*socket, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP);
}

bool Interface::listen_to(uint16_t protocol) const {
    const std::optional<int> socket = packet_socket();
    const sockaddr_ll address{AF_PACKET, htons(protocol), static_cast<int>(index_)};
    return !socket || bind(*socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

void Interface::start() const {
    if (!listen_to(ETH_P_ALL)) throw system_error(name_);
}

int Interface::take_ready(Delivery& delivery) {
    struct Call {
        Interface& self;
        Delivery& delivery;
        std::exception_ptr failure;  // An exception must not pass through libpcap.
    } call{*this, delivery};

    const auto take = [](u_char* argument, const pcap_pkthdr* header, const u_char* data) {
        auto& [self, to, failure] = *reinterpret_cast<Call*>(argument);
        try {
            ++self.taken_;
            Record record = record_of(*header, data);
            if (!self.filter_ || self.filter_(record))
                to.take({&record, 1});
            else
                ++self.rejected_;
        } catch (...) {
            failure = std::current_exception();
            pcap_breakloop(self.handle_.get());
        }
    };
    const int count = pcap_dispatch(handle_.get(), packets_between_checks, take, reinterpret_cast<u_char*>(&call));
    if (call.failure) std::rethrow_exception(call.failure);
    return count;
}

void Interface::capture(Delivery& delivery, const Stop& stop) {
    while (!delivery.is_full() && !stop.requested()) {
        const int count = take_ready(delivery);
        if (count < 0) {
            const std::string cause = pcap_geterr(handle_.get());
            drain(delivery);
            throw Error(name_, cause);
        }
        if (count > 0) continue;
        delivery.flush();
        // While the interface is down, only asking again tells libpcap whether it has gone for good.
        const bool must_ask_again = pcap_get_required_select_timeout(handle_.get()) != nullptr;
        stop.wait_for_input(pcap_get_selectable_fd(handle_.get()), must_ask_again ? usual_latency : Stop::forever);
    }
    drain(delivery);
}

void Interface::drain(Delivery& delivery) {
    // `bind` returns only when no packet is on its way in, so the kernel's counts are final after it. If it fails, the
    // interface is gone, and they are final too.
    pcap_stat counts{};
    if (!packet_socket() || delivery.is_full()) return;
    listen_to(no_protocol);
    if (pcap_stats(handle_.get(), &counts) != 0) return;
    const uint32_t accepted = counts.ps_recv - counts.ps_drop;  // These wrap at 32 bits.

    // libpcap discards a few packets unseen, such as the echo of a CAN frame, so the count alone might never be met.
    constexpr auto pause = 2ms;
    constexpr auto patience = 5 * usual_latency;
    for (auto waited = 0ms; static_cast<uint32_t>(taken_) != accepted && !delivery.is_full() && waited < patience;) {
        if (take_ready(delivery) > 0) continue;
        std::this_thread::sleep_for(pause);
        waited += pause;
    }
}

InterfaceStatistics Interface::statistics() {
    pcap_stat counts{};
    if (pcap_stats(handle_.get(), &counts) != 0) return {.received = taken_ - rejected_};
    // libpcap's count wraps at 32 bits, but its lead over the packets taken is small.
    const uint32_t not_taken = counts.ps_recv - static_cast<uint32_t>(taken_);
    return {taken_ - rejected_ + not_taken, counts.ps_drop, counts.ps_ifdrop};
}

}  // namespace weir
