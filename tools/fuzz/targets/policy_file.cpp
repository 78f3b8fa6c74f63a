// Policies as operators type them. Whatever is read prints as text that reads the same again.
#include "user/policy/policy_file.hpp"

#include "tools/fuzz/target.hpp"
#include "vm/program/helper.hpp"

namespace weir::fuzz {
namespace {

bool run_policy_file(Bytes input) {
    Policy policy;
    if (!accepts([&] { policy = policy_from(Setting::parse(text_of(input), "policy")); })) return false;
    const std::string text = weir::text_of(policy);
    require_printable(text);
    require(policy_from(Setting::parse(text, "printed")) == policy, "a policy changes when it is printed and read");
    return true;
}

Policy::Names awkward_names(Random& random) {
    Policy::Names names;
    while (random.percent(60))
        names.emplace(
            one_of(random, {"flows", ".bss", "hold", "map:x", "a b", "\"", "\\", "\x1b[2J", "a\nb", "\u00e9"}));
    return names;
}

Octets generate_policy_file(Random& random) {
    const auto data = [&] { return Policy::Data{static_cast<PacketParts>(random.below(8)), awkward_names(random)}; };
    Policy policy{.hooks = static_cast<uint8_t>(random.below(16)),
                  .actions = static_cast<Actions>(random.below(16)),
                  .secret = data(),
                  .untrusted = data(),
                  .held = awkward_names(random),
                  .max_instructions = awkward_number(random) / 2,
                  .max_memory = awkward_number(random) / 2,
                  .hardened = random.percent(50)};
    if (random.percent(50)) policy.helpers = {std::string(all_helpers()[random.below(all_helpers().size() - 1)].name)};
    if (random.percent(50)) policy.map_kinds = {one_of(random, {"hash", "ringbuf"})};
    if (random.percent(50)) policy.allowance = awkward_number(random) / 2;
    policy.fails_closed = policy.actions & drops && random.percent(50);
    for (const std::string& map : awkward_names(random)) policy.released[map] = awkward_names(random);
    return octets_of(weir::text_of(policy));
}

const Target policy_file_target("policy-file", run_policy_file, {generate_policy_file});

}  // namespace
}  // namespace weir::fuzz
