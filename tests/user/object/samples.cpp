#include "tests/user/object/samples.hpp"

#include <map>

#include "tests/support/test.hpp"

namespace weir::test {
namespace {

constexpr std::string_view modern = R"(
char licence[] SEC("license") = "Dual BSD/GPL";
enum mode { quiet, loud };
const volatile __u16 limit = 10;
const volatile enum mode mode = quiet;
const volatile char label[8] = "default";
const volatile __be32 server = 0;
__u64 seen, dropped;
__u32 started = 7;
static __u32 spare SEC(".data.extra") = 9;

struct guarded { __u64 count; struct bpf_spin_lock lock; };
struct {
    __uint(type, BPF_MAP_TYPE_HASH); __uint(max_entries, 64); __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u32); __type(value, struct guarded); __uint(pinning, LIBBPF_PIN_BY_NAME);
} counts SEC(".maps");
struct table { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 2); __type(key, __u32); __type(value, __u64); };
struct table first SEC(".maps"), second SEC(".maps");
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS); __uint(max_entries, 4); __type(key, __u32); __array(values, struct table);
} tables SEC(".maps") = {.values = {[0] = &second, [3] = &first}};
struct { __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); __uint(key_size, 4); __uint(value_size, 4); } events SEC(".maps");
struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 5000); } ring SEC(".maps");

static __noinline int leaf(int n) { return n + spare++; }
__noinline int branch(int n) { return leaf(n) * limit; }
__noinline int unreached(int n) { return n * 12345; }
static long each_round(__u32 i, void *data) { dropped += leaf(i); return 0; }

SEC("xdp") int plain(struct xdp_md *context) { return XDP_PASS; }
SEC("xdp") int caller(struct xdp_md *context) {
    __u32 key = context->rx_queue_index;
    seen += started;
    if (!bpf_map_lookup_elem(&counts, &key)) return branch(key);
    bpf_loop(4, each_round, 0, 0);
    return leaf(mode + label[1] + server);
}
SEC("tc") int nested(struct __sk_buff *skb) {
    __u32 key = 0;
    return bpf_map_lookup_elem(&tables, &key) ? branch(skb->len) : 0;
}
)";

constexpr std::string_view legacy = R"(
struct short_def { __u32 type, key, value, entries, flags; };
struct sample_def { __u32 type, key, value, entries, flags, inner, node; };
struct iproute_def { __u32 type, key, value, entries, flags, id, pinning, inner_id, inner_key; };
struct short_def plain SEC("maps") = {BPF_MAP_TYPE_HASH, 4, 8, 100, BPF_F_NO_PREALLOC};
struct sample_def by_index SEC("maps/a") = {BPF_MAP_TYPE_HASH_OF_MAPS, 4, 4, 2, 0, 0};
struct iproute_def jumps SEC("maps/b") = {BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 32, 0, 2, 2};
struct iproute_def inner SEC("maps/b") = {BPF_MAP_TYPE_ARRAY, 4, 4, 1, 0, 7, 0, 0, 3};
struct iproute_def by_id SEC("maps/b") = {BPF_MAP_TYPE_ARRAY_OF_MAPS, 4, 4, 4, 0, 0, 0, 7};
struct ____btf_map_plain { __u32 key; __u64 value; } ____btf_map_plain SEC(".maps.plain");

#define NAMED(section, name) SEC(section) int name(void *context) { return 0; }
NAMED("xdp1", numbered) NAMED("xdp_foo", suffixed) NAMED("xdp.frags", frags) NAMED("classifier", classify)
NAMED("action", act) NAMED("tcx/ingress", tcx) NAMED("tc/entry", entry) NAMED("?tc", optional)
NAMED("socket1", socket_one) NAMED("socket/0", socket0) NAMED("filter", sift) NAMED("cgroup_skb/egress", egress)
NAMED("cgroup/skb", cgroup) NAMED("cgroup/connect4", connect) NAMED("kprobe/f", kprobe) NAMED("sockops", operations)
NAMED("fentry.s/f", fentry) NAMED("xdp/devmap", forwarded) NAMED("2/0x10", tail)

SEC("a") int typed(struct xdp_md *context) { return 0; }
SEC("b") int other_typed(struct bpf_sock_ops *context) { return 0; }
SEC("c") int by_helper(void *context) { return bpf_xdp_adjust_head(context, 1); }
SEC("d") int by_data(__u32 *context) { return *(__u8 *)(long)context[0]; }
SEC("e") int by_offset(void *context) { return ((struct __sk_buff *)context)->remote_port; }
SEC("filter") int redirects(void *context) { return bpf_clone_redirect(context, 1, 0); }
SEC("f") int jumper(void *context) { bpf_tail_call(context, &jumps, 16); return 0; }
)";

constexpr std::string_view core = R"(
#include <bpf/bpf_core_read.h>
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct __sk_buff___few { __u32 cb[5]; __u32 mark; __u32 invented; };
struct iphdr { __u8 version : 4; __u64 ttl; union { struct { __be32 daddr; }; }; __s64 id; };
struct tcphdr { __u8 fin : 1, syn : 1; };
struct in6_addr { union { __be32 u6_addr32[4]; } in6_u; };
struct ipv6hdr { struct in6_addr daddr; };
struct task_struct { int pid; };
#pragma clang attribute pop
#define READ(name, type, what) SEC("tc") long name(struct type *it) { return what; }
READ(mark, __sk_buff___few, it->mark)
READ(element, __sk_buff___few, it->cb[2])
READ(anonymous, iphdr, it->daddr)
READ(narrowed, iphdr, it->ttl)
READ(deep, ipv6hdr, it->daddr.in6_u.u6_addr32[3])
READ(syn, tcphdr, it->syn)
READ(version_shift, iphdr, __builtin_preserve_field_info(it->version, BPF_FIELD_LSHIFT_U64))
READ(size, iphdr, bpf_core_type_size(struct iphdr))
READ(exists, __sk_buff___few, bpf_core_field_exists(it->mark))
READ(absent, __sk_buff___few, bpf_core_field_exists(it->invented))
READ(guarded, __sk_buff___few, bpf_core_field_exists(it->invented) ? it->invented : 0)
READ(bit_macro, iphdr, BPF_CORE_READ_BITFIELD(it, version))
READ(moved_bits, iphdr, it->version)
READ(signed_narrowed, iphdr, it->id)
READ(unguarded, __sk_buff___few, it->invented)
static __noinline int pid_of(struct task_struct *task) { return task->pid; }
READ(task, task_struct, pid_of(it))

extern int LINUX_KERNEL_VERSION __kconfig;
extern int kernel_function(int) __ksym;
int misplaced SEC("elsewhere");
READ(kconfig, iphdr, LINUX_KERNEL_VERSION)
READ(kfunc, iphdr, kernel_function(1))
READ(stray, iphdr, misplaced)
SEC("tc") int forged(void *context) { asm volatile(".quad 0x0000006300005118, 0" ::: "r1"); return 0; }

int callee(struct xdp_md *context);
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY); __uint(max_entries, 3); __type(key, __u32); __array(values, int(void *));
} jumps SEC(".maps") = {.values = {[2] = (void *)callee}};
SEC("xdp") int callee(struct xdp_md *context) { return XDP_DROP; }
)";

}  // namespace

std::string compile_with_headers(std::string_view source, const Clang& clang) {
    return compile_bpf(fmt::format("#include <linux/bpf.h>\n#include <bpf/bpf_helpers.h>\n{}", source), clang);
}

const std::string& sample_bytes(ObjectSample sample, const std::string& compiler) {
    constexpr std::string_view sources[] = {modern, legacy, core};
    static std::map<std::pair<ObjectSample, std::string>, std::string> compiled;
    std::string& bytes = compiled[{sample, compiler}];
    if (bytes.empty()) bytes = compile_with_headers(sources[static_cast<size_t>(sample)], {compiler});
    return bytes;
}

Object object_from(std::string_view bytes, const ObjectOptions& options) {
    return read_object(bytes_of(bytes), "sample.o", options);
}

const Object::Entry& program_named(const Object& object, std::string_view name) {
    for (const Object::Entry& entry : object.programs)
        if (entry.program.name == name) return entry;
    fail_test(fmt::format("there is no program {}", name));
}

const MapSpec& map_named(const Object& object, std::string_view name) {
    for (const MapSpec& map : *object.maps)
        if (map.name == name) return map;
    fail_test(fmt::format("there is no map {}", name));
}

}  // namespace weir::test
