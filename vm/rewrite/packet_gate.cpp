#include "vm/rewrite/packet_gate.hpp"

#include <linux/bpf.h>

#include "vm/program/helper.hpp"

namespace weir {
namespace {

/// Sets r0 to how far beyond r2 an offset of the parser's lies. `frame` points to the first function's stack.
Snippet& distance_to(Snippet& code, Reg frame, Address offset) {
    return code.load(r0, {frame, offset.offset}, 4).apply(AluOp::sub, r0, r2);
}

}  // namespace

PacketGate::PacketGate(Editor& editor, Harness& harness, PacketParts guarded)
    : editor_(editor),
      harness_(harness),
      hook_(*editor.original().program.hook),
      guarded_(guarded),
      is_xdp_(hook_.bit == at_xdp) {}

void PacketGate::guard(Snippet& code, Pc pc, const Number& offset, std::optional<std::vector<Extent>> wanted) {
    if (guarded_ == 0 || (wanted && wanted->empty())) return;

    // A read past the packet's end copies nothing, and the program is left to find that out.
    const Pc harmless = editor_.new_label();
    const Address end = harness_.reach(code.set_low_half(r2, r2), pc, length(), r5);
    code.load(r0, end, 4).apply(AluOp::sub, r0, r2).apply(AluOp::sub, r0, r4).jump_if(r0, Condition::slt, 0, harmless);
    wanted ? check_stretches(code, pc, end.base, offset, *wanted) : check_all(code, pc, end.base);
    code.bind(harmless);
}

const SecretSpans& PacketGate::spans() {
    if (!spans_) spans_ = find_secret_spans(editor_, guarded_, reader());
    return *spans_;
}

int32_t PacketGate::reader() const { return is_xdp_ ? BPF_FUNC_xdp_load_bytes : BPF_FUNC_skb_load_bytes; }

void PacketGate::refuse_if_certain(Pc pc, const Number& offset, Extent wanted) const {
    const bool is_address = guarded_ & address_part && hook_.starts_at_link_header &&
                            offset.range.high < SecretSpans::link_addresses &&
                            offset.range.high + wanted.begin < SecretSpans::link_addresses;
    const bool is_payload = guarded_ & payload_part && offset.range.low >= SecretSpans::deepest_header;
    if (is_address || is_payload)
        throw Refusal{editor_.original().program.origin(pc),
                      std::string("it reads the packet's ") + (is_address ? "addresses" : "payload") +
                          ", which the policy calls secret or untrusted",
                      "leave them alone, or read them with weir_read_secret"};
}

void PacketGate::check_stretches(Snippet& code, Pc pc, Reg frame, const Number& offset,
                                 const std::vector<Extent>& wanted) {
    refuse_if_certain(pc, offset, wanted.front());
    const Pc stop = harness_.stop_at(pc);
    distance_to(code, frame, spans().rest).jump_if(r0, Condition::slt, static_cast<int32_t>(wanted.back().end), stop);
    for (const Extent& stretch : wanted) {
        const auto begin = static_cast<int32_t>(stretch.begin), end = static_cast<int32_t>(stretch.end);
        for (const SecretSpans::Span& span : spans().in_headers) {
            distance_to(code, frame, span.end);
            if (span.begin) {
                const Pc apart = editor_.new_label();
                code.jump_if(r0, Condition::sle, begin, apart);
                distance_to(code, frame, *span.begin).jump_if(r0, Condition::slt, end, stop).bind(apart);
            } else {
                // They overlap if begin < r0 < end + size, which is one unsigned test.
                code.apply(AluOp::sub, r0, begin + 1).jump_if(r0, Condition::lt, end + span.size - (begin + 1), stop);
            }
        }
    }
}

void PacketGate::check_all(Snippet& code, Pc pc, Reg frame) {
    const Pc stop = harness_.stop_at(pc);
    distance_to(code, frame, spans().rest).apply(AluOp::sub, r0, r4).jump_if(r0, Condition::slt, 0, stop);
    for (const SecretSpans::Span& span : spans().in_headers) {
        const Pc apart = editor_.new_label();
        distance_to(code, frame, span.end).jump_if(r0, Condition::sle, 0, apart);
        span.begin ? distance_to(code, frame, *span.begin) : code.apply(AluOp::sub, r0, span.size);
        code.apply(AluOp::sub, r0, r4).jump_if(r0, Condition::slt, 0, stop).bind(apart);
    }
}

void PacketGate::read(Snippet& code, Pc pc, const Number& offset, Address to, int32_t size) {
    if (guarded_ != 0) check_stretches(code, pc, harness_.reach(code, pc, spans().rest, r5).base, offset, {{0, size}});
    copy(code.set(r4, size), pc, to);
}

void PacketGate::try_to_read(Snippet& code, Pc pc, const Number& offset, Address to, int32_t size) {
    guard(code.set(r4, size), pc, offset, {{{0, size}}});
    copy(code, pc, to);
}

void PacketGate::copy(Snippet& code, Pc pc, Address to) {
    harness_.load_context(code, pc, r1);
    code.point_at(r3, to).call(reader());
}

void PacketGate::write(Snippet& code, Pc pc, Address from, int32_t size) {
    harness_.load_context(code, pc, r1);
    code.point_at(r3, from).set(r4, size).set(r5, 0).call(is_xdp_ ? BPF_FUNC_xdp_store_bytes
                                                                  : BPF_FUNC_skb_store_bytes);
}

void PacketGate::load_length(Snippet& code, Pc pc, Reg dst) {
    code.load(dst, harness_.reach(code, pc, length(), dst), 4);
}

Address PacketGate::length() {
    if (!length_) length_ = reserve_offset(editor_);
    return *length_;
}

void PacketGate::measure(Snippet& code) const {
    is_xdp_ ? code.call(BPF_FUNC_xdp_get_buff_len) : code.load(r0, {r1, offsetof(__sk_buff, len)}, 4);
}

void PacketGate::follow(Pc pc, const Helper& helper) { changes_.emplace_back(pc, &helper); }

void PacketGate::finish() {
    if (!length_ && !spans_) return;
    length();
    measure(editor_.on_entry(0).set(r6, r1));
    editor_.on_entry(0).store(*length_, r0, 4).set(r1, r6);
    for (const auto& [pc, helper] : changes_) {
        Snippet& code = editor_.after(pc).add(editor_.saving(pc, only(r0)));
        harness_.load_context(code, pc, r1);
        measure(code);
        code.store(harness_.reach(code, pc, *length_, r1), r0, 4);
        // Nothing says where the secrets have gone, so from here on all is one.
        if (spans_ && helper->traits & Helper::mixes_packet)
            code.store(harness_.reach(code, pc, spans_->rest, r1), 0, 4);
        code.add(editor_.restoring(pc, only(r0)));
    }
}

}  // namespace weir
