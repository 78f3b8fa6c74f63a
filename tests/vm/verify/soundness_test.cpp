// Random programs that move pointers about a packet and a map's value. Those that are accepted must never fault on
// the checking interpreter, and the JIT, which trusts the verifier's facts, must agree with it.

#include <linux/bpf.h>

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "vm/jit/instance.hpp"

namespace weir::test {
namespace {

/// r6 is the context, r1 is `data_end`, r2 and r3 point into the packet, r7 is a map's value and r8 points into it, r4
/// and r5 are small numbers, and r9 gathers what was read. Numbers are kept small so that bounds are often just met.
class PointerProgramWriter {
public:
    explicit PointerProgramWriter(Random& random) : random_(random) {}

    std::string run() {
        text_ = "mov r6, r1; mov r9, 0; lddw r7, map_value 0; mov r8, r7\n";
        reload();
        statements(random_.between(3, 10), 2);
        return text_ + "out: mov r0, r9; exit\n";
    }

private:
    /// Every frame has 14 bytes, so the pointers start near the last of those.
    void reload() {
        add("ldxw r1, [r6+4]; ldxw r2, [r6]; add r2, 12; mov r3, r2; add r3, 2; jgt r3, r1, out; stxdw [r10-8], r2\n"
            "ldxb r4, [r2]; and r4, 7; ldxb r5, [r2+1]; and r5, 7; stxw [r10-12], r4");
    }

    void statements(unsigned count, unsigned depth) {
        for (unsigned i = 0; i < count; ++i) {
            if (depth == 0 || random_.percent(75))
                add(random_.pick(forms));
            else if (random_.percent(10))
                move_packet();
            else
                branch(depth - 1);
        }
    }

    void move_packet() {
        add("mov r1, r6; mov r2, #; call 44");
        random_.percent(80) ? reload()
                            : add("ldxw r1, [r6+4]; ldxw r2, [r6]; mov r3, r2; mov r4, #; ldxw r5, [r10-12]");
    }

    void branch(unsigned depth) {
        constexpr const char* tests[] = {"? N, #", "?32 N, #", "? N, N", "? P, r1", "? r1, P", "? P, P"};
        const int label = labels_++;
        add(fmt::format("{}, else{}", random_.pick(tests), label));
        statements(random_.between(1, 3), depth);
        add(fmt::format("ja end{0}; else{0}:", label));
        statements(random_.below(3), depth);
        add(fmt::format("end{}:", label));
    }

    /// Fills in P (a pointer), N (a number), # (a constant) and ? (a condition).
    void add(std::string_view form) {
        constexpr const char* conditions[] = {"jeq", "jne", "jgt", "jge", "jlt", "jle"};
        for (const char c : form) {
            if (c == 'P' || c == 'N')
                text_ += fmt::format("r{}", (c == 'P' ? 2 : 4) + random_.below(2));
            else if (c == '#')
                text_ += std::to_string(random_.below(7));
            else
                text_ += c == '?' ? std::string(random_.pick(conditions)) : std::string{c};
        }
        text_ += '\n';
    }

    static constexpr const char* forms[] = {
        "mov P, P",
        "add P, #",
        "sub P, 1",
        "add P, N",
        "sub P, N",
        "stxdw [r10-8], P",
        "ldxdw P, [r10-8]",
        "mov N, N",
        "mov32 N, N",
        "mov N, #",
        "add N, #",
        "sub32 N, 1",
        "sub N, 1",
        "lsh N, 1",
        "and N, 15",
        "lsh r4, 32; rsh r4, 32",
        "lsh r5, 32; arsh r5, 32",
        "stxw [r10-12], N",
        "ldxw N, [r10-12]",
        "mov r0, r1; sub r0, P; jslt r0, #, out",
        "mov r4, r1; sub r4, P",
        "mov r0, r3; sub r0, r2; mov N, r0",
        "mov r0, P; add r0, #; jgt r0, r1, out",
        "mov r0, P; add r0, #; jge r0, r1, out",
        "jgt P, r1, out",
        "? N, #, out",
        "ldxb r0, [P+#]; add r9, r0",
        "ldxb r0, [P]; add r9, r0",
        "ldxb r0, [P-1]; add r9, r0",
        "mov r8, r7; add r8, N",
        "add r8, #",
        "ldxb r0, [r8+#]; add r9, r0",
        "mul r9, 7; add r9, N",
    };

    Random& random_;
    std::string text_;
    int labels_ = 0;
};

void accepted_programs_are_safe() {
    constexpr int rounds = 15'000;
    const auto maps = std::make_shared<const Maps>(Maps{{.name = ".bss",
                                                         .type = BPF_MAP_TYPE_ARRAY,
                                                         .key_size = 4,
                                                         .value_size = 10,
                                                         .max_entries = 1,
                                                         .is_global_data = true}});
    const auto store = std::make_shared<MapStore>(maps);
    Random random(11);
    int accepted_count = 0, refused_count = 0;
    for (int i = 0; i < rounds; ++i) {
        const std::string source = PointerProgramWriter(random).run();
        Program program = assembled(source, xdp_hook);
        program.maps = maps;
        const Judgement judgement = verify(program);
        const auto* verified = std::get_if<Verified>(&judgement);
        ++(verified ? accepted_count : refused_count);
        if (!verified) continue;

        Instance interpreter({*verified}, store, EngineKind::interpreter), compiled({*verified}, store);
        for (uint32_t size = 14; size < 36; ++size) {
            std::vector<uint8_t> frame(size);
            for (uint8_t& byte : frame) byte = random.next();
            const Packet packet{frame.data(), size, size};
            const uint32_t expected = interpreter.run(0, packet, 0).verdict;
            expect_equal(compiled.run(0, packet, 0).verdict, expected, source);
        }
    }
    expect(accepted_count > rounds / 5 && refused_count > rounds / 5, "plenty of both safe and unsafe programs");
}

const Suite suite("vm/verify/soundness",
                  [] { return Cases{{"accepted programs are safe", accepted_programs_are_safe}}; });

}  // namespace
}  // namespace weir::test
