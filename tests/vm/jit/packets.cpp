#include "tests/vm/jit/packets.hpp"

namespace weir::test {

bool expect_verdicts(const Verified& program, EngineKind kind, const Oracle& oracle, std::string_view what) {
    // Neither is a whole number of lanes, and the first is more than the engine takes at once.
    static const GuardedPackets sets[] = {{333, true}, {101, false}};
    const Engine engine(program, kind);
    bool varied = false;
    for (const GuardedPackets& packets : sets) {
        const Batch batch = packets.batch();
        std::vector<uint32_t> verdicts(batch.count, 0xbadbad);
        engine.run(batch, verdicts.data());
        for (size_t i = 0; i < batch.count; ++i) {
            if (const uint32_t expected = oracle(batch[i]); verdicts[i] != expected)
                fail_test(fmt::format("packet {} of {} gets {:#x} but should get {:#x}, from:\n{}", i, batch.count,
                                      verdicts[i], expected, what));
            varied |= verdicts[i] != verdicts[0];
        }
    }
    return varied;
}

}  // namespace weir::test
