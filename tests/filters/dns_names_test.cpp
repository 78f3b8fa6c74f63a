#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

Counts names_in(const Filter& filter) {
    return filter.counts("queries", [](Bytes key) {
        const std::string text(key.begin(), key.end());
        return text.substr(0, text.find_last_not_of('\0') + 1);
    });
}

void counts_names_in_lower_case() {
    Filter filter("dns_names");
    for (const Envelope& envelope : all_envelopes()) filter.run(udp_frame(envelope, dns_message({"Az@[", "example"})));
    filter.run(udp_frame({}, dns_message({"aZ@[", "EXAMPLE"})));
    filter.run(udp_frame({}, dns_message({})));
    expect_counts(names_in(filter), {{"az@[.example", {13}}, {"", {1}}});
}

void counts_only_queries_to_its_port() {
    Filter filter("dns_names", {"dns_port=5353"});
    filter.run(udp_frame({}, dns_message({"query"}), 5353));
    filter.run(udp_frame({}, dns_message({"response"}, 0x8180), 5353));
    filter.run(udp_frame({}, dns_message({"update"}, 0x2800), 5353));
    filter.run(udp_frame({}, dns_message({"elsewhere"}), 53));
    expect_counts(names_in(filter), {{"query", {1}}});
}

void sets_aside_names_that_it_cannot_read() {
    const std::string label(63, 'a');
    Filter filter("dns_names");
    filter.run(udp_frame({}, dns_message({label, label})));
    filter.run(udp_frame({}, dns_message({label, label.substr(1), "b"})));
    filter.run(udp_frame({}, dns_message({label + 'a'})));
    Frame unfinished = dns_message({"example"});
    unfinished.resize(unfinished.size() - 5);
    filter.run(udp_frame({}, unfinished));
    expect_counts(names_in(filter), {{label + '.' + label, {1}}});
    expect_equal(filter.global(), 3U, "unreadable");
}

void dns_names_counts_generated_traffic() {
    Filter filter("dns_names");
    Counts expected;
    for (const Frame& frame : generated_traffic()) {
        expect_equal(filter.run(frame), xdp_pass, "the verdict");
        const auto packet = dissect(frame);
        if (!packet || !packet->is(IPPROTO_UDP) || ntohs(packet->flow.dst_port) != 53) continue;
        std::string name;
        for (const uint8_t* label = &packet->payload[12]; *label; label += 1 + *label)
            name.append(name.empty() ? "" : ".").append(label + 1, label + 1 + *label);
        ++expected[name][0];
    }
    expect(expected.size() > 10, "many names");
    expect_counts(names_in(filter), expected);
}

const Suite dns_names_suite("filters/dns_names", [] {
    return Cases{
        {"counts names in lower case", counts_names_in_lower_case},
        {"counts only queries to its port", counts_only_queries_to_its_port},
        {"sets aside names that it cannot read", sets_aside_names_that_it_cannot_read},
        {"counts generated traffic", dns_names_counts_generated_traffic},
    };
});

}  // namespace
}  // namespace weir::test::filters
