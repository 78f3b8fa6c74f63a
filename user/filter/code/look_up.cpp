#include "user/filter/code/look_up.hpp"

#include <bit>

namespace weir::filter {
namespace {

struct LookUp {
    using Label = Writer::Label;

    void in_bitmap(uint32_t bitmap_at) const {
        out.load(r7, key(0));
        out.compute(AluOp::bit_and, r7, UINT16_MAX);
        out.move(r0, r7);
        out.compute(AluOp::rsh, r0, 5);
        load_entry(bitmap_at);
        out.compute(AluOp::bit_and, r7, 31);
        out.compute(AluOp::rsh, r0, r7);
        out.jump_if(Condition::set, r0, 1, yes);
    }

    void in_hosts(const Set::Hosts& hosts) const {
        constexpr Reg hash = r7;
        const Label absent = out.label();
        for (unsigned i = 0; i < key_words; ++i) {
            out.load(i == 0 ? hash : r0, key(i));
            if (i > 0) out.compute(AluOp::add, hash, r0);
            out.compute(AluOp::mul, hash, bits(Set::Hosts::key_factor));
        }
        out.move(r0, hash);
        out.compute(AluOp::rsh, r0, 32 - hosts.pilot_bits);
        load_entry(hosts.pilots_at);
        out.compute(AluOp::bit_xor, r0, hash);
        out.compute(AluOp::mul, r0, bits(Set::Hosts::slot_factor));
        out.compute(AluOp::rsh, r0, 32 - hosts.slot_bits);
        point_at_entry(hosts.keys_at, key_words);
        for (unsigned i = key_words; i-- > 0;) {
            load_pair(i);
            out.jump_if(Condition::ne, r1, r0, absent);
        }
        out.jump(yes);
        out.bind(absent);
    }

    void in_networks(const Set::Networks& networks) const {
        const Label counted = out.label(), absent = out.label();
        out.load(r0, key(0));
        out.compute(AluOp::sub, r0, bits(networks.first_word));
        out.compute(AluOp::rsh, r0, networks.bucket_shift);
        out.jump_if(Condition::ge, r0, bits(networks.bucket_count), absent);
        load_entry(networks.buckets_at);
        out.move(r7, r0);
        out.compute(AluOp::rsh, r7, 1);
        out.compute(AluOp::bit_and, r0, 1);
        out.jump_if(Condition::eq, r0, 0, counted);
        search_edges(networks);
        out.bind(counted);
        out.jump_if(Condition::set, r7, 1, yes);
        out.bind(absent);
    }

    /// Raises the count in r7 to that of all the edges that the key has passed. It stays on the stack between rounds,
    /// where Linux does not follow each value that it may have.
    void search_edges(const Set::Networks& networks) const {
        constexpr Reg stride = r8;
        const Address count = out.scratch(Writer::Scratch::operand);
        const Label round = out.label(), passes = out.label(), next = out.label();
        out.store(count, r7);
        out.move(stride, bits(networks.longest_stride));
        out.bind(round);
        out.load(r7, count);
        out.compute(AluOp::add, r7, stride);
        out.move(r0, r7);
        out.compute(AluOp::sub, r0, 1);
        out.jump_if(Condition::ge, r0, bits(networks.edge_count), next);
        point_at_entry(networks.edges_at, key_words);
        for (unsigned i = 0; i < key_words; ++i) {
            load_pair(i);
            out.jump_if(Condition::lt, r1, r0, next);
            if (i + 1 < key_words) out.jump_if(Condition::gt, r1, r0, passes);
        }
        out.bind(passes);
        out.store(count, r7);
        out.bind(next);
        out.compute(AluOp::rsh, stride, 1);
        out.jump_if(Condition::ne, stride, 0, round);
        out.load(r7, count);
    }

    /// r2 points to entry r0 of an array in the table.
    void point_at_entry(uint32_t array_at, unsigned entry_words) const {
        out.compute(AluOp::lsh, r0, std::countr_zero(4 * entry_words));
        out.emit(LoadImmediate{r2, uint64_t{array_at} << 32, LoadImmediate::Source::map_index_value});
        out.point(r2, r2, r0);
    }

    void load_entry(uint32_t array_at) const {
        point_at_entry(array_at, 1);
        out.load(r0, {r2, 0});
    }

    /// A word of the entry into r0, and the same word of the key into r1.
    void load_pair(unsigned word) const {
        out.load(r0, {r2, static_cast<int16_t>(4 * word)});
        out.load(r1, key(word));
    }

    Address key(unsigned word) const { return out.scratch(Writer::Scratch::key, word); }

    unsigned key_words;
    Label yes;
    Writer& out;
};

}  // namespace

void look_up(const Set& set, Writer::Label yes, Writer::Label no, Writer& out) {
    const LookUp look{set.key_words, yes, out};
    if (set.bitmap_at) look.in_bitmap(*set.bitmap_at);
    if (set.hosts) look.in_hosts(*set.hosts);
    if (set.networks) look.in_networks(*set.networks);
    out.jump(no);
}

}  // namespace weir::filter
