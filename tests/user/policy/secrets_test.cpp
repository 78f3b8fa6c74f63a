// Non-interference. Each program here is shown to leak by itself, and then to be refused or to leak nothing.
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/support/clang.hpp"
#include "tests/support/test.hpp"
#include "tests/user/policy/admission_rig.hpp"
#include "tools/fuzz/generate/twins.hpp"
#include "user/object/object.hpp"

namespace weir::test::admitting {
namespace {

constexpr size_t twin_count = 400;
constexpr const char* is_stopped = nullptr;

struct Leak {
    const char* name;
    const char* source;
    const char* channel;  ///< As `leaks_of` names it.
    const char* refusal;
    PacketParts secret = payload_part;
    const Hook* hook = &tc_hook;
};

#define ONE "mov r7, 1;"
#define COUNT_TO_R7 "mov r8, 0; again: add r8, 1; jlt r8, r7, again; mov r7, r8;"
#define UPDATE "stdw [r10-24], 1; mov r3, r10; add r3, -24; mov r4, 0; call @map_update_elem;"
#define STORE_BYTE(offset)                             \
    "stxb [r10-8], r7; mov r1, r6; mov r2, " #offset   \
    "; mov r3, r10; add r3, -8; mov r4, 1; mov r5, 0;" \
    "call @skb_store_bytes;"
#define DIRECT(data, end, size) \
    "ldxw r8, [r6+" #data "]; ldxw r9, [r6+" #end "]; mov r1, r8; add r1, " #size "; jgt r1, r9, out;"
#define AT_TC(size) DIRECT(76, 80, size)
#define AT_XDP(size) DIRECT(0, 4, size)
#define IF_TYPE(type) "ldabsh 12; jne r0, " #type ", out;"
#define IF_IPV4(protocol) IF_TYPE(0x0800) "ldabsb 14; jne r0, 0x45, out; ldabsb 23; jne r0, " #protocol ", out;"
#define OUT "out:" NEXT
#define XDP_OUT "out: mov r0, 2"

// clang-format off
constexpr Leak tracked[] = {
    {"a copy", READ_SECRET TELL NEXT, "told", "the map told"},
    {"arithmetic", READ_SECRET "mul r7, 3; be16 r7; mov32 r8, r7; mov r7, 5;"
     "xor r7, r8;" TELL NEXT, "told", "the map told"},
    {"a branch", READ_SECRET IF_ODD(ONE TELL) NEXT, "told", "the map told"},
    {"a branch not taken", READ_SECRET "mov r8, 0;" IF_ODD("mov r8, 1;") "mov r7, 0; jeq r8, 1, +1;" ONE TELL NEXT,
     "told", "the map told"},
    {"an early exit", READ_SECRET "mov r0, -1;" IF_ODD("exit;") ONE TELL NEXT, "told", "the map told"},
    {"a spill", READ_SECRET "stxdw [r10-32], r7; mov r7, 0; ldxb r7, [r10-32];" TELL NEXT, "told", "the map told"},
    {"half an overwrite", READ_SECRET "stxdw [r10-32], r7; stw [r10-28], 0; ldxdw r7, [r10-32];" TELL NEXT,
     "told", "the map told"},
    {"a place on the stack", READ_SECRET "stdw [r10-32], 0; and r7, 7; add r7, r10; stb [r7-32], 1; ldxb r7, [r10-32];"
     TELL NEXT, "told", "the map told"},
    {"an index into a table", READ_SECRET "stdw [r10-32], 0x1234; and r7, 7; add r7, r10; ldxb r7, [r7-32];" TELL NEXT,
     "told", "the map told"},
    {"a choice of pointer", READ_SECRET "stdw [r10-32], 0; mov r8, r10; add r8, -32;" IF_ODD("lddw r8, map_value 1;")
     "stdw [r8], 1; ldxdw r7, [r10-32];" TELL NEXT, "told", "the map told"},
    {"an atomic", READ_SECRET "stdw [r10-32], 0; lock add [r10-32], r7; mov r7, 0; lock xchg [r10-32], r7;" TELL NEXT,
     "told", "the map told"},
    {"a key", READ_SECRET WITH_KEY(2, r7) UPDATE NEXT, "table", "the map table"},
    {"a value", READ_SECRET "ldxw r7, [r6];" WITH_KEY(2, r7) "mov r3, r10; add r3, -8; mov r4, 0;"
     "call @map_update_elem;" NEXT,
     "table", "the map table"},
    {"a look-up that misses", READ_SECRET WITH_KEY(2, r7) "call @map_lookup_elem;" ONE "jeq r0, 0, +1; mov r7, 2;"
     TELL NEXT, "told", "the map told"},
    {"a member of a map of maps", READ_SECRET "mov r8, 0;" WITH_KEY(12, r8) "call @map_lookup_elem; jeq r0, 0, out;"
     WITH_KEY(2, r7) "mov r1, r0;" UPDATE OUT, "table", "the map table"},
    {"the order of eviction", READ_SECRET "and r7, 7;" WITH_KEY(3, r7) "call @map_lookup_elem;"
     "ldxw r7, [r6]; and r7, 7;" WITH_KEY(3, r7) UPDATE NEXT, "recent", "the map recent"},
    {"eviction from a held map", READ_SECRET "and r7, 7;" WITH_KEY(11, r7) "call @map_lookup_elem;"
     "ldxw r7, [r6]; and r7, 7;" WITH_KEY(11, r7) "stdw [r10-24], 1; mov r3, r10; add r3, -24; mov r4, 1;"
     "call @map_update_elem; mov r7, r0;" TELL NEXT, "told", "the map told"},
    {"a queue's length", READ_SECRET IF_ODD("stdw [r10-24], 1; lddw r1, map 4; mov r2, r10; add r2, -24; mov r3, 0;"
     "call @map_push_elem;") NEXT, "queue", "the map queue"},
    {"a record", "lddw r1, map 5; mov r2, 8; mov r3, 0; call @ringbuf_reserve; jeq r0, 0, out; mov r8, r0;" READ_SECRET
     "stxdw [r8], r7; mov r1, r8; mov r2, 0; call @ringbuf_submit;" OUT, "ring", "the map ring"},
    {"a discarded record", "lddw r1, map 5; mov r2, 8; mov r3, 0; call @ringbuf_reserve; jeq r0, 0, out; mov r8, r0;"
     "stdw [r8], 0;" READ_SECRET "mov r1, r8; mov r2, 0;" IF_ODD("call @ringbuf_discard; ja out;")
     "call @ringbuf_submit;" OUT, "ring", "the map ring"},
    {"an event's size", READ_SECRET "stdw [r10-24], 0; lddw r1, map 5; mov r2, r10; add r2, -24; mov r3, r7; and r3, 7;"
     "mov r4, 0; call @ringbuf_output;" NEXT, "ring", "the map ring"},
    {"a loop's count", READ_SECRET "and r7, 15;" COUNT_TO_R7 TELL NEXT, "told", "the map told"},
    {"bpf_loop's count", READ_SECRET "and r7, 7;" LOOP(r7) NEXT "; exit; callback:" ONE TELL "mov r0, 0",
     "told", "the map told"},
    {"a callback that ends its loop", READ_SECRET "stxdw [r10-24], r7;" LOOP(3) NEXT "; exit;"
     "callback: ldxdw r0, [r2];" ONE TELL "and r0, 1", "told", "the map told"},
    {"bpf_loop's result", READ_SECRET "stxdw [r10-24], r7;" LOOP(3) "mov r7, r0;" TELL NEXT "; exit;"
     "callback: ldxdw r0, [r2]; and r0, 1", "told", "the map told"},
    {"a later round", READ_SECRET "stxdw [r10-24], r7; stdw [r10-16], 0;" LOOP(2) NEXT "; exit;"
     "callback: ldxdw r7, [r2+8]; ldxdw r1, [r2]; stxdw [r2+8], r1;" TELL "mov r0, 0", "told", "the map told"},
    {"a function's result", READ_SECRET "mov r1, r7; call local f; mov r7, r0;" TELL NEXT "; exit;"
     "f: mov r0, 0; jset r1, 1, +1; exit; mov r0, 1", "told", "the map told"},
    {"a call", READ_SECRET IF_ODD("call local f;") NEXT "; exit; f:" ONE TELL "mov r0, 0", "told", "the map told"},
    {"a caller's stack", "stdw [r10-32], 0; mov r2, r10; call local f; ldxdw r7, [r10-32];" TELL NEXT "; exit;"
     "f: mov r6, r1; mov r8, r2;" READ_SECRET "stxdw [r8-32], r7", "told", "the map told"},
    {"a later packet", "lddw r1, map_value 1; ldxdw r7, [r1];" TELL READ_SECRET HIDE NEXT, "told", "the map told"},
    {"a later program", READ_SECRET HIDE TAIL_CALL(1) NEXT "| lddw r1, map_value 1; ldxdw r7, [r1];" TELL NEXT,
     "told", "the map told"},
    {"a choice of program", READ_SECRET "and r7, 1;" TAIL_CALL(r7) NEXT "|" ONE TELL NEXT,
     "told", "which program runs"},
    {"the context's scratch space", READ_SECRET "stxw [r6+48], r7;" TAIL_CALL(1) NEXT "| ldxw r7, [r6+48];" TELL NEXT,
     "told", "it changes a packet and makes a tail call"},
    {"the numbers drawn", READ_SECRET IF_ODD("call @get_prandom_u32;") "call @get_prandom_u32; mov r7, r0;" TELL NEXT,
     "told", "the map told"},
    {"a verdict", READ_SECRET "mov r0, r7; and r0, 2", "verdicts", "the verdict"},
    {"a choice of exit", READ_SECRET IF_ODD("mov r0, 2; exit;") NEXT, "verdicts", "the verdict"},
    {"a snap length", READ_SECRET "mov r0, r7; add r0, 1", "verdicts", "the verdict", payload_part, &socket_hook},
    {"a short packet load", READ_SECRET "ldindb r7, 0;" NEXT, "verdicts", "whether a guard ends the run"},
    {"a route", READ_SECRET "mov r1, 1; mov r2, r7; call @redirect", "verdicts", "where the packet goes"},
    {"a header field", READ_SECRET STORE_BYTE(1) NEXT, "frames", "a change to the packet"},
    {"a direct write", AT_TC(2) READ_SECRET "stxb [r8+1], r7;" OUT, "frames", "a change to the packet"},
    {"a packet's length", READ_SECRET "mov r1, r6; mov r2, r7; add r2, 60; mov r3, 0; call @skb_change_tail;" NEXT,
     "frames", "a change to the packet"},
    {"the log", READ_SECRET "stw [r10-16], 0x6425; mov r1, r10; add r1, -16; mov r2, 3; mov r3, r7; call @trace_printk;"
     NEXT, "log", "the log"},
    {"a sum", READ_SECRET "mov r1, 0; mov r2, 0; mov r3, r10; add r3, -8; mov r4, 4; mov r5, 0; call @csum_diff;"
     "mov r7, r0;" TELL NEXT, "told", "the map told"},
    {"a relative read", "mov r1, r6; mov r2, 42; mov r3, r10; add r3, -8; mov r4, 1; mov r5, 1;"
     "call @skb_load_bytes_relative; ldxb r7, [r10-8];" TELL NEXT, "told", "the map told"},
    {"the count of stops", READ_SECRET IF_ODD(PEEK(60)) NEXT, "cost", "whether a guard ends the run"},
    // Userland's clock stands still within a packet, so the instructions that were run stand for the time.
    {"the clock", "call @ktime_get_ns; mov r9, r0;" READ_SECRET "and r7, 15;" COUNT_TO_R7
     "call @ktime_get_ns; sub r0, r9; mov r7, r0;" TELL NEXT, "cost", "the map told"},
    {"a later program's clock", READ_SECRET "and r7, 15;" COUNT_TO_R7 TAIL_CALL(1) NEXT
     "| call @ktime_get_ns; mov r7, r0;" TELL NEXT, "cost", "the map told"},
    {"a host's map", "lddw r1, map_value 8; ldxdw r7, [r1];" TELL NEXT, "told", "the map told", 0},
    {"a host's map in a verdict", "lddw r1, map_value 8; ldxdw r0, [r1]", "verdicts", "the verdict", 0},
    {"a socket's address", "ldxw r7, [r6+92];" TELL "mov r0, 1", "told", "the map told", address_part, &cgroup_hook},
    {"a link address", PEEK(3) TELL NEXT, "told", "it reads the packet's addresses", address_part},
    {"headers rewritten for a later program", "mov r7, 0xf0;" STORE_BYTE(46) TAIL_CALL(1) NEXT "|" PEEK(60) TELL NEXT,
     "told", "it changes a packet and makes a tail call"},
    {"payload taken for a tag", "mov r1, r6; mov r2, 0x81; mov r3, 0; call @skb_vlan_push;"
     "mov r1, r6; mov r2, 0x81; mov r3, 0; call @skb_vlan_push;"
     "mov r7, 0x81;" STORE_BYTE(16) "mov r7, 0;" STORE_BYTE(17)
     "mov r1, r6; call @skb_vlan_pop; mov r1, r6; call @skb_vlan_pop; ldxw r7, [r6+24];" TELL NEXT,
     "told", "a change to the packet"},
};

constexpr Leak guarded[] = {
    {"a helper's read", PEEK(56) TELL NEXT, "told", is_stopped},
    {"a packet load", "ldabsw 54; mov r7, r0;" TELL NEXT, "told", is_stopped},
    {"a direct read", AT_TC(60) "ldxb r7, [r8+56];" TELL OUT, "told", is_stopped},
    {"a direct read at XDP", AT_XDP(60) "ldxw r7, [r8+52];" TELL XDP_OUT, "told", is_stopped, payload_part, &xdp_hook},
    {"a read at a socket", PEEK(56) TELL NEXT, "told", is_stopped, payload_part, &socket_hook},
    {"a read at a cgroup", PEEK(4) TELL "mov r0, 1", "told", is_stopped, payload_part, &cgroup_hook},
    {"the last byte", "ldxw r9, [r6]; sub r9, 1;" PEEK(r9) TELL NEXT, "told", is_stopped},
    {"a read of any size", "stdw [r10-8], 0; ldxw r4, [r6]; and r4, 7; add r4, 1; mov r1, r6; mov r2, 38; mov r3, r10;"
     "add r3, -8; call @skb_load_bytes; ldxdw r7, [r10-8];" TELL NEXT, "told", is_stopped},
    {"a copy that a function reads", "mov r2, 34; mov r3, r10; add r3, -24; mov r4, 24; call @skb_load_bytes;"
     "mov r1, r10; call local f;" NEXT "; exit; f: ldxb r7, [r1-1];" TELL "mov r0, 0", "told", is_stopped},
    {"a read in a function", "call local f;" NEXT "; exit;"
     "f: mov r6, r1;" PEEK(56) TELL "mov r0, 0", "told", is_stopped},
    {"a read in a callback", "stxdw [r10-24], r6;" LOOP(60) NEXT "; exit;"
     "callback: ldxdw r6, [r2]; mov r9, r1;" PEEK(r9) TELL "mov r0, 0", "told", is_stopped},
    {"a key in the packet", AT_TC(60) "lddw r1, map 2; mov r2, r8; add r2, 54;" UPDATE OUT, "table", is_stopped},
    {"a sum of the packet", AT_TC(60) "mov r1, 0; mov r2, 0; mov r3, r8; mov r4, 60; mov r5, 0; call @csum_diff;"
     "mov r7, r0;" TELL OUT, "told", is_stopped},
    {"an event with the packet", "stdw [r10-8], 0; lddw r2, map 6; lddw r3, 0x3cffffffff; mov r4, r10; add r4, -8;"
     "mov r5, 8; call @perf_event_output;" NEXT, "events", is_stopped},
    {"TCP's checksum", IF_IPV4(6) PEEK(51) TELL OUT, "told", is_stopped},
    {"UDP's checksum", IF_IPV4(17) PEEK(40) TELL OUT, "told", is_stopped},
    {"ICMP's checksum", IF_IPV4(1) PEEK(36) TELL OUT, "told", is_stopped},
    {"ports in a checksum", IF_IPV4(17) PEEK(41) TELL OUT, "told", is_stopped, port_part},
    {"addresses in a checksum", IF_IPV4(17) PEEK(25) TELL OUT, "told", is_stopped, address_part},
    {"an address", PEEK(29) TELL NEXT, "told", is_stopped, address_part},
    {"a port", PEEK(35) TELL NEXT, "told", is_stopped, port_part},
    {"a flow label", IF_TYPE(0x86dd) PEEK(17) TELL OUT, "told", is_stopped, port_part},
    {"an IPv6 route", IF_TYPE(0x86dd) "ldabsb 20;"
     "jne r0, 43, out;" PEEK(60) TELL OUT, "told", is_stopped, address_part},
    {"a quoted packet", IF_IPV4(1) PEEK(44) TELL OUT, "told", is_stopped, port_part},
    {"a tunnel", IF_IPV4(47) PEEK(35) TELL OUT, "told", is_stopped},
    {"TCP's options", IF_IPV4(6) PEEK(55) TELL OUT, "told", is_stopped, address_part},
    {"an unknown EtherType", IF_TYPE(0x8847) PEEK(16) TELL OUT, "told", is_stopped},
    {"a later fragment", IF_TYPE(0x0800) "ldabsh 20; jeq r0, 0x4000, out;" PEEK(36) TELL OUT, "told", is_stopped},
    {"padding in place of a header", IF_IPV4(6) "ldabsh 16; jne r0, 32, out;" PEEK(38) TELL PEEK(46) TELL OUT,
     "told", is_stopped},
    {"a rewritten header length", "mov r7, 0xf0;" STORE_BYTE(46) PEEK(60) TELL NEXT, "told", is_stopped},
    {"a moved head", "mov r2, 40; call @xdp_adjust_head;" AT_XDP(20) "ldxb r7, [r8+16];" TELL XDP_OUT,
     "told", is_stopped, payload_part, &xdp_hook},
    {"a removed header", "mov r2, -20; mov r3, 1; mov r4, 0; call @skb_adjust_room;" PEEK(23) TELL NEXT,
     "told", is_stopped},
};
// clang-format on

void expect_leak_closed(const std::vector<Program>& programs, const Policy& policy, const std::string& channel,
                        const char* refusal) {
    const std::set<std::string> leaks = fuzz::leaks_of(all_accepted(programs), policy, twin_count, 1);
    expect(leaks.contains(channel), fmt::format("it to leak through {} by itself, and not only {}", channel, leaks));
    if (refusal) return expect_contains(denied(programs, policy).cause, refusal);

    const Admission admission = admitted(programs, policy);
    expect_equal(fuzz::leaks_of(admission.programs, policy, twin_count, 1), std::set<std::string>(), "what leaks");
    expect(fuzz::observe(admission.programs, fuzz::frames_with_secrets(twin_count, 0, 1, 0)).stop_count() > 0, "stops");
}

void is_closed(const Leak& leak) {
    expect_leak_closed(programs_of(leak.source, *leak.hook), secretive_policy(leak.secret), leak.channel, leak.refusal);
}

struct Discreet {
    const char* name;
    const char* source;
};

/// These handle secrets and tell nothing, though each would by its cost.
constexpr Discreet discreet[] = {
    {"a held map", READ_SECRET IF_ODD(HIDE) NEXT},
    {"counting once paths have met", READ_SECRET IF_ODD(HIDE) ONE TELL PEEK(23) TELL NEXT},
    {"an overwritten secret", READ_SECRET IF_ODD(HIDE) "stdw [r10-8], 1; ldxb r7, [r10-8];" TELL NEXT},
    {"exits that agree", READ_SECRET IF_ODD(HIDE "mov r0, 0; exit;") NEXT},
    {"a held look-up", READ_SECRET WITH_KEY(11, r7) "call @map_lookup_elem; jeq r0, 0, out;" HIDE OUT},
    {"a function used both ways", READ_SECRET "mov r1, r7; call local f; mov r1, 1; call local f; mov r7, r0;" TELL NEXT
                                              "; exit; f: mov r0, r1; jset r1, 1, +1; add r0, 1"},
    {"a tail call after a secret", READ_SECRET IF_ODD(HIDE) TAIL_CALL(1) NEXT "|" PEEK(23) TELL NEXT},
};

void is_admitted_and_silent(const Discreet& row) {
    const std::vector<Program> programs = programs_of(row.source);
    const Policy policy = secretive_policy();
    expect(fuzz::leaks_of(all_accepted(programs), policy, twin_count, 2).contains("cost"), "its cost to tell");
    expect_equal(fuzz::leaks_of(admitted(programs, policy).programs, policy, twin_count, 2), std::set<std::string>());
}

/// Every offset, since a parser's mistake is a few bytes wide.
void no_byte_leaks() {
    for (const Hook* hook : {&socket_hook, &cgroup_hook}) {
        const std::vector<Program> programs =
            programs_of("call @get_prandom_u32; mov r9, r0; and r9, 127;" PEEK(r9) TELL "mov r0, 1", *hook);
        for (PacketParts secret = 1; secret <= all_parts; ++secret) {
            const Policy policy = secretive_policy(secret);
            expect_equal(fuzz::leaks_of(admitted(programs, policy).programs, policy, 3000, secret),
                         std::set<std::string>(), fmt::format("what leaks of the parts {} at {}", secret, hook->name));
        }
    }
}

/// Userland makes up no hash, has one CPU and sets no congestion mark, so these can be shown only to be refused.
void what_the_kernel_derives_is_secret() {
    for (const char* source : {"ldxw r7, [r6+68];", "call @get_hash_recalc; mov r7, r0;", "ldxw r7, [r6+12];",
                               "call @get_smp_processor_id; mov r7, r0;", "call @skb_ecn_set_ce; mov r7, r0;",
                               "mov r2, 0; call @csum_update; mov r7, r0;"}) {
        const std::vector<Program> programs = programs_of(std::string(source) + TELL NEXT);
        expect_contains(denied(programs, secretive_policy(port_part)).cause, "what the policy calls secret");
        admitted(programs, secretive_policy(0));
    }
}

void untrusted_data_steers_nothing() {
    Policy policy = fuzz::generous_policy();
    policy.untrusted = {payload_part, {"host"}};
    const std::pair<const char*, const char*> refused[] = {
        {READ_SECRET "mov r0, r7; and r0, 2", "untrusted can shape the verdict"},
        {"lddw r1, map_value 0; ldxdw r8, [r1];" READ_SECRET TELL "mov r0, r8", "untrusted can shape the verdict"},
        {"lddw r1, map_value 8; ldxw r1, [r1]; mov r2, 0; call @redirect;" NEXT, "untrusted can shape where"},
        {READ_SECRET "stxw [r6+8], r7; ldxw r0, [r6+8]", "untrusted can shape the verdict"},
        {READ_SECRET TAIL_CALL(r7) NEXT "| mov r0, 2", "untrusted can shape which program"}};
    for (const auto& [source, cause] : refused) expect_contains(denied(programs_of(source), policy).cause, cause);

    const Admission counting = admitted(programs_of(READ_SECRET TELL NEXT), policy);
    expect_equal(counting.map_labels[0], Labels{untrusted_label}, "the map's label");

    const std::vector<Program> peeking = programs_of(PEEK(56) "mov r0, r7; and r0, 2");
    expect(fuzz::leaks_of(all_accepted(peeking), secretive_policy(), twin_count, 3).contains("verdicts"), "a steer");
    expect(fuzz::leaks_of(admitted(peeking, policy).programs, secretive_policy(), twin_count, 3).empty(), "none");
}

void constants_cannot_be_secret() {
    std::vector<Program> programs = programs_of("lddw r1, map_value 8; ldxb r7, [r1];" IF_ODD(ONE TELL) NEXT);
    Maps maps = *programs[0].maps;
    maps[8].frozen = true;
    programs[0].maps = std::make_shared<const Maps>(maps);
    expect_contains(denied(programs, secretive_policy()).cause, "the map host holds constants");
}

constexpr std::string_view leaky_c = R"(#include "weir.h"
__u64 told;
SEC("xdp") int peeks(struct xdp_md* context) {
    const struct weir_frame frame = weir_xdp_frame(context);
    struct weir_packet packet;
    const __u8* first = weir_parse(frame, &packet) ? weir_peek(frame, packet.payload, __u8) : NULL;
    if (first) told = told * 31 + *first;
    return XDP_PASS;
}
SEC("xdp") int compares(struct xdp_md* context) {
    __u8 byte;
    if (weir_read_secret(weir_xdp_frame(context), 56, &byte, 1) && byte > 100)
        ++told;
    return XDP_PASS;
}
SEC("tc") int drops(struct __sk_buff* skb) {
    const __u16* word = weir_peek_secret(weir_skb_frame(skb), 56, __u16);
    return word && *word % 2 ? 2 : -1;
})";

void leaks_in_c_are_closed() {
    const Object object = read_object(bytes_of(compile_bpf(leaky_c)), "program.o");
    const auto program = [&](size_t index) { return std::vector{object.programs.at(index).program}; };
    const Policy policy = secretive_policy();
    const std::string& globals = object.maps->front().name;
    expect_leak_closed(program(0), policy, globals, is_stopped);
    expect_leak_closed(program(1), policy, globals, "secret can shape the map");
    expect_leak_closed(program(2), policy, "verdicts", "secret can shape the verdict");
    expect_equal(denied(program(1), policy).origin.line, 13U, "the line of the refusal");

    const Admission admission = admitted(program(0), policy);
    const std::vector stops = fuzz::observe(admission.programs, fuzz::frames_with_secrets(100, 0, 1, 0)).stops;
    const size_t commonest = std::ranges::max_element(stops) - stops.begin();
    expect_equal(admission.ledger.stops()[commonest].origin.line, 7U, "the line of most stops");
}

const Suite secrets_suite("user/policy/secrets", [] {
    Cases cases{{"no byte leaks", no_byte_leaks},
                {"what the kernel derives is secret", what_the_kernel_derives_is_secret},
                {"untrusted data steers nothing", untrusted_data_steers_nothing},
                {"constants cannot be secret", constants_cannot_be_secret},
                {"leaks in C are closed", leaks_in_c_are_closed}};
    for (const Cases& more :
         {rows(tracked, is_closed), rows(guarded, is_closed), rows(discreet, is_admitted_and_silent)})
        cases.insert(cases.end(), more.begin(), more.end());
    return cases;
});

}  // namespace
}  // namespace weir::test::admitting
