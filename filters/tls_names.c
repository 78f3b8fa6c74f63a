// Reports the server name in each TLS ClientHello, on any port, and keeps only those packets.
#include "weir.h"

/// Where the payload is secret, a verdict may not tell which packets are hellos. Then set this, to keep them all.
const volatile bool keep_all = false;

enum { max_extensions = 32, name_size = 256 };
enum { drop = 0, keep = -1 };

struct hello {
    struct weir_flow flow;
    char server_name[name_size];  ///< Zeros follow it.
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 20);
} hellos SEC(".maps");

/// Keeps the type in the object, so that events can be decoded.
const struct hello* hello_type;

/// Names that found the ring full.
__u64 lost;

/// A record's header, and a ClientHello as far as its first field of variable length (RFC 8446 sections 5.1 and 4.1.2).
struct hello_start {
    __u8 content_type;
    __u8 major_version;
    __u8 minor_version;
    __u8 record_length[2];
    __u8 message_type;
    __u8 message_length[3];
    __u8 client_version[2];
    __u8 random[32];
};

struct extension {
    __be16 type;
    __be16 length;
};

/// RFC 6066 section 3. The list never has more than one entry.
struct __attribute__((packed)) name_list {
    __be16 list_length;
    __u8 name_type;
    __be16 name_length;
};

static __always_inline bool starts_hello(struct weir_frame frame, __u32 at) {
    enum { handshake = 22, client_hello = 1 };
    const struct hello_start* start = weir_peek_secret(frame, at, struct hello_start);
    return start && start->content_type == handshake && start->major_version == 3 &&
           start->message_type == client_hello;
}

/// Steps over a field that starts with its length, in one byte or two.
static __always_inline bool skip_field(struct weir_frame frame, __u32* at, __u32 length_size) {
    const __be16* length = weir_peek_secret(frame, *at, __be16);
    if (!length) return false;
    *at += length_size + (length_size == 1 ? bpf_ntohs(*length) >> 8 : bpf_ntohs(*length));
    return true;
}

/// Where the content of the server_name extension is, or 0. `at` is the offset of the session's id.
static __noinline __u32 find_name_list(struct __sk_buff* skb, __u32 at) {
    enum { server_name = 0, session_id = 1, cipher_suites = 2, compression_methods = 1 };
    const struct weir_frame frame = weir_skb_frame(skb);
    if (!skip_field(frame, &at, session_id) || !skip_field(frame, &at, cipher_suites) ||
        !skip_field(frame, &at, compression_methods))
        return 0;

    __u32 end = at;
    if (!skip_field(frame, &end, sizeof(__be16))) return 0;
    at += sizeof(__be16);
    __u32 found = 0;
    for (int i = 0; i < max_extensions && at < end && !found; ++i) {
        const struct extension* extension = weir_peek_secret(frame, at, struct extension);
        if (!extension) break;
        at += sizeof *extension;
        if (extension->type == bpf_htons(server_name)) found = at;
        at += bpf_ntohs(extension->length);
    }
    return found;
}

static __always_inline int report_name(struct __sk_buff* skb) {
    enum { host_name = 0 };
    const struct weir_frame frame = weir_skb_frame(skb);
    struct weir_packet packet;
    if (!weir_parse(frame, &packet) || !weir_has_header(&packet, IPPROTO_TCP)) return drop;
    const __u64 session = packet.payload + sizeof(struct hello_start);
    if (session > packet.end || !starts_hello(frame, packet.payload)) return drop;

    const __u32 at = find_name_list(skb, session);
    if (at == 0) return drop;
    const struct name_list* list = weir_peek_secret(frame, at, struct name_list);
    if (!list || list->name_type != host_name) return drop;
    const __u64 length = bpf_ntohs(list->name_length);
    if (length == 0 || length >= name_size || at + sizeof *list + length > packet.end) return drop;

    struct hello* hello = bpf_ringbuf_reserve(&hellos, sizeof *hello, 0);
    if (!hello) {
        weir_count(&lost, 1);
        return keep;
    }
    *hello = (struct hello){.flow = packet.flow};
    if (!weir_read_secret(frame, at + sizeof *list, hello->server_name, weir_clamp_size(length, name_size))) {
        bpf_ringbuf_discard(hello, 0);
        return drop;
    }
    bpf_ringbuf_submit(hello, 0);
    return keep;
}

SEC("socket")
int extract_tls_names(struct __sk_buff* skb) {
    const int verdict = report_name(skb);
    return keep_all ? keep : verdict;
}

WEIR_LICENSE;
