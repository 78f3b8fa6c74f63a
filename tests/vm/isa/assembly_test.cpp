#include "vm/isa/assembly.hpp"

#include <fmt/format.h>

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

std::string hex(const std::vector<Slot>& slots) {
    return fmt::format("{:02x}",
                       fmt::join(Bytes(reinterpret_cast<const uint8_t*>(slots.data()), 8 * slots.size()), ""));
}

struct Row {
    const char* name;  ///< The source.
    const char* expected;
};

// The bytes are worked out from RFC 9669.
constexpr Row encodings[] = {
    {"add r1, 0x11223344", "0701000044332211"},
    {"sub32 r2, r3", "1c32000000000000"},
    {"sdiv r1, -2", "37010100feffffff"},
    {"smod32 r1, r2", "9c21010000000000"},
    {"neg r9", "8709000000000000"},
    {"movsx1632 r1, r2", "bc21100000000000"},
    {"movsx3264 r1, r2", "bf21200000000000"},
    {"mov32 r0, 0xffffffff", "b4000000ffffffff"},
    {"le32 r1", "d401000020000000"},
    {"be16 r1", "dc01000010000000"},
    {"bswap64 r1", "d701000040000000"},
    {"lddw r3, 0x1122334455667788", "18030000887766550000000044332211"},
    {"lddw r1, map 2", "18510000020000000000000000000000"},
    {"ldxh r0, [r1+12]", "69100c0000000000"},
    {"ldxsb r0, [r10-1]", "91a0ffff00000000"},
    {"stw [r10-4], 7", "620afcff07000000"},
    {"stxdw [r1], r2", "7b21000000000000"},
    {"lock add32 [r1+4], r2", "c321040000000000"},
    {"lock fetch xor [r1], r2", "db210000a1000000"},
    {"lock cmpxchg [r1], r2", "db210000f1000000"},
    {"ldabsh 12", "280000000c000000"},
    {"ldindw r7, 14", "407000000e000000"},
    {"top: jsle32 r1, r2, top", "de21ffff00000000"},
    {"jset r1, 8, +0; exit", "45010000080000009500000000000000"},
    {"ja32 -1", "06000000ffffffff"},
    {"call 5", "8500000005000000"},
    {"call r2", "8d02000000000000"},
    {"call kernel 9", "8520000009000000"},
    {"call local f; f: exit", "85100000000000009500000000000000"},
    {"\xef\xbb\xbf# note\r\n\r\n\tMOV %R0 ,\xc2\xa0 1 // one\r  Exit ; # done", "b7000000010000009500000000000000"},
};

constexpr Row mistakes[] = {
    {"exit\nmvo r0, 1", "assembly:2: there is no instruction 'mvo'"},
    {"mov r11, 1", "expected a register from r0 to r10, but found 'r11, 1'"},
    {"mov r0 1", "expected ','"},
    {"mov r0,", "expected a number, but the line ends"},
    {"mov r0, 12abc", "expected a number"},
    {"mov32 r0, 0x100000000", "does not fit in 32 bits"},
    {"and r0, 0xffffffff", "would be sign-extended"},
    {"lddw r0, 18446744073709551616", "does not fit in 64 bits"},
    {"ldxb r0, [r1+32768]", "from -32768 to 32767"},
    {"exit r0", "expected the end of the line"},
    {"exit\nja nowhere", "assembly:2: there is no label nowhere"},
    {"a: exit\na: exit", "defined twice"},
    {"ja +1; lddw r0, 1; exit", "not an instruction of this program"},
    {"ja -2", "not an instruction of this program"},
    {"movsx3232 r0, r1", "there is no instruction"},
    {"\x1b[2J", "found '\\x1b[2J'"},
};

void whatever_decodes_round_trips() {
    Random random(1);
    const auto sparse = [&](uint64_t value) { return random.percent(60) ? 0 : value; };
    int decoded_count = 0;
    for (int i = 0; i < 200'000; ++i) {
        const Slot first{static_cast<uint8_t>(i), static_cast<uint8_t>(sparse(random.below(16))),
                         static_cast<uint8_t>(sparse(random.below(16))),
                         static_cast<int16_t>(sparse(awkward_number(random))),
                         static_cast<int32_t>(sparse(awkward_number(random)))};
        const std::vector<Slot> slots{first, first.opcode == 0x18 ? Slot{.imm = -i} : Slot{0x95}, Slot{0x95}};
        const auto decoded = decode(slots);
        if (const auto* code = std::get_if<Code>(&decoded)) {
            expect_equal(hex(encode(assemble(disassemble(*code)).code)), hex(slots), disassemble(*code));
            ++decoded_count;
        }
    }
    expect(decoded_count > 20'000, "many to decode");
}

void malformed_code_is_named() {
    const auto cause = [](const std::vector<Slot>& slots) { return std::get<Malformed>(decode(slots)).cause; };
    expect_contains(cause({{0xff}}), "no opcode 0xff");
    expect_contains(cause({{0x8c}}), "no opcode 0x8c");
    expect_contains(cause({{0x99}}), "no opcode 0x99");
    expect_contains(cause({{0xb7, 11}}), "no register r11");
    expect_contains(cause({{0x95, 0, 0, 0, 1}}), "does not take 1 in its immediate field");
    expect_contains(cause({{0xbc, 0, 0, 32}}), "does not take 32 in its offset field");
    expect_contains(cause({{0x18}}), "second slot");
    expect_contains(cause({{0x05, 0, 0, 1}, {0x18}, {}}), "middle of a 64-bit load");
    expect_contains(cause({{0x05, 0, 0, 1}, {0x95}}), "outside the program");
    expect_contains(cause({{0xdb, 0, 0, 0, 0xe0}}), "no atomic operation 0xe0");
}

void far_targets_need_ja32() {
    std::string padding;
    for (int i = 0; i < 32'768; ++i) padding += "exit\n";
    expect_error([&] { assemble("ja end\n" + padding + "end: exit"); }, "go there with ja32");
    expect_equal(encode(assemble("ja32 end\n" + padding + "end: exit").code)[0].imm, 32'768);
}

const Suite encoding("vm/isa/encoding", [] {
    return rows(encodings, [](const Row& row) { expect_equal(hex(encode(assemble(row.name).code)), row.expected); });
});
const Suite errors("vm/isa/mistakes", [] {
    return rows(mistakes, [](const Row& row) { expect_error([&] { assemble(row.name); }, row.expected); });
});
const Suite whole("vm/isa", [] {
    return Cases{{"whatever decodes round-trips through text", whatever_decodes_round_trips},
                 {"malformed code is named", malformed_code_is_named},
                 {"far targets need ja32", far_targets_need_ja32}};
});

}  // namespace
}  // namespace weir::test
