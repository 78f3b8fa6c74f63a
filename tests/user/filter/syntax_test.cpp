// What users are told: mistakes, limits, warnings and explanations.
#include <nss.h>

#include "tests/user/filter/selecting.hpp"

namespace weir::test {
namespace {

struct Slip {
    const char* name;
    const char* message;
    const char* caret;
};

constexpr Slip slips[] = {
    {"tcp prot 80", "did you mean 'port'?", "    ^~~~"},
    {"hots 192.0.2.1", "did you mean 'host'?", "^~~~"},
    {"port 22 or prot 80", "did you mean 'port'?", "           ^~~~"},
    {"tcp adn udp", "did you mean 'and'?", "    ^~~"},
    {"192.0.2.1", "write: host 192.0.2.1", "^~~~~~~~~"},
    {"tcp and 80", "as in: port 80", "        ^~"},
    {"ip.addr == 192.0.2.1", "not Wireshark's language", "^~~~~~~"},
    {"port 80 host 192.0.2.1", "put 'and' or 'or' before it", "        ^~~~"},
    {"port 80,443", "join values with 'or'", "       ^"},
    {"tcp & udp", "write 'and'", "    ^"},
    {"tcp and", "the expression ends where it needs a test", "       ^"},
    {"port", "needs a value for 'port'", "    ^"},
    {"(tcp or udp", "add a ')'", "^"},
    {"tcp)", "closes nothing", "   ^"},
    {"tcp[13] & 2", "compare the value", "           ^"},
    {"ip[0:3] = 1", "data size must be 1, 2, or 4", "     ^"},
    {"ip[2:2] = len-14", "put spaces round a minus sign", "          ^~~~~~"},
    {"ip[0] / 0 = 1", "division by zero", "        ^"},
    {"ip proto tcp", "needs a backslash: \\tcp", "         ^~~"},
    {"port 65536", "ports go up to 65535", "     ^~~~~"},
    {"port 1-1023", "write: portrange 1-1023", "     ^~~~~~"},
    {"host 192.0.2.0/24", "write: net 192.0.2.0/24", "     ^~~~~~~~~~~~"},
    {"net 192.0.2.1/24", "did you mean 192.0.2.0/24?", "    ^~~~~~~~~~~~"},
    {"host 192.0.2.256", "not an IPv4 address", "     ^~~~~~~~~~~"},
    {"host nowhere.invalid", "unknown host 'nowhere.invalid'", "     ^~~~~~~~~~~~~~~"},
    {"vlan 4096", "greater than maximum 4095", "     ^~~~"},
    {"tcp or ether host @x", "a list cannot follow", "                  ^~"},
    {"udp or tcp host 192.0.2.1", "'tcp' modifier applied to host", "       ^~~~~~~~~~~~~~~~~~"},
};

void check_slip(const Slip& slip) {
    __nss_configure_lookup("hosts", "files");
    const auto compile = [&] { Expression(slip.name).for_file({DLT_EN10MB}, 65'535); };
    expect_error(compile, slip.message);
    expect_error(compile, fmt::format("\n    {}\n    {}", slip.name, slip.caret));
}

std::string repeated(std::string_view text, size_t times) {
    std::string whole;
    while (times-- > 0) whole += text;
    return whole;
}

void limits_are_kept() {
    const auto refused = [](const std::string& text, std::string_view why) {
        expect_error([&] { Expression(text).for_file({DLT_EN10MB}, 65'535); }, why);
    };
    constexpr const char* too_nested = "limit of 1000 levels";
    refused(repeated("(", 100'000) + "tcp" + repeated(")", 100'000), too_nested);
    refused(repeated("not ", 5000) + "tcp", too_nested);
    refused(repeated("tcp or udp and ", 600) + "tcp", too_nested);
    refused(repeated("len + ", 5000) + "1 = 1", too_nested);
    refused(repeated("- ", 5000) + "1 = 1", too_nested);
    refused(repeated("tcp or ", 20'000) + "tcp", "20001 tests, and the limit is 20000");
    refused(repeated("mpls and ", 17) + "ip", "limit of 16 encapsulations");
    refused(repeated("ip[0] + (", 60) + "ip[1]" + repeated(")", 60) + " = 1", "a program's stack");
    refused(repeated("ip[", 900) + "0" + repeated("]", 900) + " = 1", "limit of 500000 instructions");
    refused(std::string((16 << 20) + 1, ' '), "the limit is 16777216");
    const std::vector frames{frame_of(traffic::Shape{})};
    expect_equal(selection(repeated("(not ", 400) + "tcp" + repeated(")", 400), frames), "1");
}

/// Its branches are too long for sixteen bits.
void long_code_works() {
    std::string text = "arp";
    for (int port = 1; port <= 1200; ++port) text += fmt::format(" or (port {} and host 192.0.2.{})", port, port % 200);
    const std::vector frames{frame_of(traffic::Shape{.source = 80}), frame_of(traffic::Shape{}),
                             frame_of(traffic::Shape{.source = 199, .source_port = 1199})};
    expect_equal(selection(*Expression(text).for_file({DLT_EN10MB}, 65'535), frames), "101");
}

std::string warnings_for(const char* text, int link_type = DLT_EN10MB) {
    std::string warnings;
    const Expression expression(text, {.warn = [&](std::string_view warning) { warnings += warning; }});
    for (int twice = 0; twice < 2; ++twice) expression.for_file({link_type}, 65'535);
    return warnings;
}

void contradictions_are_reported() {
    for (const char* text :
         {"tcp and udp", "arp and port 53", "ip and icmp6", "less 60 and greater 61", "1 = 2", "ip[0] > 255",
          "vlan 5 and not vlan", "src port 1 and src portrange 2-9", "stp and not stp",
          "host 192.0.2.1 and not (host 192.0.2.2 and icmp) and not (host 192.0.2.3 or host 192.0.2.1)"})
        expect_equal(warnings_for(text), "the expression can never match, so it selects nothing", text);
    for (const char* text :
         {"", "port 1 and port 2", "vlan 1 and vlan 2", "ah and tcp", "ip or not ip", "less 60 and greater 60"})
        expect_equal(warnings_for(text), "", text);
}

void hidden_things_are_named() {
    expect_contains(warnings_for("vlan 5", DLT_LINUX_SLL2), "with the link type LINUX_SLL");
    expect_contains(warnings_for("ether[0] = 1", DLT_LINUX_SLL), "write link[...]");
    expect_error([] { warnings_for("ether dst 2:0:0:0:0:1", DLT_LINUX_SLL2); }, "capture on the Ethernet interface");
    expect_error([] { warnings_for("vlan", DLT_RAW); }, "capture on the Ethernet interface");
    expect_error([] { Expression("vlan").for_interface({DLT_LINUX_SLL2}, 0); }, "with the link type LINUX_SLL");
    expect_error([] { Expression("ether[0] = 1").for_hook(cgroup_hook, {1, 0, 0}); }, "use xdp or tc");
    expect_error([] { Expression("inbound").for_hook(tc_hook, {1, 0, 0}); }, "choose the direction by the hook");
    expect_error([] { Expression("inbound").for_interface({DLT_EN10MB}, 1); }, "use -Q in or -Q out");
    for (const char* text :
         {"vlan", "ether proto 0x8100", "ether[11:2] = 1", "len > 60", "less 99", "atalk[0] = len", "byte 14 = 1"})
        expect(Expression(text).for_hook(xdp_hook, {1, 0, 0}).sees_tags, text);
    expect(Expression("vlan", {.literal = true}).for_hook(xdp_hook, {1, 0, 0}).sees_tags,
           "libpcap's code to need them too");
    expect(!Expression("tcp and ether[10:2] = 1").for_hook(xdp_hook, {1, 0, 0}).sees_tags, "no need for tags");
}

void a_packet_is_explained() {
    const std::string frame = frame_of(traffic::Shape{{{7}}, 0x86dd, {0}});
    const Expression expression("(port 22 or 23 or tcp[13] & 16 != 0 or tcp[20] = 1 or udp[0] = 1) and not vlan 8");
    expect_equal(expression.for_file({DLT_EN10MB}, 65'535)->explain({.length = 100, .bytes = bytes_of(frame)}),
                 "It does not match. It has 86 of its 100 bytes, vlan 7, type 0x86dd, "
                 R"(2001:db8::1 > 2001:db8::2, protocol 6, port 40000 > 80.
false  (port 22 or 23 or tcp[13] & 16 != 0 or tcp[20] = 1 or udp[0]...
false    port 22 or 23 or tcp[13] & 16 != 0 or tcp[20] = 1 or udp[0] ...
false      port 22  (or any of the 1 like it)
false      tcp[13] & 16 != 0  (the left side is 0, and the right is 0)
false      tcp[20] = 1  (it reads bytes that the packet does not have)
false      udp[0] = 1  (the packet does not have that protocol)
true     not vlan 8
false      vlan 8
)");
}

const Suite slip_suite("filter: mistakes", [] { return rows(slips, check_slip); });
const Suite telling_suite("filter: limits and messages", [] {
    return Cases{
        {"limits are kept", limits_are_kept},
        {"long code works", long_code_works},
        {"contradictions are reported", contradictions_are_reported},
        {"what a source hides is named", hidden_things_are_named},
        {"a packet is explained", a_packet_is_explained},
        {"a mistake in a file is shown on its line",
         [] { expect_error([] { Expression("tcp\r\nand\tprot 80\r\nor arp"); }, "line 2: syntax error"); }},
        {"control characters stay text", [] { expect_error([] { Expression("tcp \x1b[2J"); }, "tcp \\x1b[2J\n"); }},
    };
});

}  // namespace
}  // namespace weir::test
