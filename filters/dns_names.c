// Counts DNS queries over UDP by the name that they ask about.
#include "weir.h"

const volatile __u16 dns_port = 53;

enum { name_size = 128, max_label = 63 };

/// In lower case, with dots between its labels and zeros after them.
struct name {
    char text[name_size];
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct name);
    __type(value, __u64);
} queries SEC(".maps");

/// Queries whose name is too long, malformed or cut short.
__u64 unreadable;

/// RFC 1035 section 4.1.1.
struct dns_header {
    __be16 id;
    __be16 flags;
    __be16 questions;
    __be16 records[3];
};

static __always_inline bool is_query(const struct dns_header* header) {
    enum { response_and_opcode = 0xf800 };
    return !(header->flags & bpf_htons(response_and_opcode)) && header->questions != 0;
}

static __always_inline char lower_case(__u8 letter) { return (__u8)(letter - 'A') < 26 ? letter | 0x20 : letter; }

/// Zero ends a name. Larger numbers point to an earlier name, and a first question has none.
static __always_inline bool is_label(__u8 length) { return length > 0 && length <= max_label; }

/// Each label follows its length, so the text is the same bytes one place earlier, with dots for lengths.
static __noinline bool read_name(struct xdp_md* context, __u32 offset, __u64 available, struct name* name) {
    __u8 labels[name_size + 8] __attribute__((aligned(8)));
    __builtin_memset(labels, 0xff, sizeof labels);  // No label is this long, so a name that is cut short is refused.
    if (available == 0 ||
        !weir_read_secret(weir_xdp_frame(context), offset, labels, weir_clamp_size(available, sizeof labels)))
        return false;

    __u8 length = labels[0];
    __u64 left = length;
    for (__u64 i = 0; i < name_size && is_label(length); ++i) {
        const __u8 byte = labels[i + 1];
        if (left-- > 0) {
            name->text[i] = lower_case(byte);
        } else {
            left = length = byte;
            if (length != 0) name->text[i] = '.';
        }
    }
    return length == 0;
}

SEC("xdp")
int count_dns_names(struct xdp_md* context) {
    const struct weir_frame frame = weir_xdp_frame(context);
    struct weir_packet packet;
    if (!weir_parse(frame, &packet) || !weir_has_header(&packet, IPPROTO_UDP)) return XDP_PASS;
    if (packet.flow.dst_port != bpf_htons(dns_port)) return XDP_PASS;

    struct dns_header header;
    const __u64 question = packet.payload + sizeof header;
    if (question > packet.end || !weir_read_secret(frame, packet.payload, &header, sizeof header)) return XDP_PASS;
    if (!is_query(&header)) return XDP_PASS;

    struct name name = {0};
    __u64* count = &unreadable;
    if (read_name(context, question, packet.end - question, &name))
        count = weir_find_or_add(&queries, &name, &(__u64){0});
    if (count) weir_count(count, 1);
    return XDP_PASS;
}

WEIR_LICENSE;
