#include "user/filter/literal.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cctype>

#include "vm/base/error.hpp"

namespace weir {
namespace {

/// So few connectives cannot make a filter that is too large to optimise in good time. The longest primitive,
/// `portrange`, has 94 instructions on Ethernet, and 190 on a radio link.
size_t few_connectives(pcap& handle) { return max_optimised_size / (pcap_datalink(&handle) == DLT_EN10MB ? 100 : 200); }

size_t count_connectives(std::string_view text) {
    const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0; };
    size_t count = 0;
    while (!text.empty()) {
        const size_t letters = std::ranges::find_if_not(text, is_in_word) - text.begin();
        const std::string_view token = text.substr(0, letters > 0 ? letters : 2);
        const bool is_connective = token == "and" || token == "or" || token == "&&" || token == "||";
        count += is_connective;
        text.remove_prefix(letters > 0 || is_connective ? token.size() : 1);
    }
    return count;
}

void check_limit(size_t amount, size_t limit, std::string_view unit) {
    if (amount > limit)
        throw Error("filter", fmt::format("the expression has {} {}, and the limit is {}", amount, unit, limit),
                    "use net and portrange to shorten it, or filter in several passes");
}

/// libpcap would only say "syntax error", of a character that may be invisible.
void check_characters(std::string_view expression) {
    const auto odd =
        std::ranges::find_if(expression, [](unsigned char c) { return std::isgraph(c) == 0 && std::isspace(c) == 0; });
    if (odd == expression.end()) return;
    throw Error(fmt::format("filter: line {}", 1 + std::count(expression.begin(), odd, '\n')),
                fmt::format("byte {:#04x} is not plain ASCII text", static_cast<uint8_t>(*odd)),
                "retype any pasted space, quote or dash");
}

classic::Filter run_compiler(const std::string& expression, pcap& handle, bool optimise) {
    auto outcome = try_compile(expression, handle, optimise);
    if (const auto* cause = std::get_if<std::string>(&outcome))
        throw Error("filter", *cause, "pcap-filter(7) describes the language");
    return std::get<classic::Filter>(std::move(outcome));
}

}  // namespace

std::variant<classic::Filter, std::string> try_compile(const std::string& expression, pcap& handle, bool optimise) {
    constexpr uint32_t netmask = 0;  // As tcpdump has it. Only `ip broadcast` uses it.
    bpf_program compiled{};
    if (pcap_compile(&handle, &compiled, expression.c_str(), optimise, netmask) != 0) return pcap_geterr(&handle);
    const std::unique_ptr<bpf_program, decltype(&pcap_freecode)> owner(&compiled, pcap_freecode);
    classic::Filter filter;
    for (const bpf_insn& in : std::span(compiled.bf_insns, compiled.bf_len))
        filter.push_back({in.code, in.jt, in.jf, in.k});
    return filter;
}

classic::Filter compile_literal(std::string_view expression, int link_type, const LiteralOptions& options) {
    return compile_literal(expression, *open_file_handle({link_type}, options.snap_length), options.optimise);
}

classic::Filter compile_literal(std::string_view expression, pcap& handle, bool optimise) {
    const size_t connectives = count_connectives(expression);
    const size_t size = std::ranges::count_if(expression, [](unsigned char c) { return std::isspace(c) == 0; });
    check_limit(connectives, max_connectives, "uses of 'and' and 'or'");
    check_limit(size, max_expression_size, "characters");
    check_characters(expression);

    const std::string text(expression);
    // Only compiling tells the size, and without the optimiser that can take several times as long as with it.
    if (!optimise || connectives >= few_connectives(handle)) {
        classic::Filter plain = run_compiler(text, handle, false);
        if (!optimise || plain.size() > max_optimised_size) return plain;
    }
    return run_compiler(text, handle, true);
}

Verified verify_filter(const classic::Filter& filter, const classic::Lowering& lowering) {
    return unless_refused(verify(unless_refused(classic::lower(filter, lowering))));
}

}  // namespace weir
