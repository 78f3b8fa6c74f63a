#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcapng_file.hpp"

namespace weir::test {
namespace {

constexpr Blocks little{false};
constexpr Blocks big{true};

constexpr const char* pcapng_readers[] = {"weir dump -r in", "cat in | weir dump -r -"};

Finished run_on(const std::string& file, std::string_view script) {
    const Scratch scratch;
    scratch.write("in", file);
    return scratch.run(script);
}

std::string output_of(const std::string& file, std::string_view script) {
    const Finished finished = run_on(file, script);
    expect_equal(finished.status, 0, "the status, after " + finished.err);
    return finished.out;
}

/// Has every kind of block. Packets to port 53 are left out unless it is `whole`.
std::string rich_section(const Blocks& b, const std::string& title, bool whole) {
    const auto unwanted = [&](const std::string& block) { return whole ? block : ""; };
    return b.section(b.comment(title) + b.option(2, "hardware")) +
           b.interface(b.ethernet, b.option(2, "eth0") + b.option(8, b.words(uint64_t{1000})), 42) +
           b.block(10, b.words(0x544c534bU, 5U) + "keys\n") +
           b.packet(0, b.start, ethernet_datagram(80), b.comment("first") + b.option(2, b.words(1U))) +
           unwanted(b.packet(0, b.start + 1, ethernet_datagram(53), b.comment("unwanted"))) +
           b.interface(b.raw_ip, b.option(2, "tun0") + b.resolution(12)) +
           b.interface(b.ethernet, b.option(2, "idle")) + unwanted(b.packet(1, 1, raw_datagram(53))) +
           b.packet(1, 1'234'567'890'123'456, raw_datagram(80)) + unwanted(b.block(0x12345, "unknown")) +
           b.simple_packet(ethernet_datagram(80), 1500) + unwanted(b.simple_packet(ethernet_datagram(53), 42)) +
           b.old_packet(1, 5, raw_datagram(80)) + unwanted(b.old_packet(0, 6, ethernet_datagram(53))) +
           b.block(4, b.option(1, std::string("\xc0\0\2\1host\0", 9)) + b.option(0, "")) + b.statistics(1);
}

void copy_keeps_all_but_unwanted_packets() {
    const auto file = [](bool whole) {
        return rich_section(little, "one", whole) + rich_section(big, "two", whole) + rich_section(big, "three", whole);
    };
    for (const std::string reader : {"weir dump -r in", "dd if=in bs=7 status=none | weir dump -r -"})
        expect(output_of(file(true), reader + " -w - udp port 80") == file(false), "the other blocks, unchanged");
}

/// The same blocks in the other byte order are the oracle for turning them round.
void merge_turns_blocks_round() {
    const Scratch scratch;
    scratch.write("first", little.section() + little.interface(little.raw_ip));
    scratch.write("little", rich_section(little, "title", true));
    scratch.write("big", rich_section(big, "title", true));
    const std::string expected = scratch.run("weir dump -r first -r little -w - udp port 80").out;
    expect_contains(expected, "tun0");
    expect(scratch.run("weir dump -r first -r big -w - udp port 80").out == expected, "the same file");
}

void tshark_reads_a_merge() {
    const Scratch scratch;
    scratch.write("a", big.section(big.comment("from a")) +
                           big.interface(big.raw_ip, big.option(2, "tun0") + big.resolution(9)) +
                           big.packet(0, big.start * 1000 + 1, raw_datagram(1), big.comment("note")));
    scratch.write("b", little.section(little.comment("from b")) + little.interface(1, little.option(2, "eth0")) +
                           little.packet(0, little.start + 2, ethernet_datagram(2)));
    scratch.write("c", pcap_of({ethernet_datagram(3)}));
    const Finished finished = scratch.run(R"(
        weir dump -r a -r b -r c -w out
        tshark -r out -T fields -e frame.time_epoch -e frame.interface_name -e udp.dstport -e frame.comment
        capinfos -k out | grep -o 'from .')");
    expect_equal(finished.out,
                 "1700000000.000000000\tunknown\t3\t\n1700000000.000000001\ttun0\t1\tnote\n"
                 "1700000000.000002000\teth0\t2\t\nfrom a\nfrom b\n");
}

struct ClockCase {
    const char* name;
    int resolution;  ///< Or -1 for none.
    int64_t offset;
    uint64_t ticks;
    const char* time;
};
constexpr ClockCase clock_cases[] = {
    {"microseconds by default", -1, 0, 1'700'000'000'123'456, "1700000000.123456000"},
    {"seconds", 0, 0, 1'700'000'000, "1700000000.000000000"},
    {"milliseconds", 3, 0, 1'700'000'000'123, "1700000000.123000000"},
    {"nanoseconds", 9, 0, 1'700'000'000'123'456'789, "1700000000.123456789"},
    {"picoseconds from an offset", 12, 1'700'000'000, 5'999'999'999'999, "1700000005.999999999"},
    {"a negative offset", 6, -100, 1'700'000'100'000'001, "1700000000.000001000"},
    {"1/1024 s", 0x8a, 0, 1'700'000'000ULL << 10 | 1, "1700000000.000976562"},
    {"2^-63 s", 0xbf, 7, 3ULL << 62, "8.500000000"},
};

void check_clock(const ClockCase& clock) {
    for (const Blocks& b : {little, big}) {
        const std::string options = (clock.resolution < 0 ? "" : b.resolution(clock.resolution)) +
                                    b.option(14, b.words(static_cast<uint64_t>(clock.offset)));
        const std::string file = b.section() + b.interface(1, options) + b.packet(0, clock.ticks, ethernet_datagram(9));
        for (const char* script :
             {"weir dump -r in -tt --nano", "weir dump -r in -w a.pcap; tcpdump -r - -ntt --nano <a.pcap"})
            expect_contains(output_of(file, script), fmt::format("{} IP 192.0.2.1.9 >", clock.time));
    }
}

/// Long enough for several threads, with links that alternate and blocks that are larger than a chunk.
void long_file_of_two_links() {
    const Frames frames = generated_frames(12'000);
    const Blocks& b = little;
    std::string file = b.section() + b.interface() + b.interface(b.raw_ip);
    std::string expected = file;
    std::string numbers;
    for (size_t i = 0; i < frames.size(); ++i) {
        const bool is_wanted = i % 7 < 2;
        const std::string block = !is_wanted ? b.packet(0, i, frames[i])
                                  : i % 2    ? b.packet(0, i, ethernet_datagram(7))
                                          : b.packet(1, i, raw_datagram(7) + std::string(i == 700 ? 900'000 : 0, 'x'));
        const std::string keys = i == 5000 ? b.block(10, b.words(1U, 3'000'000U) + std::string(3'000'000, 'k')) : "";
        file += block + keys;
        expected += (is_wanted ? block : "") + keys;
        if (is_wanted) numbers += fmt::format("{}\n", i + 1);
    }
    for (const std::string reader : pcapng_readers) {
        expect(output_of(file, reader + " -w - udp dst port 7") == expected, "the selected blocks");
        expect(output_of(file, reader + " -# udp dst port 7 | awk '{print $1}'") == numbers,
               "their numbers in the input");
    }
}

std::string two_links() {
    const Blocks& b = little;
    return b.section() + b.interface(b.ethernet, "", 64) + b.interface(b.raw_ip) +
           b.packet(0, 1, ethernet_datagram(1) + std::string(100, 'x')) + b.packet(1, 2, raw_datagram(2)) +
           b.packet(1, 3, raw_datagram(3));
}

void pcap_takes_one_link() {
    expect(frames_of(output_of(two_links(), "weir dump -r in -w a.pcap not udp port 1; cat a.pcap")) ==
               Frames{raw_datagram(2), raw_datagram(3)},
           "the raw packets");
    expect_contains(output_of(two_links(), "weir dump -r in -w a.PCAP udp port 3; tcpdump -nr - <a.PCAP"),
                    "2.2.3: UDP");
    expect_equal(frames_of(output_of(two_links(), "weir dump -r in -c 1 -w a.pcap; cat a.pcap")).at(0).size(), 142U);
    const Finished both = run_on(two_links(), "weir dump -r in -w a.pcap");
    expect_contains(both.err, "a.pcap: packet 2 is RAW (Raw IP), and this pcap file can hold only EN10MB");
    expect_equal(both.status, 1, "the status");
}

void pcap_refuses_what_it_would_spoil() {
    const auto file = [](const Blocks& b, uint16_t type, size_t size) {
        return b.section() + b.interface(type) + b.packet(0, 1, std::string(size, 'x'));
    };
    expect_contains(run_on(file(little, 1, 262'145), "weir dump -r in -w a.pcap").err, "is too large for pcap");
    expect_contains(run_on(file(big, 239, 40), "weir dump -r in -w a.pcap").err, "in the other byte order");
}

void expression_that_suits_one_link() {
    const Finished some = run_on(two_links(), "weir dump -r in --count ether host 2:2:2:2:2:2");
    expect_equal(some.out, "1 packet\n");
    expect_contains(some.err, "warning: left out 2 packets of link type RAW");
    expect_equal(some.status, 0, "the status");
    expect_contains(output_of(two_links(), "weir dump -r in --explain 3 ether host 2:2:2:2:2:2"),
                    "2.2.3: UDP, length 0\nIt is left out");
    expect_equal(run_on(two_links(), "weir dump -r in --count wlan type mgt").status, 1, "the status if it suits none");
}

void pcap_becomes_pcapng() {
    const std::string file = pcap_of(generated_frames(50), {.magic = 0xa1b23c4d});
    expect(output_of(file, "weir dump -r in -w a.pcapng; head -c 4 a.pcapng; tcpdump --nano -r - -w - <a.pcapng") ==
               "\n\r\r\n" + file,
           "pcapng with the same packets and times");
}

struct BadBlock {
    const char* name;
    std::string bytes;
    const char* cause;
};

std::vector<BadBlock> bad_blocks() {
    const Blocks& b = little;
    const std::string packet = b.packet(0, 1, std::string(40, 'x'));
    const auto changed = [&](size_t at, uint32_t word) { return std::string(packet).replace(at, 4, b.words(word)); };
    return {
        {"cut in a header", packet.substr(0, 11), "truncated: the last block's header has 11 of its 12"},
        {"cut in a trailer", packet.substr(0, 71), "truncated: the last block has 71 of its 72"},
        {"over the limit", changed(4, (16 << 20) + 4),
         "damaged: the block claims 16777220 bytes, and the most is 16777216"},
        {"a size of zero", changed(4, 0), "damaged: a block of type 6 cannot have 0 bytes"},
        {"an odd size", changed(4, 71), "damaged: a block of type 6 cannot have 71 bytes"},
        {"sizes that differ", changed(68, 8), "damaged: the block's size is 72 at its start and 8 at its end"},
        {"a packet beyond its block", changed(20, 41), "damaged: a block of 72 bytes claims a packet of 41"},
        {"a length that wraps", changed(20, ~0U), "damaged: a block of 72 bytes claims a packet of 4294967295"},
        {"a simple packet beyond its block", b.simple_packet("four", 5), "damaged: a block of 20 bytes claims"},
        {"an unknown interface", changed(8, 1), "damaged: the block is of interface 1"},
        {"statistics of an unknown interface", b.statistics(9), "damaged: the block is of interface 9"},
        {"an option beyond its block", b.interface(1, b.words(uint16_t{2}, uint16_t{9})),
         "damaged: an option goes past"},
        {"an impossible clock", b.interface(1, b.resolution(20)), "damaged: the interface's clock"},
        {"a later version", b.section("", 2), "the section is of pcapng version 2"},
    };
}

void check_bad_block(const BadBlock& bad) {
    const std::string good = little.section() + little.interface() + little.packet(0, 1, ethernet_datagram(1));
    for (const std::string reader : pcapng_readers) {
        const Finished finished = run_on(good + bad.bytes, reader + " -w -");
        expect_contains(finished.err, fmt::format("offset {}: {}", good.size(), bad.cause));
        expect_equal(finished.status, 1, "the status");
        expect(finished.out == good, "everything before it");
    }
}

void too_many_interfaces() {
    std::string interfaces = little.section();
    std::string links = little.section();
    for (int i = 0; i < 65'536; ++i) interfaces += little.interface();
    for (uint16_t type = 0; type < 100; ++type) links += little.interface(1000 + type);
    expect_contains(run_on(interfaces, "weir dump -r in").err, "over the limit of 65536 different");
    expect_contains(run_on(links, "weir dump -r in").err, "more than 64 link types");
}

const Suite pcapng_uses("dump pcapng", [] {
    return Cases{
        {"a copy keeps all but the unwanted packets", copy_keeps_all_but_unwanted_packets},
        {"a merge turns blocks round", merge_turns_blocks_round},
        {"tshark reads a merge", tshark_reads_a_merge},
        {"a long file of two links", long_file_of_two_links},
        {"pcap takes one link", pcap_takes_one_link},
        {"pcap refuses what it would spoil", pcap_refuses_what_it_would_spoil},
        {"an expression that suits one link", expression_that_suits_one_link},
        {"pcap becomes pcapng", pcap_becomes_pcapng},
        {"too many interfaces", too_many_interfaces},
        {"no interface", [] { expect_equal(output_of(big.section(), "weir dump -r in --count tcp"), "0 packets\n"); }},
    };
});
const Suite pcapng_clocks("dump pcapng: clocks", [] { return rows(clock_cases, check_clock); });
const Suite pcapng_damage("dump pcapng: damage", [] { return rows(bad_blocks(), check_bad_block); });

}  // namespace
}  // namespace weir::test
