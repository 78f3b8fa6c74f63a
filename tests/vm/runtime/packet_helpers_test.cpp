// Contexts, and the helpers that work on packets. What is expected is worked out from Linux's net/core/filter.c.

#include <linux/pkt_cls.h>

#include <cerrno>

#include "tests/vm/runtime/rig.hpp"

namespace weir::test {
namespace {

constexpr int not_supported = 524;

struct Row {
    const char* name;
    const Hook& hook;
    const char* source;
    int32_t verdict;
    const char* output = nullptr;  ///< If it is not the input.
    const char* input = datagram;
};

#define TAGGED ADDRESSES "8100 2064 0800 " IPV4 UDP
#define ZEROS_20 "00000000 00000000 00000000 00000000 00000000 "
#define NEED_34 "mov r0, 0; mov r4, r7; add r4, 34; jle r4, r8, +1; exit; "
#define XDP_BYTES "ldxw r7, [r6]; ldxw r8, [r6+4]; " NEED_34
#define SKB_BYTES "ldxw r7, [r6+76]; ldxw r8, [r6+80]; " NEED_34
#define BUFFER "mov r3, r10; add r3, -8; "
#define AGAIN "; mov r1, r6; "

const Row contexts[] = {
    {"XDP has the whole frame", xdp_hook, "ldxw r0, [r1+4]; ldxw r2, [r1]; sub r0, r2", 46, nullptr, TAGGED},
    {"XDP is on loopback", xdp_hook, "ldxw r0, [r1+12]", 1},
    {"a direct write", xdp_hook, XDP_BYTES "stb [r7+13], 6", 0, ADDRESSES "0806" IPV4 UDP},
    {"a frame with no whole header reaches no hook", xdp_hook, "mov r0, 1", XDP_PASS, nullptr, ADDRESSES "08"},
    {"a socket filter sees the link header", socket_hook, "ldabsh 12", 0x0800},
    {"a tag leaves the bytes", socket_hook, "ldabsh 12", 0x0800, nullptr, TAGGED},
    {"and the length", tc_hook, "ldxw r0, [r1]", 42, nullptr, TAGGED},
    {"and is in the context", tc_hook, "ldxw r0, [r1+24]", 0x2064, nullptr, TAGGED},
    {"and is put back", tc_hook, SKB_BYTES "stb [r7], 7", 0, "070000000001 020000000002 8100 2064 0800" IPV4 UDP,
     TAGGED},
    {"the protocol is in network order", tc_hook, "ldxw r0, [r1+16]", 0x0008},
    {"a length for a type means 802.2", tc_hook, "ldxw r0, [r1+16]", 0x0400, nullptr, ADDRESSES "0003 424203"},
    {"another host's frame", tc_hook, "ldxw r0, [r1+4]", 3},
    {"a broadcast", tc_hook, "ldxw r0, [r1+4]", 1, nullptr, "ffffffffffff 020000000002 0806"},
    {"the mark starts as zero", tc_hook, "ldxw r0, [r1+8]; stw [r1+8], 5; ldxw r2, [r1+8]; add r0, r2", 5},
    {"so does the control block", socket_hook, "ldxw r0, [r1+52]; stb [r1+53], 1; ldxw r2, [r1+52]; add r0, r2", 256},
    {"tc_index has 16 bits", tc_hook, "stw [r1+44], 0x12345; ldxw r0, [r1+44]", 0x2345},
    {"a cgroup starts at the network header", cgroup_hook,
     "ldxw r7, [r1+76]; ldxw r8, [r1+80]; mov r0, 0; add r7, 1; jgt r7, r8, +2; ldxb r0, [r7-1]; and r0, 3", 0x45 & 3},
    {"even under a tag", cgroup_hook, "ldxw r2, [r1]; mov r0, 0; jne r2, 28, +1; mov r0, 1", 1, nullptr, TAGGED},
    {"and has the sender's socket", cgroup_hook, "ldxw r2, [r1+96]; mov r0, 0; jne r2, 0x0100a8c0, +1; mov r0, 1", 1},
};

const Row copies[] = {
    {"load", tc_hook, BUFFER "mov r2, 23; mov r4, 3; call @skb_load_bytes; ldxb r0, [r10-6]", 0x61},
    {"load to the last byte", tc_hook, BUFFER "mov r2, 35; mov r4, 7; call @skb_load_bytes", 0},
    {"load past it", tc_hook, BUFFER "mov r2, 36; mov r4, 7; call @skb_load_bytes", -EFAULT},
    {"a failed load clears", tc_hook,
     BUFFER "stdw [r3], -1; mov r2, -1; mov r4, 8; call @skb_load_bytes; ldxw r0, [r10-4]", 0},
    {"load a computed size", tc_hook,
     BUFFER "stdw [r3], 0; mov r2, 24; ldxw r4, [r1]; and r4, 3; add r4, 1; call @skb_load_bytes; ldxw r0, [r10-8]",
     0xc061b8},
    {"load from the network header", tc_hook,
     BUFFER "mov r2, 9; mov r4, 1; mov r5, 1; call @skb_load_bytes_relative; ldxb r0, [r10-8]", 17},
    {"store", tc_hook, BUFFER "sth [r3], 0x0608; mov r2, 12; mov r4, 2; mov r5, 0; call @skb_store_bytes", 0,
     ADDRESSES "0806" IPV4 UDP},
    {"store past the end", tc_hook, BUFFER "sth [r3], 1; mov r2, 41; mov r4, 2; mov r5, 0; call @skb_store_bytes",
     -EFAULT},
    {"pull too much", tc_hook, "mov r2, 43; call @skb_pull_data", -ENOMEM},
    {"XDP load past the end", xdp_hook, BUFFER "mov r2, 41; mov r4, 2; call @xdp_load_bytes", -EINVAL},
    {"XDP store shows through old pointers", xdp_hook,
     XDP_BYTES BUFFER "stb [r3], 6; mov r2, 13; mov r4, 1; call @xdp_store_bytes; ldxb r0, [r7+13]", 6,
     ADDRESSES "0806" IPV4 UDP},
    {"XDP length", xdp_hook, "call @xdp_get_buff_len", 42},
};

#define CHECKSUM_IS(sum) ETHERNET "45000073 00004000 4011" sum "c0a80001 c0a800c7" UDP

const Row checksums[] = {
    {"replace four bytes", tc_hook,
     "mov r2, 24; mov r3, 0x0100a8c0; mov r4, 0x0200a8c0; mov r5, 4; call @l3_csum_replace", 0, CHECKSUM_IS("b860")},
    {"replace two", tc_hook, "mov r2, 24; mov r3, 0x1140; mov r4, 0x113f; mov r5, 2; call @l3_csum_replace", 0,
     CHECKSUM_IS("b961")},
    {"add a difference", tc_hook, "mov r2, 24; mov r3, 0; mov r4, 0x0200; mov r5, 0; call @l3_csum_replace", 0,
     CHECKSUM_IS("b85f")},
    {"an odd offset", tc_hook, "mov r2, 25; mov r3, 0; mov r4, 0; mov r5, 2; call @l3_csum_replace", -EFAULT},
    {"an odd size", tc_hook, "mov r2, 24; mov r3, 0; mov r4, 0; mov r5, 3; call @l4_csum_replace", -EINVAL},
    {"UDP's zero stays", tc_hook, "mov r2, 40; mov r3, 0; mov r4, 9; mov r5, 0x22; call @l4_csum_replace", 0},
    {"and is never made", tc_hook, "mov r2, 40; mov r3, 0; mov r4, 0x100; mov r5, 0x22; call @l4_csum_replace", 0,
     ETHERNET IPV4 "0035 0036 0008 ffff", ETHERNET IPV4 "0035 0036 0008 0001"},
    {"a sound header sums to all ones", xdp_hook,
     XDP_BYTES "mov r1, 0; mov r2, 0; mov r3, r7; add r3, 14; mov r4, 20; mov r5, 0; call @csum_diff", 0xffff},
    {"the difference of two addresses", xdp_hook,
     XDP_BYTES "mov r1, r7; add r1, 26; mov r2, 4; mov r3, r7; add r3, 30; mov r4, 4; mov r5, 1; call @csum_diff",
     0xc601},
    {"no checksum is offloaded", tc_hook, "mov r2, 0; call @csum_update", -not_supported},
    {"congestion needs the sender's consent", tc_hook, "call @skb_ecn_set_ce", 0},
    {"congestion is marked", tc_hook, "call @skb_ecn_set_ce", 1,
     ETHERNET "45030073 00004000 4011b85e c0a80001 c0a800c7", ETHERNET "45020073 00004000 4011b85f c0a80001 c0a800c7"},
};

const Row shapes[] = {
    {"XDP head grows", xdp_hook, "mov r2, -4; call @xdp_adjust_head", 0, "00000000" ETHERNET IPV4 UDP},
    {"and shrinks", xdp_hook, "mov r2, 14; call @xdp_adjust_head", 0, IPV4 UDP},
    {"keeping what it hid", xdp_hook, "mov r2, 9; call @xdp_adjust_head" AGAIN "mov r2, -9; call @xdp_adjust_head", 0},
    {"but not to less than a header", xdp_hook, "mov r2, 29; call @xdp_adjust_head", -EINVAL},
    {"nor past its room", xdp_hook, "mov r2, -217; call @xdp_adjust_head", -EINVAL},
    {"whose zeros are fresh for each frame", xdp_hook,
     "mov r2, -2; call @xdp_adjust_head;" XDP_BYTES "ldxb r0, [r7]; stb [r7], 9", 0, "0900" ETHERNET IPV4 UDP},
    {"XDP tail grows", xdp_hook, "mov r2, 2; call @xdp_adjust_tail", 0, ETHERNET IPV4 UDP "0000"},
    {"and is cut", xdp_hook, "mov r2, -8; call @xdp_adjust_tail", 0, ETHERNET IPV4},
    {"within a page", xdp_hook, "mov r2, 3479; call @xdp_adjust_tail", -EINVAL},
    {"metadata is whole words", xdp_hook, "mov r2, -3; call @xdp_adjust_meta", -EACCES},
    {"metadata moves with the head", xdp_hook,
     "mov r2, -4; call @xdp_adjust_meta; ldxw r2, [r6+8]; ldxw r3, [r6]; mov r4, r2; add r4, 4; jgt r4, r3, out;"
     "stw [r2], 77" AGAIN "mov r2, 14; call @xdp_adjust_head;"
     "ldxw r2, [r6+8]; ldxw r3, [r6]; mov r4, r2; add r4, 4; jgt r4, r3, out; ldxw r0, [r2]; out: add r0, 1",
     78, IPV4 UDP},
    {"push a tag", tc_hook, "mov r2, 0x0081; mov r3, 0x2064; call @skb_vlan_push", 0, TAGGED},
    {"push a second", tc_hook, "mov r2, 0xa888; mov r3, 7; call @skb_vlan_push; ldxw r0, [r6+16]", 0x0081,
     ADDRESSES "88a8 0007 8100 2064 0800" IPV4 UDP, TAGGED},
    {"pop the only one", tc_hook, "call @skb_vlan_pop", 0, datagram, TAGGED},
    {"pop the outer one", tc_hook, "call @skb_vlan_pop; ldxw r0, [r6+24]", 0x2064, TAGGED,
     ADDRESSES "88a8 0007 8100 2064 0800" IPV4 UDP},
    {"pop none", tc_hook, "call @skb_vlan_pop", 0},
    {"make room for IPv6", tc_hook, "mov r2, 0xdd86; mov r3, 0; call @skb_change_proto; ldxw r0, [r6+16]", 0xdd86,
     ETHERNET ZEROS_20 IPV4 UDP},
    {"but not for IPv4 again", tc_hook, "mov r2, 8; mov r3, 0; call @skb_change_proto", -not_supported},
    {"change the tail", tc_hook,
     "mov r2, 34; mov r3, 0; call @skb_change_tail" AGAIN "mov r2, 36; mov r3, 0; call @skb_change_tail", 0,
     ETHERNET IPV4 "0000"},
    {"but not into the link header", tc_hook, "mov r2, 13; mov r3, 0; call @skb_change_tail", -EINVAL},
    {"change the head", tc_hook, "mov r2, 20; mov r3, 0; call @skb_change_head", 0, ZEROS_20 ETHERNET IPV4 UDP},
    {"room after the link header", tc_hook, "mov r2, 20; mov r3, 1; mov r4, 2; call @skb_adjust_room", 0,
     ETHERNET ZEROS_20 IPV4 UDP},
    {"room after the network header", tc_hook, "mov r2, 20; mov r3, 0; mov r4, 0; call @skb_adjust_room", 0,
     ETHERNET IPV4 ZEROS_20 UDP},
    {"room taken away", tc_hook, "mov r2, -8; mov r3, 0; mov r4, 0; call @skb_adjust_room", 0, ETHERNET IPV4},
    {"but a header stays", tc_hook, "mov r2, -9; mov r3, 1; mov r4, 0; call @skb_adjust_room", -not_supported},
    {"more room than there is headroom", tc_hook,
     "mov r2, 4000; mov r3, 0; mov r4, 0; call @skb_adjust_room" AGAIN
     "mov r2, -3980; mov r3, 0; mov r4, 0; call @skb_adjust_room",
     0, ETHERNET IPV4 ZEROS_20 UDP},
    {"XDP redirects", xdp_hook, "mov r1, 2; mov r2, 0; call @redirect", XDP_REDIRECT},
    {"tc redirects", tc_hook, "mov r1, 2; mov r2, 1; call @redirect", TC_ACT_REDIRECT},
    {"unless a flag is unknown", tc_hook, "mov r1, 2; mov r2, 2; call @redirect", TC_ACT_SHOT},
};

/// Each runs twice, so that anything left over from one frame shows in the next.
Cases cases_of(std::span<const Row> table) {
    Cases cases;
    for (const Row& row : table) {
        cases.push_back(on_both(row.name, [&row](EngineKind kind) {
            Rig rig(kind, row.hook, {row.source});
            for (int turn = 0; turn < 2; ++turn) {
                expect_equal(rig.run(row.input), row.verdict, "the verdict");
                expect_equal(rig.output(), hex(from_hex(row.output ? row.output : row.input)), "the frame");
            }
        }));
    }
    return cases;
}

const Suite context_suite("vm/runtime/contexts", [] { return cases_of(contexts); });
const Suite copy_suite("vm/runtime/copies", [] { return cases_of(copies); });
const Suite checksum_suite("vm/runtime/checksums", [] { return cases_of(checksums); });
const Suite shape_suite("vm/runtime/shapes", [] { return cases_of(shapes); });

}  // namespace
}  // namespace weir::test
