#include "tests/user/capture/print/packets.hpp"
#include "tests/user/capture/print/printing.hpp"
#include "tests/user/capture/print/samples.hpp"

namespace weir::test {
namespace {

std::string line_of(const std::string& packet, std::string_view flags = "t", int link = DLT_RAW) {
    return print_all({link}, print_options(flags), {{packet}});
}

void check_line(const Sample& sample) {
    expect_equal(line_of(sample.packet, "t", sample.link), std::string(sample.line) + '\n', "the line");
}

size_t occurrences(std::string_view text, std::string_view part) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != text.npos; ++at) ++count;
    return count;
}

void expect_limit(const std::string& line, std::string_view part, size_t limit, std::string_view ending) {
    expect_equal(occurrences(line, part), limit, fmt::format("the count of \"{}\"", part));
    expect_contains(line, std::string(ending) + '\n');
}

void nested_quotations_are_bounded() {
    std::string packet = ipv4(17, udp(9000, ""));
    for (int i = 0; i < 100; ++i) packet = ipv4(1, hex("0b00 0000 00000000").append(packet));
    expect_limit(line_of(packet, "tv"), "time exceeded", 8, "[too many IP headers]");
}

void extension_headers_are_bounded() {
    expect_limit(line_of(ipv6(60, repeat(hex("3c00 0104 00000000"), 100))), "DSTOPT", 16,
                 "[too many extension headers]");
}

std::string queries(size_t count, const std::string& questions) {
    return ipv4(17, udp(53, hex("0001 0000") + u16(count) + hex("0000 0000 0000") + questions));
}

void dns_names_are_bounded() {
    expect_limit(line_of(queries(1, repeat("\1z", 200) + hex("00 0001 0001"))), "z.", 127,
                 "<DOMAIN NAME TOO LONG> [|domain]");
}

void dns_pointer_chains_are_bounded() {
    std::string questions = hex("02 7a7a 00 0001 0001");
    for (size_t previous = 12, i = 0; i < 200; ++i) {
        const size_t here = 12 + questions.size();
        questions += u16(0xc000 | previous) + hex("0001 0001");
        previous = here;
    }
    expect_limit(line_of(queries(201, questions)), "zz.", 128, "<BAD PTR> [|domain]");
}

void dns_questions_are_bounded() {
    expect_limit(line_of(queries(2000, repeat(hex("00 0001 0001"), 2000))), "A?", 1024, " [|domain]");
}

void a_cut_packet_dumps_without_its_link_header() {
    expect_equal(line_of(ethernet(0x0800, hex("4500")), "tx", DLT_EN10MB), "IP  [|ip]\n\t0x0000:  4500\n");
}

void clearing_keeps_the_conversations() {
    const std::string packet = ipv4(6, tcp({.flags = 0x10}));
    const std::vector<uint8_t> bytes(packet.begin(), packet.end());
    Printer printer({DLT_RAW}, print_options("t#"));
    printer.print({0, 0, 40, bytes}, 1);
    printer.clear_text();
    printer.print({0, 0, 40, bytes}, 12'345'678'901);
    expect_equal(printer.text(),
                 "12345678901  IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [.], ack 1, win 512, length 0\n");
}

const Suite like("print lines like tcpdump's", [] { return rows(samples_like_tcpdump(), check_line); });
const Suite unlike("print lines of weir's own", [] { return rows(samples_unlike_tcpdump(), check_line); });
const Suite limits("print limits", [] {
    return Cases{
        {"nested quotations are bounded", nested_quotations_are_bounded},
        {"extension headers are bounded", extension_headers_are_bounded},
        {"DNS names are bounded", dns_names_are_bounded},
        {"DNS pointer chains are bounded", dns_pointer_chains_are_bounded},
        {"DNS questions are bounded", dns_questions_are_bounded},
        {"a cut packet dumps without its link header", a_cut_packet_dumps_without_its_link_header},
        {"clearing keeps the conversations", clearing_keeps_the_conversations},
    };
});

}  // namespace
}  // namespace weir::test
