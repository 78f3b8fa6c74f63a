// The added code through which a confined program reaches its packet.
#pragma once

#include "vm/rewrite/harness.hpp"
#include "vm/rewrite/secret_spans.hpp"

namespace weir {

class PacketGate {
public:
    PacketGate(Editor& editor, Harness& harness, PacketParts guarded);

    /// Ends the run if the r4 bytes at offset r2 have a guarded one among their `wanted` stretches, or with none of
    /// those given, anywhere. It changes r0 and r5. `offset` is what is known of r2.
    void guard(Snippet& code, Pc pc, const Number& offset, std::optional<std::vector<Extent>> wanted);
    /// Copies `size` bytes from offset r2 if the guard lets it, as a call would, with the helper's result in r0.
    void try_to_read(Snippet& code, Pc pc, const Number& offset, Address to, int32_t size);
    /// The same, for bytes that are proven to lie within the packet.
    void read(Snippet& code, Pc pc, const Number& offset, Address to, int32_t size);
    void write(Snippet& code, Pc pc, Address from, int32_t size);

    void load_length(Snippet& code, Pc pc, Reg dst);
    /// After a helper that can change the packet's length, or move its bytes.
    void follow(Pc pc, const Helper& helper);
    /// Call it after all else.
    void finish();

private:
    const SecretSpans& spans();
    int32_t reader() const;
    void copy(Snippet& code, Pc pc, Address to);
    void refuse_if_certain(Pc pc, const Number& offset, Extent wanted) const;
    /// `wanted` are in order, and `frame` points to the first function's stack.
    void check_stretches(Snippet& code, Pc pc, Reg frame, const Number& offset, const std::vector<Extent>& wanted);
    void check_all(Snippet& code, Pc pc, Reg frame);
    /// As a call would, with the context in r1 and the result in r0.
    void measure(Snippet& code) const;
    Address length();

    Editor& editor_;
    Harness& harness_;
    const Hook& hook_;
    PacketParts guarded_;
    bool is_xdp_;
    std::optional<SecretSpans> spans_;
    std::optional<Address> length_;
    std::vector<std::pair<Pc, const Helper*>> changes_;
};

}  // namespace weir
