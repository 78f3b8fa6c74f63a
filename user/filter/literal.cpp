#include "user/filter/literal.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <memory>

#include "vm/base/error.hpp"

namespace weir {
namespace {

template <class Accepted>
Accepted unless_refused(std::variant<Accepted, Refusal> outcome) {
    if (const auto* refusal = std::get_if<Refusal>(&outcome))
        throw Error(fmt::format("filter instruction {}", refusal->origin.instruction), refusal->cause, refusal->remedy);
    return std::get<Accepted>(std::move(outcome));
}

}  // namespace

classic::Filter compile_literal(std::string_view expression, int link_type, const LiteralOptions& options) {
    pcap_file_header header{0xa1b2c3d4, 2, 4, 0, 0, options.snap_length, static_cast<uint32_t>(link_type)};
    char cause[PCAP_ERRBUF_SIZE];
    const std::unique_ptr<pcap, decltype(&pcap_close)> handle(
        pcap_fopen_offline(fmemopen(&header, sizeof header, "r"), cause), pcap_close);
    if (!handle) throw Error("filter", cause);
    return compile_literal(expression, *handle, options.optimise);
}

classic::Filter compile_literal(std::string_view expression, pcap& handle, bool optimise, uint32_t netmask) {
    bpf_program compiled{};
    if (pcap_compile(&handle, &compiled, std::string(expression).c_str(), optimise, netmask) != 0)
        throw Error("filter", pcap_geterr(&handle));
    const std::unique_ptr<bpf_program, decltype(&pcap_freecode)> owner(&compiled, pcap_freecode);
    classic::Filter filter;
    for (const bpf_insn& in : std::span(compiled.bf_insns, compiled.bf_len))
        filter.push_back({in.code, in.jt, in.jf, in.k});
    return filter;
}

Verified verify_filter(const classic::Filter& filter, const classic::Lowering& lowering) {
    return unless_refused(verify(unless_refused(classic::lower(filter, lowering))));
}

}  // namespace weir
