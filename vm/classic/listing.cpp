#include "vm/classic/listing.hpp"

#include <fmt/core.h>

#include <cctype>

#include "vm/base/scanner.hpp"
#include "vm/classic/opcodes.hpp"
#include "vm/isa/instruction.hpp"

namespace weir::classic {
namespace {

/// An operand's pattern, cut at its placeholder.
struct Pattern {
    explicit Pattern(std::string_view operand) : before(operand.substr(0, operand.find('%'))) {
        if (before.size() == operand.size()) return;
        placeholder = operand[before.size() + 1];
        after = operand.substr(before.size() + 2);
    }

    std::string_view before;
    char placeholder = 0;
    std::string_view after;
};

/// What libpcap calls the offsets SKF_AD_OFF, SKF_AD_OFF + 4 and so on.
constexpr std::string_view metadata_names[] = {"proto", "type",   "ifidx",  "nla",      "nlan",  "mark",
                                               "queue", "hatype", "rxhash", "cpu",      "xor_x", "vlan_tci",
                                               "vlanp", "poff",   "random", "vlan_tpid"};

std::string operand_text(const Pattern& pattern, const Instruction& in, int64_t index) {
    const uint32_t k = in.k;
    std::string value;
    if (pattern.placeholder == 'd') value = std::to_string(static_cast<int32_t>(k));
    if (reads_metadata(in) && k % 4 == 0) value = metadata_names[(k - SKF_AD_OFF) / 4];
    if (pattern.placeholder == 'x') value = fmt::format("{:#x}", k);
    if (pattern.placeholder == 't') value = std::to_string(index + 1 + static_cast<int32_t>(k));
    return fmt::format("{}{}{}", pattern.before, value, pattern.after);
}

std::string mnemonic_line(const Instruction& in, int64_t index) {
    const Opcode* opcode = opcode_of(in);
    if (!opcode) return fmt::format("({:03}) unimp    {:#x}\n", index, in.code);
    const std::string operand = operand_text(Pattern(opcode->operand), in, index);
    if (!is_branch(in)) return fmt::format("({:03}) {:8} {}\n", index, opcode->mnemonic, operand);
    return fmt::format("({:03}) {:8} {:16} jt {}\tjf {}\n", index, opcode->mnemonic, operand, index + 1 + in.jt,
                       index + 1 + in.jf);
}

/// `pattern` as `Scanner::take` wants it: in lower case, without spaces.
std::string token(std::string_view pattern) {
    std::string bare;
    for (const char c : pattern)
        if (c != ' ') bare += static_cast<char>(std::tolower(c));
    return bare;
}

class Parser {
public:
    Parser(std::string_view text, std::string_view file) : in_(text, file) {}

    Filter run() {
        in_.next_line();
        if (in_.peek() == '(') {
            do mnemonic();
            while (in_.next_line());
        } else if (in_.peek() == '{') {
            do c_row();
            while (in_.next_line());
        } else {
            decimal();
        }
        return std::move(filter_);
    }

private:
    /// (004) jeq #0x800 jt 5 jf 9
    void mnemonic() {
        in_.expect("(");
        const int64_t number = static_cast<int32_t>(in_.number(32));
        in_.expect(")");
        if (filter_.empty()) first_number_ = number;
        if (const int64_t expected = first_number_ + std::ssize(filter_); number != expected)
            in_.fail(fmt::format("this is numbered {}, but {} comes next", number, expected),
                     "number the lines in order, because jumps refer to them");
        const auto distance_to = [&](uint64_t target) { return static_cast<int32_t>(target - number - 1); };

        Instruction instruction = operation();
        if (is_jump(instruction)) instruction.k = distance_to(instruction.k);
        if (is_branch(instruction)) {
            in_.expect("jt");
            instruction.jt = distance_to(in_.number(32));
            in_.expect("jf");
            instruction.jf = distance_to(in_.number(32));
        }
        append(instruction);
        end_line();
    }

    Instruction operation() {
        const std::string name = in_.word();
        if (name == "ret" && in_.take("a")) return {BPF_RET | BPF_A};
        std::string forms;
        for (const Opcode& opcode : opcodes) {
            if (opcode.mnemonic != name) continue;
            const Pattern pattern(opcode.operand);
            const Scanner before = in_;
            if (const auto k = in_.take(token(pattern.before)) ? constant(pattern) : std::nullopt) {
                in_.expect(token(pattern.after));
                return {.code = opcode.code, .k = *k};
            }
            in_ = before;
            forms += fmt::format("{}{}{}{}", forms.empty() ? "" : " or ", pattern.before,
                                 pattern.placeholder ? "N" : "", pattern.after);
        }
        if (forms.empty()) in_.fail(fmt::format("there is no classic instruction '{:.40}'", name));
        in_.fail_expecting(forms);
    }

    /// { 0x15, 0, 4, 0x00000800 },
    void c_row() {
        in_.expect("{");
        append(fields());
        in_.expect("}");
        in_.take(",");
        end_line();
    }

    /// A count, then four numbers for each instruction. iptables and tc want commas in place of the line ends.
    void decimal() {
        const uint64_t count = in_.number(32);
        for (in_.take(","); !in_.at_end() || in_.next_line(); in_.take(",")) append(fields());
        if (count != filter_.size())
            in_.fail(fmt::format("the first line promises {} instructions, but there are {}", count, filter_.size()));
    }

    Instruction fields() {
        const auto field = [&](unsigned bits) {
            const uint64_t value = in_.number(bits);
            if (bits < 32 && value >> bits != 0) in_.fail("only an instruction's last number may be negative");
            if (bits < 32) in_.take(",");
            return value;
        };
        return {static_cast<uint16_t>(field(16)), static_cast<int32_t>(field(8)), static_cast<int32_t>(field(8)),
                static_cast<uint32_t>(field(32))};
    }

    std::optional<uint32_t> constant(const Pattern& pattern) {
        if (!pattern.placeholder) return 0;
        if (std::isdigit(static_cast<unsigned char>(in_.peek())) || in_.peek() == '-') return in_.number(32);
        for (uint32_t i = 0; i < std::size(metadata_names); ++i)
            if (pattern.before == "[" && in_.take(metadata_names[i])) return SKF_AD_OFF + 4 * i;
        return std::nullopt;
    }

    void end_line() {
        if (!in_.take(";") && !in_.take("#")) in_.expect_end();
    }

    void append(Instruction instruction) {
        if (filter_.size() == max_program_size)
            in_.fail(fmt::format("the filter is over {} instructions long", max_program_size));
        instruction.line = in_.line();
        filter_.push_back(instruction);
    }

    Scanner in_;
    Filter filter_;
    int64_t first_number_ = 0;
};

}  // namespace

std::string print_listing(const Filter& filter, ListingForm form) {
    std::string text = form == ListingForm::decimal ? fmt::format("{}\n", filter.size()) : "";
    for (int64_t index = 0; const Instruction& in : filter) {
        switch (form) {
        case ListingForm::mnemonics: text += mnemonic_line(in, index++); break;
        case ListingForm::c_array:
            text += fmt::format("{{ {:#x}, {}, {}, {:#010x} }},\n", in.code, in.jt, in.jf, in.k);
            break;
        case ListingForm::decimal: text += fmt::format("{} {} {} {}\n", in.code, in.jt, in.jf, in.k); break;
        }
    }
    return text;
}

bool is_listing(std::string_view text) {
    Scanner in(text, {});
    in.next_line();
    const char first = in.peek();
    in.word();
    const bool numbered_label = in.take(":");
    return first == '(' || first == '{' || (std::isdigit(static_cast<unsigned char>(first)) && !numbered_label);
}

Filter parse_listing(std::string_view text, std::string_view file) { return Parser(text, file).run(); }

}  // namespace weir::classic
