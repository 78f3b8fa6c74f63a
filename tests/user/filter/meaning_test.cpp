// The four departures from libpcap.
#include <fmt/format.h>

#include <algorithm>

#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"
#include "tests/user/filter/selecting.hpp"
#include "user/capture/libpcap.hpp"
#include "vm/jit/instance.hpp"

namespace weir::test {
namespace {

using traffic::Shape;
using namespace std::string_literals;

const Frames& tagged_frames() {
    static const Frames frames{frame_of(Shape{}),
                               frame_of(Shape{.tags = {{10}}}),
                               frame_of(Shape{.tags = {{20}}}),
                               frame_of(Shape{.tags = {{100, 0x88a8}, {10}}}),
                               frame_of(Shape{.tags = {{0}}}),
                               frame_of(Shape{.tags = {{10, 0x9100}, {5}, {100}}, .protocol = 17, .source = 3})};
    return frames;
}

const Frames& chained_frames() {
    const auto ip6 = [](std::vector<uint8_t> headers, uint8_t protocol = 6, uint16_t fragment_offset = 0) {
        return frame_of(Shape{{}, 0x86dd, std::move(headers), 0, fragment_offset, protocol});
    };
    static const Frames frames{ip6({}),   ip6({0}),         ip6({0, 60, 43}), ip6({51}),
                               ip6({44}), ip6({44}, 6, 10), ip6({0}, 58),     ip6({}, 50)};
    return frames;
}

const Frames& short_frames() {
    static const Frames frames{frame_of(Shape{}), frame_of(Shape{.payload = "GET /"}),
                               frame_of(Shape{.destination_port = 8080}), frame_of(Shape{}).substr(0, 30), ""};
    return frames;
}

/// TCP to port 80 within MPLS and within PPPoE, each of which is over IPv6 with a tag and an extension header.
const Frames& wrapped_frames() {
    const auto wrapped = [](const std::string& header) {
        const std::string plain = frame_of(Shape{{{7}}, 0x86dd, {60}});
        return plain.substr(0, 16) + header + plain.substr(18);
    };
    static const Frames frames{frame_of(Shape{}), wrapped("\x88\x47\0\0\x51\x40"s),
                               wrapped("\x88\x64\x11\0\0\x09\0\x46\0\x57"s), wrapped("\0\x40\x42\x42\x03"s)};
    return frames;
}

struct Example {
    const char* name;
    const Frames& (*frames)();
    const char* selected;
};

constexpr Example examples[] = {
    {"tcp port 80", tagged_frames, "111110"},
    {"not host 192.0.2.1", tagged_frames, "000001"},
    {"vlan", tagged_frames, "011111"},
    {"vlan 0", tagged_frames, "000010"},
    {"vlan 10", tagged_frames, "010101"},
    {"vlan 20 or vlan 100", tagged_frames, "001101"},
    {"tcp and vlan 20", tagged_frames, "001000"},
    {"vlan 100 and vlan 10", tagged_frames, "000100"},
    {"vlan 10 and udp and vlan 100", tagged_frames, "000001"},
    {"vlan and vlan", tagged_frames, "000101"},
    {"vlan and not vlan 10", tagged_frames, "001010"},
    {"(vlan 100 or udp) and vlan 10", tagged_frames, "000101"},
    {"vlan 10 and (tcp or vlan 5)", tagged_frames, "010101"},
    {"ether proto 0x8100", tagged_frames, "011010"},
    {"ether proto 0x0800", tagged_frames, "111111"},
    {"ether[12:2] = 0x0800", tagged_frames, "100000"},
    {"ip protochain 17", tagged_frames, "000001"},
    {"tcp port 80 and ip6", chained_frames, "11111000"},
    {"not tcp", chained_frames, "00000011"},
    {"tcp[tcpflags] & tcp-syn != 0", chained_frames, "11111000"},
    {"0 + tcp[13] = 2", chained_frames, "11111000"},
    {"icmp6[2:2] = 80", chained_frames, "00000010"},
    {"ip6 proto 44", chained_frames, "00001100"},
    {"ip6[6] = 6", chained_frames, "10000000"},
    {"ah or esp", chained_frames, "00010001"},
    {"tcp[20:4] = 0x47455420 or tcp dst port 8080", short_frames, "01100"},
    {"tcp[20] != 1", short_frames, "01000"},
    {"not tcp[20] = 71", short_frames, "10111"},
    {"host 192.0.2.1", short_frames, "11110"},
    {"not ether src 2:0:0:0:0:1", short_frames, "00001"},
    {"ip[0] / ip[1] = 0 or tcp", short_frames, "00000"},
    {"mpls 5 and tcp port 80", wrapped_frames, "0100"},
    {"pppoes 9 and host 2001:db8::1 and tcp[13] = 2", wrapped_frames, "0010"},
    {"tcp port 80 or (mpls and tcp and vlan 7)", wrapped_frames, "1100"},
    {"stp", wrapped_frames, "0001"},
};

void agrees_with_the_reference() {
    traffic::Random random(1);
    const Frames frames = shaped_frames(400, 30);
    for (int round = 0; round < 250; ++round) {
        const Query query = random_query(random);
        expect_selection(selection(query.text, frames), selection(query, frames), frames, query.text);
    }
}

Frames each_on_link(int link_type, Frames frames) {
    for (std::string& frame : frames) frame = on_link(link_type, frame);
    return frames;
}

void agrees_on_link(int link_type, bool has_tags) {
    Frames frames = shaped_frames(300);
    std::erase_if(frames, [&](const std::string& frame) {
        const Dissected parts(frame);
        return (!has_tags && !parts.tags.empty()) || !parts.protocol;
    });
    const Frames converted = each_on_link(link_type, frames);
    if (has_tags)
        for (const Example& example : examples) {
            const std::string_view name = example.name;
            if (example.frames != tagged_frames || name.starts_with("ether[") || name.starts_with("ip protochain"))
                continue;
            expect_equal(selection(example.name, each_on_link(link_type, tagged_frames()), link_type), example.selected,
                         example.name);
        }
    traffic::Random random(link_type);
    for (int round = 0; round < 20; ++round) {
        const Query query = random_query(random, false);
        expect_selection(selection(query.text, converted, link_type), selection(query, frames), converted, query.text);
    }
}

void routines_see_the_right_frame() {
    const auto check = [](const char* text, int link_type, const Frames& frames, std::string_view selected) {
        expect_equal(selection(text, each_on_link(link_type, frames), link_type), selected, text);
    };
    check("type data and net 192.0.0.1 mask 255.0.0.255", DLT_IEEE802_11_RADIO, tagged_frames(), "111110");
    check("ip protochain 17", DLT_FDDI, tagged_frames(), "000001");
    check("pppoes 9 and host 2001:db8::1 and tcp[13] = 2", DLT_IEEE802_11, wrapped_frames(), "0010");
    check("wlan[30:2] = 0x8100", DLT_IEEE802_11, tagged_frames(), "011010");
    check("link[2:2] = 0x8100", DLT_C_HDLC, tagged_frames(), "011010");
    check("byte 15 = 10", DLT_EN10MB, tagged_frames(), "010001");
    expect_equal(selection("not vlan and type ctl", {"\xd4\0\0\0"s + std::string(6, 2)}, DLT_IEEE802_11), "1");
}

void confused_link_is_left_to_libpcap() {
    const Frames frames{"MGC\x80"s + frame_of(Shape{}), frame_of(Shape{})};
    expect_equal(selection("ip and ip6 and arp", frames, DLT_JUNIPER_ETHER), "10");
    const Scratch scratch;
    scratch.write("in.pcap", pcap_of(frames).replace(20, 1, 1, static_cast<char>(DLT_JUNIPER_ETHER)));
    scratch.write("list", "2001:db8::1\n");
    expect_contains(scratch.run("weir dump -r in.pcap host @list").err, "IPv4 cannot be told from IPv6");
}

void agrees_at_hook(const Hook& hook) {
    Frames frames = shaped_frames(200, 20);
    std::erase_if(frames, [&](const std::string& frame) {
        const Dissected parts(frame);
        return frame.size() < 14 || (!hook.starts_at_link_header && (!parts.tags.empty() || !parts.protocol));
    });
    traffic::Random random(hook.bit);
    for (int round = 0; round < 60; ++round) {
        const Query query = random_query(random, hook.starts_at_link_header);
        const HookFilter filter = Expression(query.text).for_hook(hook, {1, 0, 2});
        Instance instance({filter.program}, filter.maps);
        std::string marks;
        for (const std::string& frame : frames) marks += std::to_string(instance.run(0, whole_packet(frame)).verdict);
        expect_selection(marks, selection(query, frames), frames, query.text);
    }
}

void depth_is_counted() {
    const auto with = [](size_t tags, size_t headers) {
        return frame_of(Shape{std::vector<Shape::Tag>(tags, {1}), 0x86dd, std::vector<uint8_t>(headers, 60)});
    };
    const Frames frames{with(8, 8), with(9, 0), with(0, 9), with(200, 200)};
    const auto check = [&](const char* text, std::string_view at_hooks) {
        const Expression expression(text);
        const auto filter = expression.for_file({DLT_EN10MB}, 65'535);
        std::string selected(at_hooks);
        std::ranges::replace(selected, '2', '0');
        expect_equal(selection(*filter, frames), selected, text);
        expect_equal(filter->too_deep(), static_cast<uint64_t>(std::ranges::count(at_hooks, '2')), "the count");
        for (const Hook* hook : {&xdp_hook, &tc_hook}) {
            const HookFilter attached = expression.for_hook(*hook, {1, 0, 2});
            Instance instance({attached.program}, attached.maps);
            std::string marks;
            for (const std::string& frame : frames)
                marks += std::to_string(instance.run(0, whole_packet(frame)).verdict);
            expect_equal(marks, at_hooks, fmt::format("{} at {}", text, hook->name));
        }
    };
    check("tcp port 80", "1222");
    check("not tcp port 80", "0222");
    check("host 2001:db8::1", "1212");
    check("ether src 2:0:0:0:0:1", "1111");
}

/// Each of the 256 types is tried as the second header of a chain, and then that frame is cut at every byte.
void every_header_type_is_told() {
    constexpr size_t first_header = 14 + 40;
    Frames frames;
    for (int type = 0; type <= UINT8_MAX; ++type) {
        std::string frame = frame_of(Shape{{}, 0x86dd, {60, 44}});
        frame[first_header] = static_cast<char>(type);
        frames.push_back(frame);
    }
    for (const uint8_t type : {44, 51, 60}) {
        const std::string frame = frame_of(Shape{{}, 0x86dd, {type, type}});
        for (size_t size = first_header; size < frame.size(); ++size) frames.push_back(frame.substr(0, size));
    }
    const Query queries[] = {{"tcp", [](const Dissected& parts) { return parts.protocol == 6U; }},
                             {"tcp dst port 80", [](const Dissected& parts) {
                                  return parts.protocol == 6U && parts.number_at(parts.transport, 2, 2) == 80U;
                              }}};
    for (const Query& query : queries)
        expect_selection(selection(query.text, frames), selection(query, frames), frames, query.text);
}

void reference_agrees_with_tshark() {
    traffic::Random random(2);
    Frames frames;
    while (frames.size() < 300) {
        Shape shape = random_shape(random, 4, 4);
        // tshark takes these for the end of the chain, and decodes a packet that has two fragment headers as broken.
        std::erase_if(shape.extension_headers, [](uint8_t header) { return header > 60; });
        shape.protocol = random.percent(50) ? 6 : 50;
        if (std::ranges::count(shape.extension_headers, 44) < 2) frames.push_back(frame_of(shape));
    }
    const Scratch scratch;
    scratch.write("in.pcap", pcap_of(frames));
    std::string expected;
    for (const std::string& frame : frames) {
        const Dissected parts(frame);
        const auto port = parts.protocol == 6U ? parts.number_at(parts.transport, 2, 2) : std::nullopt;
        expected += port ? fmt::format("{}\n", *port) : "\n";
    }
    expect_equal(
        scratch.run("tshark -n -o ip.defragment:FALSE -o ipv6.defragment:FALSE -r in.pcap -Tfields -e tcp.dstport").out,
        expected, "each frame's port");
}

const Suite example_suite("filter: departures", [] {
    return rows(examples, [](const Example& example) {
        expect_equal(selection(example.name, example.frames()), example.selected);
    });
});

const Suite reference_suite("filter: against the reference", [] {
    Cases cases{{"generated expressions", agrees_with_the_reference},
                {"depth is counted", depth_is_counted},
                {"every type of header, and every cut in one", every_header_type_is_told},
                {"a link whose packets libpcap takes for every protocol", confused_link_is_left_to_libpcap},
                {"what libpcap compiles, on links with tags", routines_see_the_right_frame},
                {"the reference agrees with tshark", reference_agrees_with_tshark}};
    for (const int link : {DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_NETANALYZER, DLT_C_HDLC, DLT_FDDI, DLT_IEEE802,
                           DLT_ATM_RFC1483, DLT_IEEE802_11, DLT_IEEE802_11_RADIO})
        cases.push_back({link_type_name(link), [=] { agrees_on_link(link, true); }});
    for (const int link : {DLT_RAW, DLT_NULL, DLT_PPP})
        cases.push_back({link_type_name(link), [=] { agrees_on_link(link, false); }});
    for (const Hook* hook : packet_hooks) cases.push_back({std::string(hook->name), [=] { agrees_at_hook(*hook); }});
    return cases;
});

}  // namespace
}  // namespace weir::test
