#include "tests/user/filter/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace weir::test {
namespace {

using traffic::Random;
using Frame = const Dissected&;

constexpr uint32_t type_ip4 = 0x0800, type_ip6 = 0x86dd;

class QueryWriter {
public:
    QueryWriter(Random& random, bool sees_link) : random_(random), sees_link_(sees_link) {}

    /// A `vlan` that is joined to another by `and` means more than both alone, so there is at most one run of them.
    Query any(int depth) {
        if (depth == 0 || random_.percent(25)) return primitive();
        const Query a = any(depth - 1);
        if (random_.percent(25)) return {"not (" + a.text + ")", [=](Frame f) { return !a.holds(f); }};
        const Query b = any(depth - 1);
        if (random_.percent(40))
            return {fmt::format("({}) and ({})", a.text, b.text), [=](Frame f) { return a.holds(f) && b.holds(f); }};
        return {fmt::format("({}) or ({})", a.text, b.text), [=](Frame f) { return a.holds(f) || b.holds(f); }};
    }

private:
    Query primitive() {
        switch (random_.below(sees_link_ ? 8 : 5)) {
        case 0: return hosts();
        case 1: return ports();
        case 2: return protocol();
        case 3: return transport_field();
        case 4: return network_field();
        case 5: return wire_field();
        case 6: return outer_type();
        default: return std::exchange(has_tags_, true) ? ports() : tags();
        }
    }

    Query hosts() {
        const bool is_ip6 = random_.percent(50), as_nets = random_.percent(30);
        const uint32_t side = random_.below(3);
        std::vector<std::string> words;
        std::set<uint32_t> wanted;
        for (uint32_t left = random_.between(1, 7); left > 0; --left) {
            const uint32_t host = random_.between(1, 12) & (as_nets ? ~1U : ~0U);
            wanted.insert({host, host + as_nets});
            words.push_back(is_ip6 ? fmt::format("2001:db8::{:x}{}", host, as_nets ? "/127" : "")
                                   : fmt::format("192.0.2.{}{}", host, as_nets ? "/31" : ""));
        }
        return {fmt::format("{} {} {}", sides[side], as_nets ? "net" : "host", fmt::join(words, " or ")), [=](Frame f) {
                    const auto is_wanted = [&](size_t offset) {
                        return wanted.contains(f.number_at(f.network, offset, 1).value_or(99));
                    };
                    const auto ends = [&](size_t from, size_t to) {
                        return (side != 2 && is_wanted(from)) || (side != 1 && is_wanted(to));
                    };
                    if (is_ip6) return f.type == type_ip6 && ends(23, 39);
                    return f.type == type_ip4 ? ends(15, 19) : (f.type == 0x0806U || f.type == 0x8035U) && ends(17, 27);
                }};
    }

    Query ports() {
        constexpr uint32_t choices[] = {1, 21, 22, 23, 53, 80, 81, 65'535};
        const uint32_t side = random_.below(3), only = random_.pick(std::array{0, 6, 17});
        std::set<uint32_t> wanted;
        for (uint32_t left = random_.between(1, 9); left > 0; --left) wanted.insert(random_.pick(choices));
        return {
            fmt::format("{} {} port {}",
                        only == 0   ? ""
                        : only == 6 ? "tcp"
                                    : "udp",
                        sides[side], fmt::join(wanted, " or ")),
            [=](Frame f) {
                const auto is_wanted = [&](size_t offset) {
                    return wanted.contains(f.number_at(f.transport, offset, 2).value_or(0));
                };
                return (only != 0 ? f.protocol == only : f.protocol == 6U || f.protocol == 17U || f.protocol == 132U) &&
                       ((side != 2 && is_wanted(0)) || (side != 1 && is_wanted(2)));
            }};
    }

    Query protocol() {
        const auto passes = [](Frame f, uint32_t number) {
            return f.protocol == number || std::ranges::count(f.extension_headers, number) > 0;
        };
        const uint32_t number = random_.pick(std::array{0, 6, 17, 43, 44, 50, 60, 135, 139});
        const Query choices[] = {
            {"ip", [](Frame f) { return f.type == type_ip4; }},
            {"ether proto \\ip6", [](Frame f) { return f.type == type_ip6; }},
            {"tcp", [](Frame f) { return f.protocol == 6U; }},
            {"icmp", [](Frame f) { return f.type == type_ip4 && f.protocol == 1U; }},
            {"icmp6", [](Frame f) { return f.type == type_ip6 && f.protocol == 58U; }},
            {"ah", [=](Frame f) { return passes(f, 51); }},
            {fmt::format("proto {}", number), [=](Frame f) { return passes(f, number); }},
            {fmt::format("ip6 protochain {}", number),
             [=](Frame f) { return f.type == type_ip6 && passes(f, number); }},
            {"ip6 multicast or ip multicast", [](Frame) { return false; }},
        };
        return random_.pick(choices);
    }

    Query transport_field() {
        const uint32_t offset = random_.below(32), size = 1U << random_.below(3);
        const auto at = [=](Frame f, size_t start) { return f.number_at(f.transport, start, size); };
        const Query choices[] = {
            {"tcp[tcpflags] & (tcp-syn|tcp-ack) != 0",
             [](Frame f) { return f.protocol == 6U && (f.number_at(f.transport, 13, 1).value_or(0) & 0x12) != 0; }},
            {fmt::format("udp[{}:{}] != 1", offset, size),
             [=](Frame f) { return f.protocol == 17U && at(f, offset).value_or(1) != 1; }},
            {fmt::format("icmp6[{}:{}] < 2", offset, size),
             [=](Frame f) { return f.type == type_ip6 && f.protocol == 58U && at(f, offset).value_or(2) < 2; }},
            {fmt::format("sctp[{}:{}] >= 0", offset, size),
             [=](Frame f) { return f.type == type_ip4 && f.protocol == 132U && at(f, offset); }},
            {fmt::format("tcp[((tcp[12] & 0xf0) >> 2):{}] > 1", size),
             [=](Frame f) { return f.protocol == 6U && f.number_at(f.transport, 12, 1) && at(f, 20) > 1U; }},
        };
        return random_.pick(choices);
    }

    Query network_field() {
        const uint32_t offset = random_.below(70), type = random_.percent(50) ? type_ip4 : type_ip6;
        return {fmt::format("{}[{}:2] <= 80", type == type_ip4 ? "ip" : "ip6", offset),
                [=](Frame f) { return f.type == type && f.number_at(f.network, offset, 2).value_or(81) <= 80; }};
    }

    Query wire_field() {
        const uint32_t offset = random_.between(8, 20), size = 1U << random_.below(3), divisor = random_.between(3, 7);
        const uint32_t length = random_.between(54, 100);
        const Query choices[] = {
            {fmt::format("(ether[{}:{}] % {}) = 1", offset, size, divisor),
             [=](Frame f) { return f.number_at(0, offset, size).value_or(0) % divisor == 1; }},
            {fmt::format("(ether[ether[11] + 8:{}] % {}) = 1", size, divisor),
             [=](Frame f) { return f.number_at(f.number_at(0, 11, 1), 8, size).value_or(0) % divisor == 1; }},
            {fmt::format("greater {}", length), [=](Frame f) { return f.bytes.size() >= length; }},
            {"ether src 2:0:0:0:0:3", [](Frame f) { return f.number_at(0, 11, 1) == 3U; }},
        };
        return random_.pick(choices);
    }

    Query outer_type() {
        const uint32_t type = random_.pick(std::array{0x8100, 0x88a8, 0x9100, 0x88cc});
        return {fmt::format("ether proto {:#x}", type),
                [=](Frame f) { return (type == 0x88cc ? f.type : f.number_at(0, 12, 2)) == type; }};
    }

    /// Each step is a choice of numbers, or with none, any tag.
    Query tags() {
        std::vector<std::set<uint32_t>> steps(random_.between(1, 3));
        std::vector<std::string> words;
        for (std::set<uint32_t>& step : steps) {
            for (uint32_t left = random_.below(3); left > 0; --left) step.insert(random_.between(1, 3));
            if (!step.empty() && random_.percent(20)) step.insert({10, 20, 30, 40});
            words.push_back(fmt::format("(vlan {})", fmt::join(step, " or vlan ")));
        }
        return {fmt::format("{}", fmt::join(words, " and ")), [=](Frame f) {
                    auto step = steps.begin();
                    for (const std::optional<uint32_t>& id : f.tags)
                        if (step != steps.end() && (step->empty() || (id && step->contains(*id % 4096)))) ++step;
                    return step == steps.end();
                }};
    }

    static constexpr const char* sides[] = {"", "src", "dst"};

    Random& random_;
    bool sees_link_;
    bool has_tags_ = false;
};

}  // namespace

Dissected::Dissected(std::string frame_bytes) : bytes(std::move(frame_bytes)) {
    size_t at = 12;
    for (; type = number_at(at, 0, 2), type == 0x8100U || type == 0x88a8U || type == 0x9100U; at += 4)
        tags.push_back(number_at(at, 2, 2));
    network = at + 2;
    protocol = type == type_ip4 ? number_at(network, 9, 1) : type == type_ip6 ? number_at(network, 6, 1) : std::nullopt;
    if (!protocol) return;
    if (type == type_ip6) {
        pass_extension_headers();
        return;
    }
    if (number_at(network, 6, 2).value_or(1) % 8192 == 0)
        transport = at + 2 + size_t{4} * (number_at(network, 0, 1).value_or(0) % 16);
}

void Dissected::pass_extension_headers() {
    const std::set<std::optional<uint32_t>> extensions{0, 43, 44, 51, 60, 135, 139, 140};
    for (transport = network.value_or(0) + 40; transport && extensions.contains(protocol);) {
        const size_t start = *std::exchange(transport, std::nullopt);
        const uint32_t kind = extension_headers.emplace_back(protocol.value_or(0));
        protocol = number_at(start, 0, 1).value_or(kind);
        if (kind == 44) {
            if (number_at(start, 2, 2).value_or(8) < 8) transport = start + 8;
        } else if (const auto length = number_at(start, 1, 1)) {
            transport = start + (kind == 51 ? 4 * (*length + 2) : 8 * (*length + 1));
        }
    }
}

std::optional<uint32_t> Dissected::number_at(std::optional<size_t> start, size_t offset, size_t size) const {
    if (!start || *start + offset + size > bytes.size()) return std::nullopt;
    uint32_t number = 0;
    for (const unsigned char byte : bytes.substr(*start + offset, size)) number = number * 256 + byte;
    return number;
}

Query random_query(Random& random, bool sees_link) { return QueryWriter(random, sees_link).any(3); }

std::vector<std::string> shaped_frames(size_t count, uint32_t cut_percent) {
    Random random(count);
    std::vector<std::string> frames;
    while (frames.size() < count) {
        std::string& frame = frames.emplace_back(frame_of(random_shape(random, 8, 8)));
        if (random.percent(cut_percent)) frame.resize(random.below(frame.size()));
    }
    return frames;
}

}  // namespace weir::test
