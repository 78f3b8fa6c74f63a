#include "user/hook/vlan_shim.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include "vm/base/error.hpp"
#include "vm/isa/assembly.hpp"

namespace weir {
namespace {

constexpr const char* put_tag_in_context = R"(
    mov r6, r1
    ldxw r2, [r6+{protocol}]
    ldxw r3, [r6+{control}]
    mov r0, 0
    stxw [r6+{protocol}], r0
    stxw [r6+{control}], r0
    jeq r2, 0, run
    call {vlan_push}
run:
    mov r1, r6
)";

constexpr const char* then_tail_call = R"(
    lddw r2, map 0
    mov r3, 0
    call {tail_call}
    mov r0, -1
    exit
)";

// Pushing a second tag moves the first into the frame. The last `exit` holds the place of the real program.
constexpr const char* then_call_and_put_tag_in_frame = R"(
    call local real
    mov r7, r0
    ldxw r2, [r6+{vlan_present}]
    jeq r2, 0, done
    mov r1, r6
    mov r2, 0x0081
    mov r3, 0
    call {vlan_push}
done:
    mov r0, r7
    exit
real:
    exit
)";

std::vector<Slot> shim_slots(const char* ending) {
    const std::string text = fmt::format(
        fmt::runtime(std::string(put_tag_in_context) + ending), fmt::arg("protocol", offsetof(__sk_buff, cb[0])),
        fmt::arg("control", offsetof(__sk_buff, cb[1])), fmt::arg("vlan_present", offsetof(__sk_buff, vlan_present)),
        fmt::arg("vlan_push", +BPF_FUNC_skb_vlan_push), fmt::arg("tail_call", +BPF_FUNC_tail_call));
    return encode(assemble(text).code);
}

Verified verified(std::vector<Slot> slots, std::shared_ptr<const Maps> maps) {
    Judgement judgement = verify({.hook = &tc_hook, .slots = std::move(slots), .maps = std::move(maps)});
    if (const auto* refusal = std::get_if<Refusal>(&judgement))
        throw Error("kernel",
                    "test-run follows VLAN tags only if the program runs as a function, and then " + refusal->cause,
                    "use another engine");
    return std::get<Verified>(std::move(judgement));
}

}  // namespace

VlanShim::VlanShim(const KernelProgram& real)
    : specs_(std::make_shared<const Maps>(
          Maps{{.name = "real", .type = BPF_MAP_TYPE_PROG_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1}})),
      maps_(MapStore(specs_), 0),
      program_(verified(shim_slots(then_tail_call), specs_), {maps_.descriptors()}) {
    constexpr uint8_t first[4] = {};
    maps_.set_member(0, first, real.descriptor());
}

Verified between_vlan_shims(const Program& real) {
    std::vector<Slot> slots = shim_slots(then_call_and_put_tag_in_frame);
    slots.pop_back();
    slots.insert(slots.end(), real.slots.begin(), real.slots.end());
    return verified(std::move(slots), real.maps);
}

}  // namespace weir
