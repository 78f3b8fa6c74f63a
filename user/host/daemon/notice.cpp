#include "user/host/daemon/notice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/host/custody/budgets.hpp"
#include "user/host/visit/premises.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

Notice notice_in(Bytes posted, const agent::Destination& host) {
    constexpr uint32_t max_cpus = 8192;
    auto notice = Notice::format.read<agent::Signed<Notice>>(posted, "its notice");
    if (notice.signer != host.key || !notice.is_genuine() || notice->cpus == 0 || notice->cpus > max_cpus)
        throw Error("its notice", "it is not as the host signed it");
    return std::move(notice.body);
}

std::optional<Welcome> welcome_in(const Notice& notice, const agent::SecretKey& owner) {
    const auto sealed = notice.welcomes.find(owner.public_key());
    if (sealed == notice.welcomes.end()) return notice.anonymous;
    const auto plain = owner.open(sealed->second);
    return plain ? std::optional(agent::decode<Welcome>(*plain, "its notice")) : std::nullopt;
}

/// A rendezvous is judged apart. Any other visit is like the rest, and the empty leg stands for them.
std::vector<agent::Leg> kinds_of_visit(const agent::Charter& charter, agent::HostIndex host) {
    const auto has_host = [&](const agent::Stage& stage) { return std::ranges::count(stage.hosts, host) != 0; };
    if (!charter.rendezvous || !has_host(charter.stages.back())) return {agent::Leg{}};
    std::vector<agent::Leg> legs{{static_cast<uint16_t>(charter.stages.size() - 1), {host}}};
    if (std::ranges::count_if(charter.stages, has_host) > 1) legs.emplace_back();
    return legs;
}

/// Hosts with the same terms give the same answer, and a fleet's mostly have.
class Forecaster {
public:
    Forecaster(const agent::Bundle& bundle, const agent::SecretKey& owner)
        : bundle_(bundle), owner_(owner), size_(agent::Bundle::format.write(bundle).size()) {}

    std::optional<agent::Objection> objection_in(const Notice& notice, const std::vector<agent::Leg>& legs) {
        const auto welcome = welcome_in(notice, owner_);
        if (!welcome) return {{"it does not trust this key", "have its operator add " + owner_.public_key().text()}};
        if (size_ > notice.max_bundle) return {{fmt::format("it takes no agent of over {} bytes", notice.max_bundle)}};
        for (const agent::Leg& leg : legs) {
            const Blob terms = agent::encode(*welcome, notice.offers, notice.cpus, leg);
            if (!judged_.contains(terms))
                judged_[terms] = predict_refusal(bundle_, *welcome, notice.offers, notice.cpus, leg);
            if (judged_[terms]) return judged_[terms];
        }
        return std::nullopt;
    }

private:
    const agent::Bundle& bundle_;
    const agent::SecretKey& owner_;
    size_t size_;
    std::map<Blob, std::optional<agent::Objection>> judged_;
};

}  // namespace

Notice notice_for(const HostSettings& settings, const agent::Roster& roster, agent::Time now) {
    const Budgets budgets(settings.domains);
    const auto within_domain = [&](Welcome welcome) {
        welcome.policy.max_memory = std::min(welcome.policy.max_memory, budgets.left(welcome.domain, Resource::memory));
        return welcome;
    };
    Notice notice{now, cpus_here(), settings.limits.bundle};
    for (const Traffic& traffic : settings.traffic) notice.offers.push_back(traffic.offer);
    for (const auto& [key, welcome] : settings.owners)
        notice.welcomes[key] = roster.has_revoked(key) ? Blob{} : key.seal(agent::encode(within_domain(welcome)));
    if (settings.anonymous) notice.anonymous = within_domain(*settings.anonymous);
    return notice;
}

std::vector<Forecast> forecast(const agent::Bundle& bundle, const agent::SecretKey& owner, Carrier& carrier) {
    Forecaster forecaster(bundle, owner);
    std::vector<Forecast> forecasts;
    for (const agent::Destination& host : bundle.charter->hosts) {
        Forecast& made = forecasts.emplace_back(
            Forecast{host.name, Forecast::Kind::unknown, {"it has posted no notice; is it running, on this carrier?"}});
        const auto posted = carrier.notice_of(host.key);
        if (!posted) continue;
        try {
            const auto objection = forecaster.objection_in(
                notice_in(*posted, host), kinds_of_visit(bundle.charter.body, &host - bundle.charter->hosts.data()));
            made = {host.name, objection ? Forecast::Kind::refuses : Forecast::Kind::takes,
                    objection.value_or(agent::Objection{})};
        } catch (const Error& error) {
            made.objection = {error.what()};
        }
    }
    return forecasts;
}

}  // namespace weir::host
