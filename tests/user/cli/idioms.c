// Ways that people write loops and checks. Each program is safe, and must be accepted however it is compiled.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define PACKET(context) __u8 *data = (__u8*)(long)(context)->data, *end = (__u8*)(long)(context)->data_end
#define ROLLED _Pragma("clang loop unroll(disable)")

__u32 totals[64];
__u8 copy[256];

SEC("xdp")
int count_up(struct xdp_md* context) {
    ROLLED for (int i = 0; i < 64; ++i) totals[i] += context->rx_queue_index;
    return XDP_PASS;
}

SEC("xdp")
int count_down(struct xdp_md* context) {
    ROLLED for (int i = 63; i >= 0; i -= 3) totals[i] += context->rx_queue_index;
    return XDP_PASS;
}

SEC("xdp")
int count_to_a_variable(struct xdp_md* context) {
    const __u32 count = context->rx_queue_index;
    if (count > 64) return XDP_DROP;
    ROLLED for (__u32 i = 0; i < count; ++i) totals[i] += i;
    return XDP_PASS;
}

SEC("xdp")
int count_down_from_a_variable(struct xdp_md* context) {
    ROLLED for (__u32 left = context->rx_queue_index & 63; left > 0; --left) totals[left] += left;
    return XDP_PASS;
}

SEC("xdp")
int step_a_pointer(struct xdp_md* context) {
    __u32* const stop = totals + (context->rx_queue_index & 63);
    ROLLED for (__u32* total = totals; total != stop; ++total)* total = *total * 3 + 1;
    return XDP_PASS;
}

SEC("xdp")
int nest(struct xdp_md* context) {
    ROLLED for (int i = 0; i < 8; ++i) ROLLED for (int j = 0; j <= i; ++j) totals[8 * i + j] += totals[j];
    return XDP_PASS;
}

SEC("xdp")
int walk_to_the_end(struct xdp_md* context) {
    PACKET(context);
    __u32 sum = 0;
    for (__u32* word = (__u32*)data; (__u8*)(word + 1) <= end; ++word) sum += *word;
    return sum & 1 ? XDP_PASS : XDP_DROP;
}

SEC("xdp")
int copy_what_there_is(struct xdp_md* context) {
    PACKET(context);
    ROLLED for (int i = 0; i < 256 && data + i + 1 <= end; ++i) copy[i] = data[i];
    return XDP_PASS;
}

SEC("xdp")
int parse_tcp_options(struct xdp_md* context) {
    PACKET(context);
    if (data + 54 > end) return XDP_PASS;
    __u8* const options_end = data + 34 + (data[46] >> 4) * 4;
    ROLLED for (__u8* option = data + 54; option < options_end && option + 2 <= end;) {
        if (option[0] == 0) break;
        if (option[0] == 1) {
            ++option;
            continue;
        }
        const __u8 size = option[1];
        if (size < 2) return XDP_DROP;
        if (option[0] == 2 && option + 4 <= end) totals[option[2] & 63]++;
        option += size;
    }
    return XDP_PASS;
}

SEC("xdp")
int correlate_branches(struct xdp_md* context) {
    PACKET(context);
    const __u32 queue = context->rx_queue_index;
    __u8* header = 0;
    if (queue < 1) {
        if (data + 14 > end) return XDP_DROP;
        header = data;
    }
    totals[1] += bpf_get_prandom_u32();
    return queue < 1 ? header[13] & 3 : XDP_PASS;
}

SEC("xdp")
int check_a_signed_result(struct xdp_md* context) {
    const int index = (int)bpf_get_prandom_u32();
    if (index < 0 || index >= 64) return XDP_DROP;
    return totals[index] & 3;
}

SEC("xdp")
int check_the_length(struct xdp_md* context) {
    PACKET(context);
    if (end - data < 14) return XDP_DROP;
    return data[13] & 3;
}

static long add_one(__u32 index, void* sum) {
    *(__u32*)sum += totals[index & 63];
    return *(__u32*)sum > 1000;
}

SEC("xdp")
int call_back(struct xdp_md* context) {
    __u32 sum = 0;
    bpf_loop(1 << 20, add_one, &sum, 0);
    return sum & 3;
}
