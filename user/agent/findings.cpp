#include "user/agent/findings.hpp"

#include "vm/base/error.hpp"

namespace weir::agent {

Blob seal_findings(Findings findings, Entry& entry, const PublicKey& owner) {
    findings.journey = entry.journey;
    findings.leg = entry.leg;
    Blob sealed = owner.seal(encode(findings));
    entry.findings = digest_of_findings(sealed);
    return sealed;
}

Findings open_findings(const Link& link, const SecretKey& owner) {
    constexpr std::string_view place = "its result";
    if (link.entry->findings != digest_of_findings(link.findings)) throw Error(place, "it is not what was signed");
    const auto plain = owner.open(link.findings);
    if (!plain) throw Error(place, "it is not sealed to the owner");
    auto findings = decode<Findings>(*plain, place);
    if (findings.journey != link.entry->journey || findings.leg != link.entry->leg)
        throw Error(place, "it is a copy of another visit's");
    return findings;
}

}  // namespace weir::agent
