#include "user/agent/wire.hpp"

#include "tests/support/test.hpp"
#include "tools/traffic/random.hpp"
#include "user/agent/state.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

struct EveryKind {
    enum class Shade : uint8_t { light, dark, last = dark };

    uint64_t number = 0;
    bool flag = false;
    Shade shade{};
    agent::Time time;
    std::array<uint8_t, 2> pair{};
    std::optional<std::string> text;
    std::variant<uint8_t, std::vector<uint16_t>> either;
    std::map<std::string, std::set<uint32_t>> table;
    WEIR_FIELDS(number, flag, shade, time, pair, text, either, table)
};

agent::Blob every_kind_encoded() {
    return agent::encode(EveryKind{UINT64_MAX,
                                   true,
                                   EveryKind::Shade::dark,
                                   agent::Time(agent::Duration(300)),
                                   {8, 9},
                                   "hi",
                                   std::vector<uint16_t>{1, 128},
                                   {{"a", {1, 2}}, {"b", {}}}});
}

void the_encoding_is_as_described() {
    expect_equal(agent::hex(every_kind_encoded()),
                 "ffffffffffffffffff01"
                 "01"
                 "01"
                 "ac02"
                 "0809"
                 "01026869"
                 "0102018001"
                 "02"
                 "0161020102"
                 "016200");
}

void a_value_has_one_encoding() {
    traffic::Random random(1);
    int accepted_count = 0;
    for (int round = 0; round < 5000; ++round) {
        agent::Blob bytes = every_kind_encoded();
        const auto place = bytes.begin() + random.below(bytes.size());
        const auto byte = static_cast<uint8_t>(random.below(4) | random.below(2) << 7);
        if (round % 3 == 0) *place = byte;
        if (round % 3 == 1) bytes.insert(place, byte);
        if (round % 3 == 2) bytes.erase(place);
        try {
            expect(agent::encode(agent::decode<EveryKind>(bytes, "test")) == bytes, agent::hex(bytes) + " back");
            ++accepted_count;
        } catch (const Error& error) {
            expect_contains(error.what(), "test: it is damaged at byte");
        }
    }
    expect(accepted_count > 100 && accepted_count < 4000, "some of each");
}

void few_bytes_cannot_claim_much_memory() {
    const agent::Blob empties = agent::encode(agent::Blob(1 << 20));
    expect_error([&] { agent::decode<std::vector<std::string>>(empties, "test"); }, "a list is too long");
    expect_error([] { agent::decode<agent::Blob>(agent::encode(uint64_t{1} << 60), "test"); }, "cut short");
}

void formats_tell_kinds_and_versions_apart() {
    constexpr agent::Format first{"KIND", "a thing"}, second{"KIND", "a thing", 2}, other{"ELSE", "another"};
    expect_equal(first.read<uint32_t>(first.write(7u), "file"), 7u);
    expect_error([&] { first.read<uint32_t>(second.write(7u), "file"); }, "upgrade weir");
    expect_error([&] { first.read<uint32_t>(other.write(7u), "file"); }, "file: it is not a thing");
}

void fields_saturate_in_either_byte_order() {
    agent::Blob value(5, 0xee);
    const agent::Field port{.offset = 1, .size = 2, .is_big_endian = true},
        level{.offset = 3, .size = 1, .is_signed = true};
    port.write(value, 443);
    level.write(value, -1000);
    expect_equal(agent::hex(value), "ee01bb80ee");
    expect(port.read(value) == 443 && level.read(value) == -128, "what was written");
    port.write(value, -1);
    level.write(value, 1000);
    expect_equal(agent::hex(value), "ee00007fee");
}

void images_hold_whole_entries_in_order() {
    const agent::MapTerms terms{.name = "m", .key_size = 1, .value_size = 1};
    const agent::MapImage image{1, 9, 2, 8};
    auto entries = agent::entries_in(image, terms);
    std::swap(entries[0], entries[1]);
    expect(agent::image_of(entries) == image, "them sorted");
    expect_error([&] { agent::entries_in({1, 9, 2}, terms); }, "not whole");
    expect_error([&] { agent::entries_in({1, 9, 1, 8}, terms); }, "repeated");
    const agent::MapTerms overrun{.value_size = 4, .numbers = {{.offset = 1, .size = 4}}};
    expect_error([&] { agent::decode<agent::MapTerms>(agent::encode(overrun), "test"); }, "outside");
}

const Suite wire_suite("user/agent/wire", [] {
    return Cases{{"the encoding is as described", the_encoding_is_as_described},
                 {"a value has one encoding", a_value_has_one_encoding},
                 {"few bytes cannot claim much memory", few_bytes_cannot_claim_much_memory},
                 {"formats tell kinds and versions apart", formats_tell_kinds_and_versions_apart},
                 {"fields saturate, in either byte order", fields_saturate_in_either_byte_order},
                 {"images hold whole entries in order", images_hold_whole_entries_in_order}};
});

}  // namespace
}  // namespace weir::test
