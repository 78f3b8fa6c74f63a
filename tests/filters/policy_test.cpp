// The programs do under a policy that hides the payload what they do without one.
#include <fmt/ranges.h>

#include <utility>

#include "tests/filters/filter.hpp"
#include "tests/support/clang.hpp"
#include "tests/support/test.hpp"
#include "tests/user/policy/admission_rig.hpp"

namespace weir::test::filters {
namespace {

using admitting::admitted;
using admitting::all_accepted;

struct Governed {
    const char* name;
    Actions actions = observes;
    Policy::Names held;
    std::vector<std::string> settings;
};

std::vector<Governed> governed() {
    return {{"blocklist", drops},
            {"flows"},
            {"retransmits"},
            {"syn_limit", drops},
            {"talkers"},
            {"tripwire"},
            {"dns_names", observes, {"queries", ".bss"}},
            {"tls_names", observes, {"hellos", ".bss"}, {"keep_all=1"}},
            {"checksums", observes, {"outcomes"}, {"drop_bad=0"}}};
}

std::vector<Frame> assorted_frames() {
    std::vector frames(generated_traffic().begin(), generated_traffic().begin() + 2000);
    for (const Envelope& envelope : all_envelopes()) {
        frames.push_back(udp_frame(envelope, dns_message({"a", "example"})));
        frames.push_back(tcp_frame(envelope, {.data = client_hello("a.example", 3)}));
    }
    for (Frame cut = tcp_frame(over_ipv6({IPPROTO_DSTOPTS})); cut.size() >= 14; cut.pop_back()) frames.push_back(cut);
    return frames;
}

void expect_unchanged(const std::vector<Program>& programs, const Policy& policy) {
    const std::vector<Frame> frames = assorted_frames();
    const Admission admission = admitted(programs, policy);
    const fuzz::Observation before = fuzz::observe(all_accepted(programs), frames);
    const fuzz::Observation after = fuzz::observe(admission.programs, frames, {.counts_cost = false});
    for (size_t stop = 0; stop < after.stops.size(); ++stop)
        expect_equal(after.stops[stop], 0U,
                     fmt::format("stops at line {}", admission.ledger.stops()[stop].origin.line));
    fuzz::require_same_results(after, before, *programs[0].hook);
    if (policy.held.empty()) expect_equal(after.account.spent, before.cost, "the ledger");
    expect_equal(fuzz::leaks_of(admission.programs, policy, 200, 1), std::set<std::string>(), "what leaks");
}

void is_unchanged(const Governed& row) {
    const std::vector<Program> programs = admitting::shipped(row.name, row.settings);
    Policy policy{.hooks = programs[0].hook->bit, .actions = row.actions};
    if (!row.held.empty()) expect_contains(admitting::denied(programs, policy).cause, "secret can shape the map");
    policy.held = row.held;
    expect_unchanged(programs, policy);
    if (row.held.empty()) return;
    for (const std::string& map : std::exchange(policy.held, {})) policy.released[map] = {"owner"};
    admitted(programs, policy);
}

/// It adjusts checksums, which are derived from the payload.
void rewriting_needs_no_secrets() {
    expect_unchanged(admitting::shipped("rewrite"), {.hooks = at_xdp, .actions = modifies, .secret = {}});
}

constexpr std::string_view at_every_hook = R"(#include "weir.h"
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, struct weir_flow);
    __type(value, __u64);
} flows SEC(".maps");
static __always_inline void count(struct weir_frame frame, struct weir_packet* packet, bool parsed) {
    if (!parsed || !weir_parse_transport(frame, packet)) return;
    const struct weir_flow flow = packet->flow;
    __u64* total = weir_find_or_add(&flows, &flow, &(__u64){0});
    if (total) weir_count(total, packet->tcp_sequence + packet->tcp_flags + 1);
}
SEC("socket") int at_socket(struct __sk_buff* skb) {
    struct weir_packet packet;
    count(weir_skb_frame(skb), &packet, weir_parse_ip(weir_skb_frame(skb), &packet));
    return -1;
}
SEC("tc") int at_tc(struct __sk_buff* skb) {
    const struct weir_frame frame = {true, (void*)(long)skb->data, (void*)(long)skb->data_end, skb};
    struct weir_packet packet;
    count(frame, &packet, weir_parse_ip(frame, &packet));
    return 0;
}
SEC("cgroup_skb/ingress") int at_cgroup(struct __sk_buff* skb) {
    const struct weir_frame frame = weir_skb_frame(skb);
    struct weir_packet packet = {0};
    count(frame, &packet, skb->protocol == bpf_htons(ETH_P_IP) ? weir_parse_ipv4(frame, &packet)
                          : skb->protocol == bpf_htons(ETH_P_IPV6) && weir_parse_ipv6(frame, &packet));
    return 1;
})";

void headers_can_be_read_at_every_hook() {
    const Object object = read_object(bytes_of(compile_bpf(at_every_hook)), "program.o");
    for (const Object::Entry& entry : object.programs)
        expect_unchanged({entry.program}, {.hooks = entry.program.hook->bit, .actions = observes});
}

const Suite policy_suite("filters/policy", [] {
    Cases cases = rows(governed(), is_unchanged);
    cases.push_back({"rewriting needs no secrets", rewriting_needs_no_secrets});
    cases.push_back({"headers can be read at every hook", headers_can_be_read_at_every_hook});
    return cases;
});

}  // namespace
}  // namespace weir::test::filters
