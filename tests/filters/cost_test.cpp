// The bound that the verifier proves, against what the costliest packets really take.
#include <algorithm>

#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

struct Costly {
    const char* name;
    Frame (*frame)(const Envelope&);
    void (*prepare)(Filter&, const Envelope&) = [](Filter&, const Envelope&) {};
};

Frame syn(const Envelope& envelope) { return tcp_frame(envelope, {TH_SYN}); }

Frame longest_query(const Envelope& envelope) {
    return udp_frame(envelope, dns_message(std::vector<std::string>(64, "A")));
}

Frame latest_name(const Envelope& envelope) { return tcp_frame(envelope, {.data = client_hello("a.example", 31)}); }

Frame largest_datagram(const Envelope& envelope) { return udp_frame(envelope, Frame(9208, 1)); }

Frame latest_mss(const Envelope& envelope) {
    Buffer options;
    for (int i = 0; i < 9; ++i) options.u8(TCPOPT_WINDOW).u8(3).u8(7);
    return tcp_frame(envelope, {.flags = TH_SYN, .options = frame_of(options.u8(TCPOPT_MAXSEG).u8(4).u16(9000))});
}

void block_everything(Filter& filter, const Envelope&) {
    filter.set("ipv4_rules", Frame(8), Frame(16));
    filter.set("ipv6_rules", Frame(20), Frame(16));
}

void swap_addresses(Filter& filter, const Envelope& envelope) {
    filter.set("translations", address(envelope.src), address(envelope.dst));
    filter.set("translations", address(envelope.dst), address(envelope.src));
}

constexpr Costly costly[] = {
    {"blocklist", syn, block_everything},
    {"checksums", largest_datagram},
    {"dns_names", longest_query},
    {"flows", syn},
    {"retransmits", syn},
    {"rewrite", latest_mss, swap_addresses},
    {"syn_limit", syn},
    {"talkers", syn},
    {"tls_names", latest_name},
};

void check_cost(const Costly& program) {
    uint64_t worst = 0, bound = 0;
    for (const Envelope& envelope : all_envelopes()) {
        if (envelope.tags < 2) continue;
        Filter filter(program.name);  // With empty maps, each key has to be added.
        program.prepare(filter, envelope);
        filter.run(program.frame(envelope));
        worst = std::max(worst, filter.instructions());
        bound = filter.max_instructions();
    }
    const std::string figures = fmt::format("{}: a bound of {} for {} instructions, {:.2f}x", program.name, bound,
                                            worst, static_cast<double>(bound) / worst);
    fmt::print("{}\n", figures);
    expect(bound <= 2 * worst, "at most 2x, but " + figures);
}

const Suite cost_suite("filters/cost", [] { return rows(costly, check_cost); });

}  // namespace
}  // namespace weir::test::filters
