// Every engine gives the same answers: libpcap's for classic filters, and the interpreter's for eBPF.

#include <pcap/dlt.h>

#include "tests/support/programs.hpp"
#include "tests/vm/jit/generate.hpp"
#include "tests/vm/jit/packets.hpp"
#include "user/filter/literal.hpp"
#include "vm/base/error.hpp"
#include "vm/classic/listing.hpp"
#include "vm/jit/lanes/kernel.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir::test {
namespace {

/// A slow emulator can ask for fewer.
const int programs_a_test = std::stoi(std::getenv("WEIR_PROGRAMS") ? std::getenv("WEIR_PROGRAMS") : "500");

/// libpcap's compiler refuses some, such as those that can never match.
std::optional<classic::Filter> compiled(const std::string& expression, bool optimise) try {
    return compile_literal(expression, DLT_EN10MB, {.optimise = optimise});
} catch (const Error&) {
    return std::nullopt;
}

void expressions_match_libpcap(EngineKind kind) {
    Random random(4);
    int telling = 0;
    for (int i = 0; i < programs_a_test; ++i) {
        const std::string expression = random_expression(random);
        if (const auto filter = compiled(expression, i % 3 != 0))
            telling += expect_verdicts(verify_filter(*filter), kind, libpcap_running(*filter), expression);
    }
    expect(telling > programs_a_test / 2, "most expressions to select some packets and not others");
}

void listings_match_libpcap(EngineKind kind) {
    Random random(5);
    int telling = 0;
    for (int i = 0; i < programs_a_test; ++i) {
        const classic::Filter filter = random_filter(random);
        telling += expect_verdicts(verify_filter(filter, {}), kind, libpcap_running(filter),
                                   classic::print_listing(filter, classic::ListingForm::mnemonics));
    }
    expect(telling > programs_a_test / 2, "most filters to give several verdicts");
}

void programs_match_the_interpreter(EngineKind kind) {
    Random random(6);
    int telling = 0;
    for (int i = 0; i < programs_a_test; ++i) {
        const Judgement judgement = verify(random_program(random, socket_hook));
        const auto* program = std::get_if<Verified>(&judgement);
        if (!program) continue;
        const auto oracle = [&](const Packet& packet) {
            return interpret(program->code(), socket_hook, {packet}, 10'000).result;
        };
        telling += expect_verdicts(*program, kind, oracle, program->program().name);
    }
    expect(telling > programs_a_test / 2, "most programs to give several verdicts");
}

/// Long enough to need far jumps and to spill registers, and the longer is too long for lanes.
void long_filters_match_libpcap(EngineKind kind) {
    for (const int terms : {40, 300}) {
        std::string expression = "tcp port 22";
        for (int i = 0; i < terms; ++i)
            expression += fmt::format(" or (host 10.0.{}.{} and ether[{}] < 99)", i / 8, i % 8, i);
        const classic::Filter filter = compile_literal(expression, DLT_EN10MB, {.optimise = false});
        expect(expect_verdicts(verify_filter(filter), kind, libpcap_running(filter), expression), "several verdicts");
    }
}

#ifdef __x86_64__
unsigned lanes_of(EngineKind kind) { return kind == EngineKind::avx2 ? 8 : 16; }

/// Right answers alone would not show it if the scalar code were doing all the work.
void ordinary_packets_stay_in_lanes(EngineKind kind) {
    const GuardedPackets packets(256, true);
    const Batch batch = packets.batch();
    for (const char* expression : {"host 192.0.2.1", "tcp port 80", "tcp[((tcp[12] & 0xf0) >> 2):4] = 0x47455420"}) {
        for (const bool optimise : {false, true}) {
            const auto kernel = jit::compile_lanes(verify_filter(*compiled(expression, optimise)), lanes_of(kind));
            expect(kernel.has_value(), "a lane kernel");
            uint32_t verdicts[256];
            uint64_t escaped[4];
            kernel->code.entry<jit::LaneKernel::Entry>()(batch.data, batch.captured, batch.length, verdicts, escaped,
                                                         batch.count, batch.data);
            for (size_t i = 0; i < batch.count; ++i)
                if (escaped[i / 64] >> i % 64 & 1)
                    expect(batch.data[i][14] != 0x45, "only packets with IPv4 options to escape");
        }
    }
}

void huge_graphs_are_left_to_scalar_code(EngineKind kind) {
    std::string source = "mov r6, r1; ldabsw 0\n";
    for (int i = 0; i < 2000; ++i) source += "be32 r0\n";
    expect(!jit::compile_lanes(accepted(assembled(source + "exit")), lanes_of(kind)), "no lane kernel");
}
#endif

template <EngineKind kind>
Cases cases() {
    Cases all;
    const auto add = [&](const char* name, void (*test)(EngineKind)) {
        all.push_back({name, [=] { cpu_supports(kind) ? test(kind) : skip_test("this CPU lacks the engine"); }});
    };
    add("generated expressions match libpcap", expressions_match_libpcap);
    add("generated listings match libpcap", listings_match_libpcap);
    add("long filters match libpcap", long_filters_match_libpcap);
    if (kind >= EngineKind::scalar) add("generated programs match the interpreter", programs_match_the_interpreter);
#ifdef __x86_64__
    if (kind >= EngineKind::avx2) add("ordinary packets stay in lanes", ordinary_packets_stay_in_lanes);
    if (kind >= EngineKind::avx2) add("huge graphs are left to scalar code", huge_graphs_are_left_to_scalar_code);
#endif
    return all;
}

const Suite interpreter("vm/jit/interpreter", cases<EngineKind::interpreter>);
const Suite scalar("vm/jit/scalar", cases<EngineKind::scalar>);
#ifdef __x86_64__
const Suite avx2("vm/jit/avx2", cases<EngineKind::avx2>);
const Suite avx512("vm/jit/avx512", cases<EngineKind::avx512>);
#endif

}  // namespace
}  // namespace weir::test
