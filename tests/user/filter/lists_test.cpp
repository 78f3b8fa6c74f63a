#include <arpa/inet.h>

#include <algorithm>

#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"
#include "tests/user/filter/selecting.hpp"

namespace weir::test {
namespace {

using traffic::Shape;
using Number = unsigned __int128;

std::string address_bytes(Number address, bool is_ip6) {
    std::string bytes;
    for (int shift = is_ip6 ? 120 : 24; shift >= 0; shift -= 8) bytes += static_cast<char>(address >> shift);
    return bytes;
}

/// Prefixes that nest, touch and repeat, and that lie at both ends of the space. Each is probed at and beside its ends.
void sets_are_exact(bool is_ip6, size_t count, uint32_t host_percent) {
    traffic::Random random(count + host_percent);
    const unsigned bits = is_ip6 ? 128 : 32;
    const Number all = ~Number{0} >> (128 - bits);
    std::vector<std::pair<Number, Number>> ranges;
    std::string list;
    Frames frames;
    std::vector<Number> probes;
    while (ranges.size() < count) {
        const Number noise = Number{random.next()} << 64 | random.next();
        const Number near =
            random.pick(std::array{Number{0}, all, noise, ranges.empty() ? 0 : random.pick(ranges).first});
        const Number rest = random.percent(host_percent) ? 0 : all >> random.between(count < 10 ? 1 : 12, bits - 1);
        const Number first = (near ^ random.below(2) * random.below(600)) & all & ~rest;
        ranges.emplace_back(first, first | rest);
        char text[INET6_ADDRSTRLEN];
        inet_ntop(is_ip6 ? AF_INET6 : AF_INET, address_bytes(first, is_ip6).data(), text, sizeof text);
        list += fmt::format(
            "{}/{}\n", text,
            bits - std::popcount(static_cast<uint64_t>(rest)) - std::popcount(static_cast<uint64_t>(rest >> 64)));
        if (random.below(count) < 200)
            probes.insert(probes.end(), {first - 1, first, first | rest, (first | rest) + 1, noise});
    }
    std::string expected;
    for (const Number probe : probes) {
        const std::string address = address_bytes(probe, is_ip6);
        frames.push_back(frame_of(Shape{.ether_type = static_cast<uint16_t>(is_ip6 ? 0x86dd : 0x0800)})
                             .replace(is_ip6 ? 22 : 26, address.size(), address));
        const auto holds = [&](const auto& range) {
            return range.first <= (probe & all) && (probe & all) <= range.second;
        };
        expected += std::ranges::any_of(ranges, holds) ? '1' : '0';
    }
    const Scratch scratch;
    scratch.write("list", list);
    expect_selection(selection("src net @" + (scratch / "list").string(), frames), expected, frames, "the list");
}

/// Adding 1 to the last word undoes taking the hash's factor from the one before it.
void hosts_with_one_hash_are_both_found() {
    Frames frames(2, frame_of(Shape{.ether_type = 0x86dd}));
    frames[1].replace(30, 8, std::string("\0\0\0\1\x61\xc8\x86\x50", 8));
    expect_equal(selection("src host 2001:db8::1 or 2001:db8::1:61c8:8650 or ::1 or ::2 or ::3", frames), "11");
}

Frames frames_from_hosts() {
    Frames frames;
    for (const uint16_t type : {0x0800, 0x86dd})
        for (const uint8_t host : {1, 3, 10}) frames.push_back(frame_of(Shape{.ether_type = type, .source = host}));
    return frames;
}

void lists_work_as_saved() {
    const Scratch scratch;
    scratch.write("my list",
                  "\xef\xbb\xbf# Blocked\r\n\r\n  192.0.2.1\t\r\n192.0.002.010 ; SBL1\r2001:DB8::A/127#x\n"
                  "\xef\xbb\xbf"
                  "192.0.2.1\xc2\xa0\n2001:db8::3");
    scratch.write("ports", "22\r\n79 - 81 # web\r\n");
    scratch.write("empty", "# nothing yet\n");
    const auto with = [&](const char* format, const char* name) {
        return selection(fmt::format(fmt::runtime(format), (scratch / name).string()), frames_from_hosts());
    };
    expect_equal(with("host @\"{}\"", "my list"), "101011");
    expect_equal(with("not (ip6 src net @\"{}\")", "my list"), "111100");
    expect_equal(with("src host 192.0.2.3 or @\"{}\"", "my list"), "111011");
    expect_equal(with("tcp dst port @{}", "ports"), "111111");
    expect_equal(with("(src port @{})", "ports"), "000000");
    expect_equal(with("not host @{}", "empty"), "111111");
    scratch.write("in.pcap", pcap_of(frames_from_hosts()));
    expect_contains(scratch.run("weir dump -r in.pcap not host @empty").err, "warning: the list empty has no entries");
}

void expression_files_work_as_saved() {
    const Scratch scratch;
    scratch.write("in.pcap", pcap_of(frames_from_hosts()));
    scratch.write("filter",
                  "\xef\xbb\xbf# mine\r\n  SRC HOST 192.0.2.1 # first\r\n\r\nOr 2001:DB8::A or 192.0.2.1\r\n");
    expect_equal(scratch.run("weir dump -r in.pcap --count -F filter").out, "2 packets\n");
}

void bad_entries_are_named() {
    const Scratch scratch;
    const auto refused = [&](const char* kind, const std::string& list, std::string_view why) {
        scratch.write("list", list);
        expect_error([&] { Expression(fmt::format("{} @{}", kind, (scratch / "list").string())); }, why);
    };
    refused("host", "192.0.2.1\r\n\r\n192.0.2\r\n", "list:3: '192.0.2': it is not an address");
    refused("host", "#\nexample.org\n", "list:2: 'example.org'");
    refused("host", "192.0.2.1 192.0.2.2", "list:1:");
    refused("host", "\x1b[2J", "list:1: '\\x1b[2J'");
    refused("net", "192.0.2.1/24", "did you mean 192.0.2.0/24?");
    refused("net", "192.0.2.0/33", "at most 32 bits");
    refused("net", "192.0.2.0/", "list:1:");
    refused("port", "80\n65536", "list:2: '65536'");
    refused("host", std::string("1\0.\0", 4), "save it as UTF-8");
    expect_error([&] { Expression("host @" + (scratch / "absent").string()); }, "absent: No such file");
}

void long_chains_become_sets() {
    for (const bool negated : {false, true}) {
        std::string text = negated ? "ip" : "arp";
        for (int i = 0; i < 5000; ++i)
            text += fmt::format(" {0} host 192.0.{1}.{2} {0} port {3}", negated ? "and not" : "or", i / 80, i % 80 * 3,
                                1000 + i);
        const Frames frames{frame_of(Shape{}), frame_of(Shape{.source = 9}), frame_of(Shape{.source_port = 5999})};
        expect_equal(selection(text, frames), negated ? "100" : "011");
        expect(Expression(text).for_hook(tc_hook, {1, 0, 0}).program.code().size() < 1000, "a short program");
    }
}

const Suite list_suite("filter: lists", [] {
    Cases cases{{"lists work as people save them", lists_work_as_saved},
                {"so do expressions", expression_files_work_as_saved},
                {"bad entries are named", bad_entries_are_named},
                {"long chains become sets", long_chains_become_sets},
                {"hosts with one hash are both found", hosts_with_one_hash_are_both_found}};
    for (const bool is_ip6 : {false, true})
        for (const size_t count : {5, 300, 10'000})
            for (const uint32_t host_percent : {0, 70, 100})
                cases.push_back({fmt::format("{} of IPv{}, {}% hosts", count, is_ip6 ? 6 : 4, host_percent),
                                 [=] { sets_are_exact(is_ip6, count, host_percent); }});
    return cases;
});

}  // namespace
}  // namespace weir::test
