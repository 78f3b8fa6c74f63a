// Small programs in assembly, and what admitting them makes.
#pragma once

#include "tools/fuzz/oracle/policies.hpp"

// Pieces of programs. Each finds the context in r6, and gives or takes its byte in r7.
#define LOAD_BYTE(offset, mark)                                                                            \
    "stdw [r10-8], 0; mov r1, r6; mov r2, " #offset "; mov r3, r10; add r3, -8; mov r4, 1; mov r5, " #mark \
    ";"                                                                                                    \
    "call @skb_load_bytes; ldxb r7, [r10-8];"
#define PEEK(offset) LOAD_BYTE(offset, 0)
#define READ_SECRET LOAD_BYTE(56, 0x5ec2e7)
#define FOLD_INTO(map) "lddw r1, map_value " #map "; ldxdw r2, [r1]; mul r2, 31; add r2, r7; stxdw [r1], r2;"
#define TELL FOLD_INTO(0)
#define HIDE FOLD_INTO(1)
#define WITH_KEY(map, key) "stxw [r10-16], " #key "; lddw r1, map " #map "; mov r2, r10; add r2, -16;"
#define TAIL_CALL(index) "mov r1, r6; lddw r2, map 7; mov r3, " #index "; call @tail_call;"
/// The assembler takes no label for a callback, so `programs_of` turns these two jumps into the load of its address.
#define LOOP(count) "mov r1, " #count "; ja32 callback; ja +0; mov r3, r10; add r3, -24; mov r4, 0; call @loop;"
#define IF_ODD(code) "jset r7, 1, +1; ja even;" code "even:"
#define NEXT "mov r0, -1"

namespace weir::test::admitting {

/// The sources are as `rig_program` takes them, with "|" between programs. They are named "0", "1" and so on, and the
/// program array has each at that index. The maps are:
///
///     0 told, global      3 recent, LRU     6 events, perf     9 locked, array    12 tables, of "table"
///     1 vault, global     4 queue           7 programs        10 held_ring
///     2 table, hash       5 ring            8 host, global    11 held_recent, LRU
std::vector<Program> programs_of(std::string_view sources, const Hook& hook = tc_hook, bool first_is_target = false);

/// As `generous_policy`, but those parts and the map "host" are secret, and "vault" and those named "held_" are held.
Policy secretive_policy(PacketParts secret = payload_part);

std::vector<Verified> all_accepted(const std::vector<Program>& programs);
/// These fail the test on the other outcome.
Admission admitted(const std::vector<Program>& programs, const Policy& policy, const AdmissionOptions& options = {});
Refusal denied(const std::vector<Program>& programs, const Policy& policy);

/// The first program of an object that was built from filters/.
std::vector<Program> shipped(const std::string& name, std::vector<std::string> settings = {});

}  // namespace weir::test::admitting
