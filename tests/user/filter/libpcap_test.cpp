// Outside the departures, an expression means what libpcap's unoptimised code does.
#include <fmt/format.h>
#include <linux/filter.h>
#include <nss.h>

#include "tests/user/filter/selecting.hpp"
#include "tools/fuzz/oracle/libpcap.hpp"
#include "user/filter/literal.hpp"

namespace weir::test {
namespace {

// clang-format off
constexpr const char* plain_primitives[] = {
    "ip", "ip6", "arp", "rarp", "tcp", "udp", "sctp", "icmp", "icmp6", "igmp", "esp", "ah", "pim", "vrrp", "stp", "iso",
    "host 192.0.2.1 or 192.0.2.2", "src 192.0.2.3", "dst or src host 192.0.2.4", "src and dst net 192.0.2.0/29",
    "ip host 3221225985", "arp net 192", "rarp dst net 192.0", "host 192.0.2", "net 192.0.2.4 mask 255.255.255.252",
    "net 192.0.2.1 mask 255.255.255.1", "net 0.0.0.0/0", "host not 192.0.2.1", "host (192.0.2.5 or not 192.0.2.6)",
    "ip6 host 2001:db8::2", "net 2001:DB8::4/126", "dst net ::/0", "host localhost", "port 80 or 22", "port 0x35",
    "src port 026", "udp port domain", "port ssh", "sctp dst port (53 or 80)", "portrange 80-22", "tcp portrange 53",
    "src and dst portrange 1-1023", "port 22 or (icmp) or 53", "proto 89", "ip proto \\udp or 1", "ip6 proto 300",
    "protochain 17", "ether proto \\arp", "ether proto 0x88cc", "less 60", "greater 74", "ip broadcast", "ip multicast",
    "ether host 2:0:0:0:0:1 or 02-00-00-00-00-02", "ether dst 0200.0000.0003", "broadcast", "multicast", "inbound",
    "byte 11 < 4", "atalk[0] = 1", "tcp[-1] = 2", "icmp6[-1] < 9", "ip[-1] = 0", "link[len - 1] = 1", "pppoed", "mpls",
    "pppoes", "geneve",
};
// clang-format on

class PlainWriter {
public:
    explicit PlainWriter(traffic::Random& random) : random_(random) {}

    std::string expression(int depth) {
        constexpr const char* connectives[] = {"and", "or", "or", "&&", "||"};
        constexpr const char* comparators[] = {"=", "==", "!=", "<", "<=", ">", ">="};
        if (depth == 0 || random_.percent(20))
            return random_.percent(60) ? random_.pick(plain_primitives)
                                       : joined(&PlainWriter::arithmetic, 2, comparators);
        if (random_.percent(20)) return (random_.percent(50) ? "not " : "! ") + expression(depth - 1);
        const std::string both = joined(&PlainWriter::expression, depth - 1, connectives);
        return random_.percent(50) ? "(" + both + ")" : both;
    }

private:
    std::string arithmetic(int depth) {
        constexpr const char* operators[] = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"};
        constexpr const char* headers[] = {"link", "ip",  "ip",   "ip6",   "arp", "tcp",
                                           "tcp",  "udp", "icmp", "icmp6", "sctp"};
        constexpr const char* sizes[] = {"", "", ":1", ":2", ":4"};
        switch (random_.below(depth == 0 ? 2 : 7)) {
        case 0:
            return random_.percent(10)   ? "len"
                   : random_.percent(10) ? "0xfffffff0"
                                         : std::to_string(random_.between(1, 8));
        case 1: return std::to_string(random_.between(1, 20));
        case 2:
        case 3: {
            const std::string header = random_.pick(headers), size = random_.pick(sizes);
            return fmt::format("{}[{}{}]", header, arithmetic(depth - 1), size);
        }
        case 4: return random_.percent(30) ? "- " + arithmetic(depth - 1) : "(" + arithmetic(depth) + ")";
        default: return joined(&PlainWriter::arithmetic, depth - random_.below(2), operators);
        }
    }

    std::string joined(std::string (PlainWriter::*side)(int), int depth, const auto& middles) {
        const std::string left = (this->*side)(depth), middle = random_.pick(middles);
        return fmt::format("{} {} {}", left, middle, (this->*side)(depth));
    }

    traffic::Random& random_;
};

/// A frame that libpcap reads past the end of is within the fourth departure, and gets a '?'. So does one that makes it
/// divide by zero, which its interpreter does not tell apart.
std::string libpcap_selection(classic::Filter filter, const std::vector<std::string>& frames) {
    for (classic::Instruction& in : filter)
        if (in.code == (BPF_RET | BPF_K)) in.k = in.k == 0 ? uint32_t{'0'} : uint32_t{'1'};
    const fuzz::Oracle oracle = fuzz::libpcap_running(filter);
    std::string marks;
    for (const std::string& frame : frames) {
        const uint32_t verdict = oracle(whole_packet(frame));
        marks += verdict == 0 ? '?' : static_cast<char>(verdict);
    }
    return marks;
}

bool may_differ(std::string_view text, int link_type, const traffic::Shape& shape) {
    const auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
    if (shape.ether_type == 0x86dd && (has("tcp[") || has("udp["))) return true;  // The third departure.
    const bool is_moved = has("mpls") || has("pppoes") || has("geneve");
    if (is_moved && link_type == DLT_IEEE802_11_RADIO) return true;  // libpcap then loses that link's own length.
    if (!has("[")) return false;
    // Where libpcap finds the network header, weir reads no field of a packet that has none, nor one before it.
    if (is_moved) return true;
    if (link_type == DLT_IEEE802_11_RADIO && (has("-") || has("0xfffffff0"))) return true;
    const bool has_type = link_type == DLT_EN10MB || link_type == DLT_LINUX_SLL || link_type == DLT_LINUX_SLL2;
    return !has_type && shape.ether_type != 0x0800 && shape.ether_type != 0x86dd;
}

void agrees_with_libpcap(int link_type, int rounds) {
    __nss_configure_lookup("hosts", "files");
    traffic::Random random(link_type);
    std::vector<std::string> frames;
    std::vector<traffic::Shape> shapes;
    while (frames.size() < 160) {
        std::string& frame =
            frames.emplace_back(on_link(link_type, frame_of(shapes.emplace_back(random_shape(random, 0, 0)))));
        if (random.percent(10)) frame.resize(random.below(frame.size()));
    }
    const PcapHandle handle = open_file_handle({link_type}, 65'535);
    int compared = 0;
    for (int round = 0; round < rounds; ++round) {
        const std::string text = PlainWriter(random).expression(round % 4);
        const auto theirs = try_compile(text, *handle, false);
        if (!std::holds_alternative<classic::Filter>(theirs)) continue;
        std::string expected = libpcap_selection(std::get<classic::Filter>(theirs), frames);
        for (size_t i = 0; i < frames.size(); ++i)
            if (may_differ(text, link_type, shapes[i])) expected[i] = '?';
        expect_selection(selection(text, frames, link_type), expected, frames, text);
        ++compared;
    }
    expect(compared > rounds / 2, "libpcap to take most of them");
}

const Suite libpcap_suite("filter: against libpcap", [] {
    Cases cases{{"EN10MB", [] { agrees_with_libpcap(DLT_EN10MB, 600); }}};
    for (const int link : {DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_RAW, DLT_NULL, DLT_PPP, DLT_IEEE802_11_RADIO})
        cases.push_back({link_type_name(link), [=] { agrees_with_libpcap(link, 60); }});
    return cases;
});

}  // namespace
}  // namespace weir::test
