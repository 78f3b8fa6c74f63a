#include "user/filter/logic/routines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "user/filter/literal.hpp"
#include "user/filter/protocols.hpp"
#include "vm/classic/opcodes.hpp"

namespace weir::filter {
namespace {

/// Has the code for `PROTOCOL[0] = 0` return one more than the offset of that byte, which is the last that it reads.
classic::Filter returning_the_offset(classic::Filter filter) {
    const auto read = std::find_if(filter.rbegin(), filter.rend(), classic::reads_packet).base() - 1;
    const classic::Filter ending{{BPF_MISC | BPF_TXA}, {BPF_ALU | BPF_ADD, 0, 0, read->k + 1}, {BPF_RET | BPF_A}};
    std::ranges::copy(ending, read);
    return filter;
}

}  // namespace

bool counts_tags(const classic::Filter& filter) {
    return std::ranges::any_of(filter, [](const classic::Instruction& in) {
        if (BPF_CLASS(in.code) <= BPF_LDX) return BPF_MODE(in.code) == BPF_LEN;
        return in.code == (BPF_JMP | BPF_JEQ) && in.k == tag_types[0];
    });
}

// Unoptimised, because libpcap's optimiser has faults, and refuses a primitive that is never true on the link.
classic::Filter Routines::compile(uint32_t layer, const std::string& words) {
    if (words.size() > max_expression_size)
        throw Refused{fmt::format("it is longer than libpcap's limit of {} characters", max_expression_size)};
    if (!handle_) handle_ = open_file_handle(link_, max_snap_length);
    auto outcome = try_compile(layers_[layer].preamble + words, *handle_, false);
    if (const auto* cause = std::get_if<std::string>(&outcome)) throw Refused{*cause};
    return std::get<classic::Filter>(std::move(outcome));
}

uint32_t Routines::add(uint32_t layer, const std::string& words, View view) {
    if (const auto known = numbers_.find({layer, words}); known != numbers_.end()) return known->second;
    routines_.push_back({compile(layer, "(" + words + ")"), view});
    return numbers_[{layer, words}] = routines_.size() - 1;
}

bool Routines::confuses_protocols() try {
    const auto parts = [](const classic::Instruction& in) { return std::tie(in.code, in.jt, in.jf, in.k); };
    if (!confuses_protocols_)
        confuses_protocols_ = std::ranges::equal(compile(0, "ip"), compile(0, "ip6"), {}, parts, parts);
    return *confuses_protocols_;
} catch (const Refused&) {
    return *(confuses_protocols_ = false);
}

/// IPv4's probe, with its test of the type made always true.
classic::Filter Routines::snap_probe() {
    classic::Filter probe = returning_the_offset(compile(0, "ip[0] = 0"));
    for (classic::Instruction& in : probe)
        if (in.code == (BPF_JMP | BPF_JEQ) && in.k == ETH_P_IP) in.jf = in.jt;
    return probe;
}

void Routines::add_probes(uint32_t layer) {
    if (probes_.contains(layer)) return;
    std::vector<Probe> probes;
    std::string cause;
    for (const std::string name : {"ip", "ip6", "arp", "rarp"}) {
        try {
            probes.push_back({keyword_named(name)->ether_type, returning_the_offset(compile(layer, name + "[0] = 0"))});
        } catch (const Refused& refused) {
            cause = refused.cause;  // MPLS, for one, cannot carry ARP.
        }
    }
    if (probes.empty()) throw Refused{cause};
    probes_[layer] = std::move(probes);
}

}  // namespace weir::filter
