// tripwire and blocklist, as a pipeline.
#include "tests/filters/filter.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "user/object/pipeline.hpp"
#include "user/policy/admission.hpp"

namespace weir::test::filters {
namespace {

constexpr uint16_t trap_port = 443;  // Where `tcp_frame` sends.

Program tripwire_then_blocklist(uint16_t port) {
    const auto folder = std::filesystem::canonical("/proc/self/exe").parent_path() / "filters";
    Input input(folder / "tripwire.o");
    const ObjectOptions options{.settings = {fmt::format("trap_port={}", port)}, .then = {folder / "blocklist.o"}};
    return read_program_file(input, options).object.programs.at(0).program;
}

class Trap {
public:
    explicit Trap(const Verified& program)
        : maps(std::make_shared<MapStore>(program.program().maps)), instance_({program}, maps) {}

    uint32_t run(const Frame& frame) {
        const auto size = static_cast<uint32_t>(frame.size());
        return instance_.run(0, {frame.data(), size, size}).verdict;
    }

    std::shared_ptr<MapStore> maps;

private:
    Instance instance_;
};

void expect_blocking(const Verified& pipeline) {
    for (const Envelope& envelope : all_envelopes()) {
        Trap trap(pipeline);
        Envelope neighbour = envelope;
        neighbour.src.back() = '7';
        expect_equal(trap.run(tcp_frame(envelope)), xdp_pass, "the verdict before the attempt");
        expect_equal(trap.run(tcp_frame(envelope, {TH_SYN})), xdp_drop, "the verdict on the attempt");
        expect_equal(trap.run(udp_frame(envelope)), xdp_drop, "the verdict after it");
        expect_equal(trap.run(udp_frame(neighbour)), xdp_pass, "the verdict on another source");
    }
}

void blocks_under_a_policy() {
    const Program pipeline = tripwire_then_blocklist(trap_port);
    const auto outcome = admit({&pipeline, 1}, {.hooks = at_xdp, .actions = observes | drops});
    if (const auto* denial = std::get_if<Denial>(&outcome)) fail_test(denial->refusal.cause);
    expect_blocking(std::get<Admission>(outcome).programs.front());
}

void leaves_other_ports_alone() {
    Trap trap(accepted(tripwire_then_blocklist(trap_port + 1)));
    expect_equal(trap.run(tcp_frame({}, {TH_SYN})), xdp_pass, "the verdict");
}

void keeps_exceptions() {
    Trap trap(accepted(tripwire_then_blocklist(trap_port)));
    trap.maps->named("ipv4_rules")->set(Frame{8, 0, 0, 0, 10, 0, 0, 0}, bytes_in(std::array<uint64_t, 2>{1, 0}));
    expect_equal(trap.run(tcp_frame({}, {TH_SYN})), xdp_pass, "the verdict on an allowed source");
}

const Suite tripwire_suite("filters/tripwire", [] {
    return Cases{
        {"blocks a source from its attempt on", [] { expect_blocking(accepted(tripwire_then_blocklist(trap_port))); }},
        {"blocks under a policy", blocks_under_a_policy},
        {"leaves other ports alone", leaves_other_ports_alone},
        {"keeps exceptions", keeps_exceptions},
    };
});

}  // namespace
}  // namespace weir::test::filters
