// Every engine gives a classic filter's verdicts as libpcap's interpreter does.
#include <linux/filter.h>

#include <algorithm>

#include "tools/fuzz/generate/filters.hpp"
#include "tools/fuzz/oracle/engines.hpp"
#include "tools/fuzz/target.hpp"
#include "vm/classic/listing.hpp"
#include "vm/classic/lower.hpp"

namespace weir::fuzz {
namespace {

classic::Filter filter_from(Bytes input) {
    classic::Filter filter;
    for (; input.size() >= sizeof(sock_filter); input = input.subspan(sizeof(sock_filter))) {
        const auto in = load<sock_filter>(input.data());
        filter.push_back({in.code, in.jt, in.jf, in.k});
    }
    return filter;
}

Octets bytes_from(const classic::Filter& filter) {
    Octets input(filter.size() * sizeof(sock_filter));
    for (size_t i = 0; const classic::Instruction& in : filter)
        store(&input[i++ * sizeof(sock_filter)], sock_filter{in.code, uint8_t(in.jt), uint8_t(in.jf), in.k});
    return input;
}

bool run_classic(Bytes input) {
    const classic::Filter filter = filter_from(input);
    const auto lowered = classic::lower(filter, {.metadata = false});
    const auto* program = std::get_if<Program>(&lowered);
    if (!program) return false;
    const Judgement judgement = verify(*program);
    const auto* verified = std::get_if<Verified>(&judgement);
    if (verified) check_verdicts(*verified, libpcap_running(filter), 1);
    return verified != nullptr;
}

const Target classic_target(
    "classic", run_classic,
    {.generate = [](Random& random) { return bytes_from(random_filter(random)); },
     .max_size = 1024,
     .to_text = [](Bytes input) { return classic::print_listing(filter_from(input), classic::ListingForm::c_array); },
     .from_text = [](std::string_view text) { return bytes_from(classic::parse_listing(text, "input")); }});

}  // namespace
}  // namespace weir::fuzz
