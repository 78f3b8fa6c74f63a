// Long lists: how soon they are ready, and what they add to a whole run.
#include <fmt/format.h>

#include <fstream>

#include "tools/bench/sections.hpp"

namespace weir::bench {
namespace {

/// Every other one is a client of the generated traffic, so that look-ups both hit and miss.
Words listed_hosts(size_t count, bool is_ip6) {
    traffic::Random random(count);
    Words hosts;
    for (uint32_t i = 0; i < count; ++i) {
        traffic::Host host = traffic::client_host(i);
        if (i % 2 == 1) store(is_ip6 ? &host.ipv6[8] : host.ipv4.data(), static_cast<uint32_t>(random.next()));
        std::array<uint16_t, 8> groups{};
        for (size_t g = 0; g < groups.size(); ++g) groups[g] = load_big_endian<uint16_t>(&host.ipv6[2 * g]);
        hosts.push_back(is_ip6 ? fmt::format("{:x}", fmt::join(groups, ":"))
                               : fmt::format("{}", fmt::join(host.ipv4, ".")));
    }
    return hosts;
}

/// Of /20 to /32, and every fourth of IPv6, from /32 to /64.
std::string listed_prefixes(size_t count) {
    traffic::Random random(count);
    std::string list;
    for (size_t i = 0; i < count; ++i) {
        const uint32_t length = i % 4 == 0 ? random.between(16, 48) : random.between(20, 32);
        const uint64_t bits = random.next() >> (64 - length) << (64 - length);
        const auto part = [&](int index, int size) { return bits << (index * size) >> (64 - size); };
        list += i % 4 == 0
                    ? fmt::format("2001:{:x}:{:x}:{:x}::/{}\n", part(0, 16), part(1, 16), part(2, 16), 16 + length)
                    : fmt::format("{}.{}.{}.{}/{}\n", part(0, 8), part(1, 8), part(2, 8), part(3, 8), length);
    }
    return list;
}

double milliseconds_to_count(const Workshop& workshop, const Sample& sample, const std::string& expression) {
    const std::filesystem::path file = workshop.temporary("expression");
    std::ofstream(file) << expression;
    const Command command = workshop.dump(Tool::weir, {"-r", workshop.file_of(sample), "--count", "-F", file}, "");
    return best_milliseconds(5, command);
}

std::string alternatives_of(const Words& hosts) { return fmt::format("host {}", fmt::join(hosts, " or host ")); }

}  // namespace

void measure_lists(const Workshop& workshop, Summary& summary) {
    summary.at_most("Lists, a 100-packet file with 10,000 inline hosts",
                    milliseconds_to_count(workshop, tiny, alternatives_of(listed_hosts(10'000, false))), 50, " ms");
    const std::filesystem::path list = workshop.temporary("prefixes");
    std::ofstream(list) << listed_prefixes(1'000'000);
    const std::string by_list = fmt::format("net @\"{}\"", list.string());
    summary.at_most("Lists, a 100-packet file with a million prefixes", milliseconds_to_count(workshop, tiny, by_list),
                    1000, " ms");

    Table table(fmt::format("Lists: ms to count {}", workshop.describe(snapped)), {"one host", "the list", "ratio"});
    for (const bool is_ip6 : {false, true}) {
        const double one = milliseconds_to_count(workshop, snapped, alternatives_of(listed_hosts(1, is_ip6)));
        const double many = milliseconds_to_count(workshop, snapped, alternatives_of(listed_hosts(10'000, is_ip6)));
        const std::string label = fmt::format("10,000 IPv{} hosts", is_ip6 ? 6 : 4);
        table.add({one, many, many / one}, label);
        summary.at_most(fmt::format("Lists, a run with {}, as a multiple of one with one", label), many / one, 2, "x");
    }
}

}  // namespace weir::bench
