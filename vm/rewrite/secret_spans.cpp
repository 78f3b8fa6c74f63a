// In the parser, r6 is the context, r7 the offset of the next header, r8 its protocol, and r9 where the IP packet ends.
// `rest` moves on as each header is understood, so giving up is only a jump to `done`.

#include "vm/rewrite/secret_spans.hpp"

#include <fmt/args.h>
#include <fmt/format.h>
#include <linux/bpf.h>

namespace weir {
namespace {

/// Reads {size} bytes at r7 + {at}.
constexpr std::string_view read_header = R"(
    mov r1, r6; mov r2, r7; add r2, {at}; mov r3, r10; add r3, {buffer}; mov r4, {size}; call {reader}
    jne r0, 0, done
)";

/// What follows the IP packet is secret, so it must not decide where the secrets are.
constexpr std::string_view within_ip_packet = "mov r2, r7; add r2, {end}; jgt r2, r9, done";

constexpr std::string_view ethernet = R"(
    stw [r10{link_end:+}], 12
    mov r7, 14; stxw [r10{rest:+}], r7
)";

constexpr std::string_view ether_type = R"(
    {read_type}
    ldxh r8, [r10{buffer:+}]; be16 r8
    jeq r8, 0x0800, ipv4; jeq r8, 0x86dd, ipv6
)";

constexpr std::string_view vlan_tag = R"(
    jeq r8, 0x8100, +2; jeq r8, 0x88a8, +1; jne r8, 0x9100, done
    add r7, 4; stxw [r10{rest:+}], r7
)";

constexpr std::string_view bare_ip = R"(
    mov r7, 0
    ldxw r8, [r6+{protocol}]; be16 r8
    jeq r8, 0x0800, ipv4; jeq r8, 0x86dd, ipv6
)";

// The header's checksum comes just before the addresses, and options, which can hold more of them, just after. A
// length of 0 is a packet that the device will cut into segments.
constexpr std::string_view ipv4_header = R"(
    ja done
ipv4:
    {read_ip}
    mov r0, r7; add r0, 1; stxw [r10{rest:+}], r0
    ldxb r1, [r10{buffer:+}]; jlt r1, 0x45, done; jgt r1, 0x4f, done
    and r1, 15; lsh r1, 2
    mov r0, r10; add r0, {buffer}
    ldxh r2, [r0+2]; be16 r2; jeq r2, 0, +4; jge r2, r1, +1; mov r2, r1; mov r9, r7; add r9, r2
    mov r2, r7; add r2, 10; stxw [r10{addresses:+}], r2
    add r7, r1; stxw [r10{addresses_end:+}], r7; stxw [r10{rest:+}], r7
    ldxh r2, [r0+6]; be16 r2; jset r2, 0x1fff, done
    ldxb r8, [r0+9]
    ja transport
)";

// A flow label is usually a hash of the addresses and ports.
constexpr std::string_view ipv6_header = R"(
ipv6:
    {read_ip}
    mov r2, r7; add r2, 1; stxw [r10{rest:+}], r2
    mov r0, r10; add r0, {buffer}
    ldxb r1, [r0]; rsh r1, 4; jne r1, 6, done
    stxw [r10{flow_label:+}], r2; add r2, 3; stxw [r10{flow_label_end:+}], r2
    add r7, 8; stxw [r10{addresses:+}], r7; add r7, 32; stxw [r10{addresses_end:+}], r7
    ldxh r2, [r0+4]; be16 r2; jeq r2, 0, +2; mov r9, r7; add r9, r2
    ldxb r8, [r0+6]
)";

// Routes and options can hold addresses. One span runs from the first such body to the end of the last.
constexpr std::string_view extension_header = R"(
    stxw [r10{rest:+}], r7
    jeq r8, 0, +3; jeq r8, 43, +2; jeq r8, 44, +1; jne r8, 60, transport
    {read_extension}
    mov r0, r10; add r0, {buffer}
    mov r1, r8; ldxb r8, [r0]; add r7, 8
    jne r1, 44, +5
    stxw [r10{rest:+}], r7; ldxh r2, [r0+2]; be16 r2; jset r2, 0xfff8, done; ja +9
    ldxw r2, [r10{extensions:+}]; jne r2, 0, +3; mov r2, r7; sub r2, 4; stxw [r10{extensions:+}], r2
    ldxb r1, [r0+1]; lsh r1, 3; add r7, r1; stxw [r10{extensions_end:+}], r7
)";

// r1 is how much of the header is public, and r2 where its checksum is. What follows ICMP's can quote another packet.
constexpr std::string_view transport_header = R"(
transport:
    stxw [r10{rest:+}], r7
    mov r1, {icmp_size}; mov r2, 2; jeq r8, 1, summed; jeq r8, 58, summed
    mov r1, 8; mov r2, 6; jeq r8, 17, ported
    jne r8, 6, done
    {read_data_offset}
    ldxb r1, [r10{buffer:+}]; rsh r1, 4; lsh r1, 2; jlt r1, 20, done
    jeq r1, 20, +6; mov r0, r7; add r0, 20; stxw [r10{options:+}], r0
    mov r0, r7; add r0, r1; stxw [r10{options_end:+}], r0
    mov r2, 16
ported:
    stxw [r10{ports:+}], r7; mov r0, r7; add r0, 4; stxw [r10{ports_end:+}], r0
    {payload}
summed:
    add r2, r7; stxw [r10{checksum:+}], r2; add r2, 2; stxw [r10{checksum_end:+}], r2
    add r1, r7; stxw [r10{rest:+}], r1
done:
    ldxw r0, [r10{rest:+}]; jle r0, r9, +1; stxw [r10{rest:+}], r9
)";

constexpr int32_t far_away = 1 << 30;

std::string parser_outline(const Hook& hook) {
    std::string text = fmt::format("mov r6, r1; mov r9, {}\n", far_away);
    text += hook.starts_at_link_header ? std::string(ethernet) += ether_type : bare_ip;
    for (unsigned tag = 0; hook.starts_at_link_header && tag < SecretSpans::max_tags; ++tag)
        (text += vlan_tag) += ether_type;
    (text += ipv4_header) += ipv6_header;
    for (unsigned extension = 0; extension < SecretSpans::max_extensions; ++extension) text += extension_header;
    return text += transport_header;
}

/// The kernel would verify the whole program again for each layout of headers, if it knew their offsets. So each has
/// added to it a zero that no verifier can see through.
Snippet obscured(const Hook& hook, std::span<const Address> offsets) {
    const Address interface{r6, static_cast<int16_t>(hook.field("ingress_ifindex").offset)};
    Snippet code;
    code.load(r2, interface, 4).load(r0, interface, 4).apply(AluOp::bit_xor, r2, r0);
    for (const Address offset : offsets) code.load(r0, offset, 4).apply(AluOp::bit_xor, r0, r2).store(offset, r0, 4);
    return code;
}

}  // namespace

// A hardening Linux 6.1 takes a word at the start of a slot for a spilled register, and refuses to store there again.
Address reserve_offsets(Editor& editor, uint32_t count) { return editor.reserve(0, 8 * count) + 4; }

SecretSpans find_secret_spans(Editor& editor, PacketParts secret, int32_t reader) {
    const Hook& hook = *editor.original().program.hook;
    const Address buffer = editor.scratch(0, "header", 16);
    const Address unwanted = reserve_offsets(editor, 2);
    SecretSpans spans{reserve_offsets(editor, 1)};
    std::vector offsets{spans.rest};

    fmt::dynamic_format_arg_store<fmt::format_context> names;
    const auto name = [&](const std::string& text, const auto& value) {
        names.push_back(fmt::arg(text.c_str(), value));
    };
    const auto span = [&](const std::string& text, PacketParts reveals) {
        const Address first = secret & reveals ? spans.in_headers.emplace_back(reserve_offsets(editor, 2)) : unwanted;
        if (secret & reveals) offsets.insert(offsets.end(), {first, first + SecretSpans::to_end});
        name(text, first.offset);
        name(text + "_end", first.offset + SecretSpans::to_end);
    };
    span("link", address_part);
    span("addresses", address_part);
    span("extensions", address_part);
    span("flow_label", flow_parts);
    span("ports", port_part);
    span("checksum", all_parts);
    span("options", flow_parts);  // Multipath TCP's hold addresses and ports.

    const auto read = [&](const std::string& text, int at, int size, std::string check = {}) {
        name(text,
             fmt::format(fmt::runtime(check += read_header), fmt::arg("at", at), fmt::arg("size", size),
                         fmt::arg("end", at + size), fmt::arg("buffer", buffer.offset), fmt::arg("reader", reader)));
    };
    read("read_type", -2, 2);
    read("read_ip", 0, 10);
    read("read_extension", 0, 4, std::string(within_ip_packet));
    read("read_data_offset", 12, 1, std::string(within_ip_packet));
    name("protocol", offsetof(__sk_buff, protocol));
    name("buffer", buffer.offset);
    name("rest", spans.rest.offset);
    name("icmp_size", secret & flow_parts ? 2 : 8);
    name("payload", secret & payload_part ? "" : fmt::format("mov r1, {}", far_away));

    Snippet& entry = editor.on_entry(0);
    entry.store(buffer, 0).store(buffer + 8, 0);
    for (const Address offset : offsets) entry.store(offset, 0, 4);
    entry.add(editor.assembled(fmt::vformat(parser_outline(hook), names))).add(obscured(hook, offsets)).set(r1, r6);
    return spans;
}

}  // namespace weir
