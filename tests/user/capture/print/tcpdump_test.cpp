// The installed tcpdump is the oracle.
#include <cstdlib>
#include <ctime>
#include <map>
#include <optional>

#include "tests/user/capture/print/packets.hpp"
#include "tests/user/capture/print/printing.hpp"
#include "tests/user/capture/print/samples.hpp"
#include "tools/traffic/traffic.hpp"

namespace weir::test {
namespace {

using Packets = std::vector<Captured>;

void expect_like_tcpdump(int link, std::string_view flags, const Packets& packets) {
    const std::string arguments = fmt::format("'-t{}'", flags);
    expect_same_lines(print_all({link}, print_options(arguments), packets), tcpdump_all({link}, arguments, packets),
                      fmt::format("link type {} under {}", link, arguments));
}

void check_samples(std::string_view flags) {
    std::map<int, Packets> by_link;
    for (const Sample& sample : samples_like_tcpdump()) by_link[sample.link].push_back({sample.packet});
    for (const auto& [link, packets] : by_link) expect_like_tcpdump(link, flags, packets);
}

/// tcpdump takes UDP ports 16512 to 16639 for AppleTalk.
bool may_pass_for_appletalk(const Captured& packet) {
    const std::string line = print_all({DLT_EN10MB}, print_options("tq"), {packet});
    return line.find("UDP") != line.npos && (line.find("165") != line.npos || line.find("166") != line.npos);
}

void check_traffic(std::string_view flags, uint32_t snap_length) {
    traffic::Generator generator({.flows = 200, .hosts = 100, .snap_length = snap_length});
    Packets packets;
    while (packets.size() < 3000) {
        const Record record = generator.next();
        Captured packet{{record.bytes.begin(), record.bytes.end()}, record.length};
        if (!may_pass_for_appletalk(packet)) packets.push_back(std::move(packet));
    }
    expect_like_tcpdump(DLT_EN10MB, flags, packets);
}

void every_shape_of_ipv6_address() {
    Packets packets;
    for (const unsigned filler : {0x1U, 0xabcU, 0xffffU}) {
        for (unsigned zeros = 0; zeros < 256; ++zeros) {
            std::string address;
            for (int group = 0; group < 8; ++group) address += u16(zeros >> group & 1 ? 0 : filler);
            packets.push_back({ipv6(253, "data").replace(8, 16, address)});
        }
    }
    expect_like_tcpdump(DLT_RAW, "", packets);
}

void numbers_of_every_length() {
    Packets packets;
    for (uint64_t power = 1; power <= UINT32_MAX; power *= 10)
        packets.push_back({ipv4(6, tcp({.sequence = static_cast<uint32_t>(power - 1), .payload = "x"}))});
    for (unsigned octet = 0; octet < 256; ++octet) packets.push_back({ipv4(253, "").replace(12, 1, u8(octet))});
    expect_like_tcpdump(DLT_RAW, "S", packets);
}

void impossible_lengths() { expect_like_tcpdump(DLT_RAW, "#x", {{"", 0}, {"", 9}, {"abc", 0}, {"abc", 2}}); }

/// Sets this process's time zone while it lives.
class Zone {
public:
    explicit Zone(const char* zone) {
        if (const char* current = std::getenv("TZ")) before_ = current;
        setenv("TZ", zone, 1);
        tzset();
    }
    Zone(const Zone&) = delete;
    Zone& operator=(const Zone&) = delete;
    ~Zone() {
        before_ ? setenv("TZ", before_->c_str(), 1) : unsetenv("TZ");
        tzset();
    }

private:
    std::optional<std::string> before_;
};

void check_times(std::string_view flags) {
    constexpr const char* zone = "NST3:30NDT,M3.2.0,M11.1.0";
    constexpr uint32_t summer_time_starts = 1'710'048'600;
    const Zone local(zone);
    Packets packets;
    for (const int offset : {-61, -1, 0, 0, 59, 60, -7, 90'000, 40'000'000})
        packets.push_back({ipv4(253, ""), 20, summer_time_starts + offset,
                           static_cast<uint32_t>(packets.size() * 777'001 % 1'000'000)});
    for (const Precision recorded : {Precision::micro, Precision::nano}) {
        for (const Precision printed : {Precision::micro, Precision::nano}) {
            const Link link{DLT_RAW, recorded};
            PrintOptions options = print_options(flags);
            options.precision = printed;
            const std::string arguments = fmt::format("{} --{}", flags, printed == Precision::nano ? "nano" : "micro");
            expect_same_lines(print_all(link, options, packets),
                              tcpdump_all(link, arguments, packets, fmt::format("TZ={}", zone)), arguments);
        }
    }
}

Cases tcpdump_cases() {
    Cases all = {
        {"every shape of IPv6 address", every_shape_of_ipv6_address},
        {"numbers of every length", numbers_of_every_length},
        {"impossible lengths", impossible_lengths},
    };
    for (const char* flags :
         {"", "q", "e", "qe", "S#", "v", "evv", "vvv", "qv", "x", "xx", "X", "XX", "A", "AA", "xXA"})
        all.push_back({fmt::format("samples under -t{}", flags), [=] { check_samples(flags); }});
    for (const char* flags : {"", "evv", "A"})
        all.push_back({fmt::format("traffic under -t{}", flags), [=] { check_traffic(flags, 65535); }});
    for (const uint32_t snap : {54, 68, 96, 128})
        all.push_back({fmt::format("traffic cut to {} bytes", snap), [=] { check_traffic("", snap); }});
    for (const char* flags : {"", "-tt", "-ttt", "-tttt", "-ttttt"})
        all.push_back({fmt::format("times under '{}'", flags), [=] { check_times(flags); }});
    return all;
}

const Suite tcpdump_suite("print against tcpdump", tcpdump_cases);

}  // namespace
}  // namespace weir::test
