// Right answers alone would not show it if the scalar code were doing all the work.
#include "tests/user/filter/selecting.hpp"
#include "user/filter/code/generate.hpp"
#include "vm/jit/lanes/kernel.hpp"

namespace weir::test {
namespace {

struct Usual {
    const char* name;
};

constexpr Usual usual_expressions[] = {
    {"tcp port 80"},
    {"vlan 2 and not host 192.0.2.1"},
    {"tcp[((tcp[12] & 0xf0) >> 2):4] = 0x47455420"},
    {"port 1 or 2 or 3 or 4 or 80"},
    {"host 192.0.2.1 or 192.0.2.3 or 192.0.2.5 or 192.0.2.7 or 192.0.2.9"},
    {"host 2001:db8::1 or ::1 or ::2 or ::3 or ::4"},
    {"ip multicast or broadcast"},
};

void check_no_escapes(const Usual& usual) {
    if (!cpu_supports(EngineKind::avx2)) skip_test("this CPU has no lanes");
    const filter::Parsed parsed(usual.name);
    filter::Meaning meaning(parsed, {{DLT_EN10MB}});
    const Verified program = generate(meaning, meaning.of(parsed.tree.root), {}).program;
    expect(jit::compile_lanes(program, 16).has_value(), "a kernel for AVX-512");
    const auto kernel = jit::compile_lanes(program, 8);
    if (!kernel) fail_test("there is no lane kernel");

    constexpr size_t count = 64;
    traffic::Random random(1);
    std::vector<std::string> frames(count);
    const uint8_t* data[count];
    uint32_t sizes[count], verdicts[count];
    for (size_t i = 0; i < count; ++i) {
        traffic::Shape shape = random_shape(random, 1, 0);
        shape.option_words = 0;
        shape.protocol = i % 2 == 0 ? 6 : 17;
        frames[i] = frame_of(shape);
        sizes[i] = frames[i].size();
        data[i] = bytes_of(frames[i].append(Batch::header_window, '\0')).data();
    }
    uint64_t escaped = 0;
    kernel->code.entry<jit::LaneKernel::Entry>()(data, sizes, sizes, verdicts, &escaped, count, data);
    expect_equal(escaped, 0U, "the packets that escape");
}

const Suite lane_suite("filter: usual packets stay in lanes", [] { return rows(usual_expressions, check_no_escapes); });

}  // namespace
}  // namespace weir::test
