#include "tools/fuzz/generate/filters.hpp"

#include <fmt/core.h>

#include "vm/classic/opcodes.hpp"

namespace weir::fuzz {
namespace {

using Choices = std::initializer_list<const char*>;

// Each draw is a statement of its own, because compilers evaluate a call's arguments in different orders.
class ExpressionWriter {
public:
    explicit ExpressionWriter(Random& random) : random_(random) {}

    std::string run() {
        condition(3);
        return text_;
    }

private:
    void condition(unsigned depth) {
        if (random_.percent(20)) add("not");
        if (depth == 0 || random_.percent(30)) return primitive();
        add("(");
        condition(depth - 1);
        pick({"and", "or", "or"});
        condition(depth - 1);
        add(")");
    }

    void primitive() {
        switch (random_.below(8)) {
        case 0:
            return pick({"ip", "ip6", "tcp", "udp", "icmp", "icmp6", "arp", "vlan", "vlan 100", "ip proto 17",
                         "multicast", "broadcast", "ip multicast", "mpls", "pppoes", "geneve", "less 100",
                         "greater 1000"});
        case 1:
            pick({"", "src", "dst", "src and dst"});
            return pick({"host 192.0.2.1", "host 10.0.0.2", "host 2001:db8:2::1", "net 10.0.0.0/30", "net 192.0.2.0/24",
                         "net 2001:db8:1::/48"});
        case 2:
        case 3:
            pick({"", "tcp", "udp"});
            pick({"", "src", "dst"});
            return pick({"port 80", "port 443", "port 53", "port 22", "portrange 1-1023", "portrange 8000-40000"});
        case 4:
            return pick({"tcp[tcpflags] & tcp-syn != 0", "tcp[tcpflags] == tcp-ack", "ip[6:2] & 0x3fff != 0",
                         "ip[0] & 0xf != 5", "tcp[((tcp[12] & 0xf0) >> 2):2] = 0x1703",
                         "ip[2:2] - ((ip[0] & 0xf) << 2) - ((tcp[12] & 0xf0) >> 2) != 0", "ether[len - 1] > 127",
                         "ether[-50] = 0", "ether[4294963244] = 0", "ip protochain 17"});
        default:
            arithmetic(2);
            pick({"=", "!=", "<", "<=", ">", ">="});
            return arithmetic(1);
        }
    }

    void arithmetic(unsigned depth) {
        if (depth > 0 && random_.percent(50)) {
            add("(");
            arithmetic(depth - 1);
            pick({"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "+ -"});
            arithmetic(depth - 1);
            return add(")");
        }
        if (random_.percent(35)) return add(std::to_string(static_cast<uint32_t>(awkward_number(random_))));
        if (random_.percent(10)) return add("len");
        pick({"ether[", "ether[", "ip[", "ip6[", "tcp[", "udp["});
        depth > 0 && random_.percent(25) ? arithmetic(depth - 1) : add(std::to_string(random_.skewed_below(300)));
        pick({"]", ":2]", ":4]"});
    }

    void pick(Choices choices) { add(choices.begin()[random_.below(choices.size())]); }
    void add(std::string_view word) { text_ += fmt::format("{} ", word); }

    Random& random_;
    std::string text_;
};

}  // namespace

std::string random_expression(Random& random) { return ExpressionWriter(random).run(); }

classic::Filter random_filter(Random& random) {
    using namespace classic;
    constexpr uint32_t scratch_words = 3;
    Filter filter{{BPF_LD | BPF_B | BPF_ABS, 0, 0, 11}};
    for (uint32_t word = 0; word < scratch_words; ++word) filter.push_back({BPF_ST, 0, 0, word});
    for (uint32_t left = random.between(1, 30); left > 0; --left) {
        classic::Instruction in{random.pick(classic::opcodes).code, 0, 0,
                                static_cast<uint32_t>(awkward_number(random))};
        const unsigned operation = BPF_CLASS(in.code) == BPF_ALU ? BPF_OP(in.code) : BPF_ADD;
        if (reads_packet(in)) in.k = random.percent(95) ? random.skewed_below(300) : in.k / 2;
        if (reads_scratch(in) || writes_scratch(in)) in.k %= scratch_words;
        if (operation == BPF_LSH || operation == BPF_RSH) in.k %= 32;
        if (operation == BPF_DIV || operation == BPF_MOD) in.k = std::max(in.k, 1U);
        if (is_jump(in)) in.k = random.skewed_below(left);
        if (is_branch(in)) {
            in.jt = static_cast<int32_t>(random.skewed_below(left));
            in.jf = static_cast<int32_t>(random.below(left));
        }
        filter.push_back(in);
    }
    filter.push_back({BPF_RET | BPF_A});
    return filter;
}

}  // namespace weir::fuzz
