#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

/// The flow and the name that the frame is reported with, or nothing. Exactly the frames with a report are kept.
std::string report_on(Filter& filter, const Frame& frame) {
    const size_t before = filter.events().size();
    const bool kept = filter.run(frame) != 0;
    const std::vector<Frame>& events = filter.events();
    expect_equal(events.size() - before, size_t{kept}, "the number of reports");
    if (!kept) return "";
    const std::string name(events.back().begin() + sizeof(Flow), events.back().end());
    return flow_key(events.back()) + " " + name.substr(0, name.find_last_not_of('\0') + 1);
}

void finds_the_name_in_every_envelope() {
    Filter filter("tls_names");
    for (const Envelope& envelope : all_envelopes()) {
        for (const std::string& name : {std::string(255, 'n'), std::string("a.example")})
            expect_equal(report_on(filter, tcp_frame(envelope, {.data = client_hello(name, 31)})),
                         fmt::format("{} 40000 > {} 443 (6) {}", envelope.src, envelope.dst, name));
    }
}

void reports_nothing_else() {
    Filter filter("tls_names");
    Frame server_hello = client_hello("a.example");
    server_hello[5] = 2;
    for (const Frame& data :
         {client_hello("a.example", 32), client_hello(std::string(256, 'n')), client_hello(""), server_hello})
        expect_equal(report_on(filter, tcp_frame({}, {.data = data})), "");
    expect_equal(report_on(filter, udp_frame({}, client_hello("a.example"))), "");
}

void reports_no_part_of_a_name() {
    Filter filter("tls_names");
    for (Frame data = client_hello("a.example", 3); data.pop_back(), !data.empty();) {
        Frame padded = tcp_frame({}, {.data = data});
        padded.resize(padded.size() + 20, 'x');
        expect_equal(report_on(filter, padded), "", "the report on a short segment");
    }
    for (Frame frame = tcp_frame({}, {.data = client_hello("a.example", 3)}); frame.pop_back(), frame.size() >= 14;)
        expect_equal(report_on(filter, frame), "", "the report on a short capture");
}

/// The generator's hellos end with their names, so a search of the text finds them without any parsing.
void finds_the_names_in_generated_traffic() {
    Filter filter("tls_names");
    for (const Frame& frame : generated_traffic()) {
        const auto packet = dissect(frame);
        std::string expected;
        if (packet && ntohs(packet->flow.dst_port) == 443) {
            const std::string text(packet->payload.begin(), packet->payload.end());
            if (text.find(".example.") != text.npos)
                expected =
                    packet->flow.text() + " " + text.substr(text.find_last_not_of(".abcdefghijklmnopqrstuvwxyz") + 1);
        }
        expect_equal(report_on(filter, frame), expected);
    }
    expect(filter.events().size() > 50, "many names");
}

const Suite tls_names_suite("filters/tls_names", [] {
    return Cases{
        {"finds the name in every envelope", finds_the_name_in_every_envelope},
        {"reports nothing else", reports_nothing_else},
        {"reports no part of a name", reports_no_part_of_a_name},
        {"finds the names in generated traffic", finds_the_names_in_generated_traffic},
    };
});

}  // namespace
}  // namespace weir::test::filters
