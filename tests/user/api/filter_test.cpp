#include <pcap/dlt.h>

#include <algorithm>

#include "tests/support/process.hpp"
#include "tests/user/api/calls.hpp"
#include "tests/user/filter/reference.hpp"
#include "tools/bench/filters.hpp"
#include "tools/fuzz/generate/packets.hpp"
#include "user/filter/literal.hpp"
#include "vm/jit/engine.hpp"
#include "vm/jit/shortcut/shortcut.hpp"

namespace weir::test {
namespace {

Held<weir_filter> filter_for(const std::string& expression, unsigned flags = 0, int link_type = DLT_EN10MB) {
    weir_filter* filter = nullptr;
    expect_ok(weir_filter_compile(&filter, expression.c_str(), link_type, flags));
    return {filter, weir_filter_free};
}

int matches(const Held<weir_filter>& filter, std::string_view frame) {
    return weir_filter_match(filter.get(), frame.data(), frame.size(), frame.size());
}

/// Single calls and a batch must both give `wanted`.
void expect_matches(const Held<weir_filter>& filter, const Batch& packets, const auto& wanted, std::string_view what) {
    const weir_batch batch{packets.count, packets.data, packets.captured, packets.length, nullptr, packets.padded};
    std::vector<uint32_t> together(packets.count, 7);
    expect_ok(weir_filter_match_batch(filter.get(), &batch, together.data()));
    for (size_t i = 0; i < packets.count; ++i) {
        const int right = wanted(i),
                  alone = weir_filter_match(filter.get(), batch.data[i], batch.captured[i], batch.length[i]);
        if (alone != right || together[i] != uint32_t(right))
            fail_test(fmt::format("{}: packet {} gets {} alone and {} in a batch", what, i, alone, together[i]));
    }
}

void generated_expressions(bool padded) {
    const std::vector<std::string> frames = shaped_frames(300, 30);
    const std::vector<Dissected> dissected(frames.begin(), frames.end());
    fuzz::GuardedPackets packets(frames.size(), padded);
    for (uint32_t i = 0; const std::string& frame : frames)
        packets.replace(i++, {bytes_of(frame).data(), uint32_t(frame.size()), uint32_t(frame.size())});
    traffic::Random random(padded ? 1 : 2);
    for (int round = 0; round < 40; ++round) {
        const Query query = random_query(random);
        expect_matches(
            filter_for(query.text, WEIR_EAGER), packets.batch(), [&](size_t i) { return query.holds(dissected[i]); },
            query.text);
    }
}

/// Each packet at every length, since the shortcut treats a field differently on each side of its least size.
void ordinary_filters_on_cut_packets() {
    constexpr size_t sizes = 40, count = 20 * sizes;
    const fuzz::GuardedPackets whole(count, false);
    fuzz::GuardedPackets packets(count, false);
    for (size_t i = 0; i < count; ++i) {
        Packet packet = whole.batch()[i / sizes];
        if (i % 2 == 1) packet = whole.batch()[i];
        packet.captured = std::min<uint32_t>(packet.captured, 46 + i / 2 % sizes);
        packets.replace(i, packet);
    }
    bench::Filters expressions = bench::mixed_filters();
    expressions.insert(expressions.end(), {"ether[60:4] * 3 > ether[14] << (ether[23] & 7)", "vlan and not tcp", "",
                                           "ether[55] ^ len & 1 = 0 or ether[70:2] - 5 >= 0x8000", "ether[12] = 0x86"});
    for (const std::string& expression : expressions)
        for (const unsigned flags : {0U, unsigned{WEIR_LITERAL}}) {
            const auto reference = filter_for(expression, flags | WEIR_INTERPRET);
            const auto wanted = [&](size_t i) {
                const Packet packet = packets.batch()[i];
                return weir_filter_match(reference.get(), packet.data, packet.captured, packet.length);
            };
            expect_matches(filter_for(expression, flags | WEIR_EAGER), packets.batch(), wanted, expression);
        }
}

void answers_stay_as_faster_code_arrives() {
    const fuzz::GuardedPackets packets(500, false);
    const std::string expression = "tcp port 443 or udp";
    const auto reference = filter_for(expression, WEIR_EAGER), filter = filter_for(expression);
    const auto wanted = [&](size_t i) {
        const Packet packet = packets.batch()[i];
        return weir_filter_match(reference.get(), packet.data, packet.captured, packet.length);
    };
    for (int round = 0; round < 30; ++round) expect_matches(filter, packets.batch(), wanted, expression);
}

/// Each filter is worn in on one packet, so that all of that packet's tests are branches, and then meets the others.
void fitting_changes_no_answer() {
    const std::vector<std::string> frames = shaped_frames(300, 30);
    const std::vector<Dissected> dissected(frames.begin(), frames.end());
    fuzz::GuardedPackets packets(frames.size(), false);
    for (uint32_t i = 0; const std::string& frame : frames)
        packets.replace(i++, {bytes_of(frame).data(), uint32_t(frame.size()), uint32_t(frame.size())});
    traffic::Random random(3);
    for (int round = 0; round < 40; ++round) {
        const Query query = random_query(random);
        const auto filter = filter_for(query.text);
        const std::string& usual = frames[random.below(frames.size())];
        for (int call = 0; call < 10'500; ++call) matches(filter, usual);
        expect_matches(filter, packets.batch(), [&](size_t i) { return query.holds(dissected[i]); }, query.text);
    }
}

void shortcut_is_taken() {
    if (!jit::is_x64) skip_test("there is a shortcut only for x86-64");
    const fuzz::GuardedPackets packets(500, false);
    for (const std::string& expression : bench::mixed_filters()) {
        const auto code =
            jit::compile_shortcut(verify_filter(compile_literal(expression, DLT_EN10MB, {.snap_length = 1})),
                                  [](const void*, const uint8_t*, uint32_t, uint32_t) noexcept { return -1; });
        expect(code.has_value(), "a shortcut for " + expression);
        size_t answered = 0;
        for (size_t i = 0; i < packets.batch().count; ++i) {
            const Packet packet = packets.batch()[i];
            answered += code->entry<jit::Matcher>()(nullptr, packet.data, packet.captured, packet.length) >= 0;
        }
        expect(answered > 300, fmt::format("most answers for {}, not {}", expression, answered));
    }
}

/// An IPv4 header under that many VLAN tags.
std::string under_tags(size_t tags) {
    std::string frame(12, '\0');
    while (tags-- > 0) frame.append("\x81\0\0\x07", 4);
    return frame.append("\x08\0\x45", 3).append(60, '\0');
}

void literal_meaning() {
    expect_equal(matches(filter_for("ip"), under_tags(1)), 1);
    expect_equal(matches(filter_for("ip", WEIR_LITERAL), under_tags(1)), 0);
    expect_equal(matches(filter_for("vlan and ip", WEIR_LITERAL), under_tags(1)), 1);
}

void other_links() {
    const std::string packet = under_tags(0).substr(14), family("\0\0\0\2", 4);
    for (const unsigned flags : {0U, unsigned{WEIR_LITERAL}}) {
        expect_equal(matches(filter_for("ip", flags, DLT_RAW), packet), 1);
        expect_equal(matches(filter_for("ip", flags, DLT_NULL), family + packet), 0);
        expect_equal(matches(filter_for("ip", flags | WEIR_SWAPPED, DLT_NULL), family + packet), 1);
    }
}

void too_deep_is_counted() {
    const auto filter = filter_for("ip", WEIR_EAGER);
    const std::vector<std::string> frames{under_tags(8), under_tags(9)};
    fuzz::GuardedPackets packets(32, false);
    for (uint32_t i = 0; i < 32; ++i) {
        const std::string& frame = frames[i % 2];
        packets.replace(i, {bytes_of(frame).data(), uint32_t(frame.size()), 200});
    }
    expect_matches(filter, packets.batch(), [](size_t i) { return i % 2 == 0; }, "deep tags");
    expect_equal(weir_filter_too_deep(filter.get()), 32U);
}

void odd_sizes() {
    const auto filter = filter_for("ip", WEIR_EAGER);
    expect_equal(weir_filter_match(filter.get(), nullptr, 0, 0), 0);
    const weir_batch empty{};
    expect_ok(weir_filter_match_batch(filter.get(), &empty, nullptr));

    const std::string frame = under_tags(0);
    const std::vector data(16, bytes_of(frame).data());
    const std::vector<uint32_t> vast(16, UINT32_MAX);
    expect_matches(filter, {data.data(), vast.data(), vast.data(), 16}, [](size_t) { return 1; }, "vast packets");
}

void lists_need_their_flag() {
    const Scratch scratch;
    scratch.write("hosts", "0.0.0.0\n");
    const std::string expression = "host @" + (scratch / "hosts").string();
    weir_filter* filter = nullptr;
    expect_status(weir_filter_compile(&filter, expression.c_str(), DLT_EN10MB, 0), WEIR_FAILED, "WEIR_LISTS");
    expect_equal(matches(filter_for(expression, WEIR_LISTS), under_tags(0)), 1);
}

void warnings_are_kept() {
    expect_equal(std::string(weir_filter_warnings(filter_for("tcp").get())), "");
    expect_contains(weir_filter_warnings(filter_for("ip and ip6").get()), "can never match");
}

struct BadFilter {
    const char* name;
    const char* expression;
    int link_type;
    unsigned flags;
    weir_status status;
    const char* message;
};

constexpr BadFilter bad_filters[] = {
    {"a slip", "tcp prot 80", DLT_EN10MB, 0, WEIR_FAILED, "prot"},
    {"a slip, for libpcap", "tcp prot 80", DLT_EN10MB, WEIR_LITERAL, WEIR_FAILED, "syntax error"},
    {"a control character", "tcp \x1b[2J", DLT_EN10MB, 0, WEIR_FAILED, "0x1b"},
    {"what the link hides", "ether host 1:2:3:4:5:6", DLT_RAW, 0, WEIR_FAILED, "ether"},
    {"no expression", nullptr, DLT_EN10MB, 0, WEIR_MISUSE, "expression: it is null"},
    {"pcap_datalink's error", "tcp", -3, 0, WEIR_MISUSE, "link type -3"},
    {"a program's flag", "tcp", DLT_EN10MB, WEIR_SANDBOX, WEIR_MISUSE, "0x8"},
};

void check_bad_filter(const BadFilter& row) {
    const auto earlier = filter_for("");
    weir_filter* filter = earlier.get();
    expect_status(weir_filter_compile(&filter, row.expression, row.link_type, row.flags), row.status, row.message);
    expect(!filter, "no handle");
}

const Suite filter_suite("user/api/filter", [] {
    Cases cases = rows(bad_filters, check_bad_filter);
    cases.insert(cases.end(),
                 {
                     {"generated expressions read only their packets", [] { generated_expressions(false); }},
                     {"generated expressions read only the padding", [] { generated_expressions(true); }},
                     {"ordinary filters on packets of every length", ordinary_filters_on_cut_packets},
                     {"answers stay as faster code arrives", answers_stay_as_faster_code_arrives},
                     {"fitting to the traffic changes no answer", fitting_changes_no_answer},
                     {"the shortcut answers for most packets", shortcut_is_taken},
                     {"the literal meaning", literal_meaning},
                     {"other links and byte orders", other_links},
                     {"packets that are too deep are counted", too_deep_is_counted},
                     {"no bytes, no packets, and too many bytes", odd_sizes},
                     {"lists need their flag", lists_need_their_flag},
                     {"warnings are kept", warnings_are_kept},
                 });
    return cases;
});

}  // namespace
}  // namespace weir::test
