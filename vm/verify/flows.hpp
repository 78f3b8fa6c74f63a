// Information flow: what secrets, and data that is not trusted, can shape.
//
// A label on a value would not do, since the verifier follows paths apart, and a secret also speaks through the path
// that was not taken. So this is a pass of its own, which joins all paths and takes from the proof only where each
// access goes and which branches are dead.
#pragma once

#include "vm/verify/survey.hpp"

namespace weir {

/// A set of these is their bits together.
enum Label : uint8_t { secret_label = 1, untrusted_label = 2 };
using Labels = uint8_t;

/// `r5 = secret_read_mark`, just before a call that reads the packet's bytes, says that the program means to read a
/// secret. The helper ignores it. kernel/weir.h has the same number.
constexpr int32_t secret_read_mark = 0x5ec2e7;

/// Whether the instruction calls bpf_skb_load_bytes or bpf_xdp_load_bytes, and then whether it has that mark.
bool is_packet_read(const Instruction& instruction);
bool is_marked_read(const Code& code, Pc pc);

struct FlowRules {
    enum class MapRule : uint8_t { public_only, may_hold_secrets, counts_stops };

    PacketParts secret = 0;
    PacketParts untrusted = 0;
    std::vector<MapRule> maps;  ///< By `MapIndex`.
};

/// The labels of all that outlasts a run. Programs that share maps share these.
struct Stores {
    std::vector<Labels> maps;  ///< By `MapIndex`.
    Labels packet = 0;         ///< What was written to it, or to its context.
    Labels clock = 0;          ///< What has shaped how long a run took to reach a tail call.
    Labels random = 0;         ///< Each number that is drawn tells how many were drawn before it.

    bool operator==(const Stores&) const = default;
};

/// Adds to `stores` what the program can put there, and returns the labels of all that it handles. Throws a `Refusal`
/// if a secret can shape anything but a map that may hold one, or untrusted data can shape a packet's fate. Repeat it
/// over the programs that share `stores` until those stay the same.
///
/// It takes a read of the packet without the mark to be public, so `confine` must have guarded those.
Labels trace_flows(const Surveyed& program, const FlowRules& rules, Stores& stores);

}  // namespace weir
