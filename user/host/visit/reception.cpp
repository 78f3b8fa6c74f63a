#include "user/host/visit/reception.hpp"

#include "user/agent/images.hpp"
#include "user/host/visit/judgement.hpp"
#include "user/host/visit/premises.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {

Reception::Reception(Facilities& facilities, const VisitOrder& order)
    : facilities_(facilities),
      order_(order),
      charter_(order.bundle.charter.body),
      cargo_(agent::read_code(order.bundle.cargo, charter_)),
      granted_(agent::grant(order.welcome.policy, charter_.permits, order.welcome.name)),
      terms_(agent::hash("admission", agent::encode(order.bundle.owner(), charter_.cargo, charter_.maps, granted_))) {}

std::optional<agent::Objection> Reception::find_objection() {
    std::vector<Offer> offers;
    for (const Traffic& traffic : order_.traffic) offers.push_back(traffic.offer);
    const auto outcome = judge_terms(charter_, order_.bundle.to, hook_of(cargo_), order_.welcome, offers);
    if (const auto* objection = std::get_if<agent::Objection>(&outcome)) return *objection;
    if (const std::optional<size_t> offer = std::get<0>(outcome)) traffic_ = &order_.traffic[*offer];

    const std::optional<agent::Objection> objection = is_live() ? admit_for_hook() : admit_for_capture();
    if (!objection) return std::nullopt;
    return agent::Objection{tamed(objection->cause), tamed(objection->remedy), tamed(objection->program),
                            objection->instruction};
}

std::optional<agent::Objection> Reception::admit_for_hook() {
    programs_ = facilities_.for_hooks.find(terms_);
    if (!programs_) {
        const Admit::Answer answer = start(worker_, Admit::Need::proofs);
        if (answer.objection) return answer.objection;
        const Clock::time_point deadline = Clock::now() + Worker::usual_patience;
        programs_ =
            facilities_.for_hooks.add(terms_, admit_by_proofs(cargo_, charter_, granted_, answer.proofs, deadline));
    }
    outline_ = programs_->outline;
    return std::nullopt;
}

std::optional<agent::Objection> Reception::admit_for_capture() {
    if (const auto earlier = facilities_.for_captures.find(terms_)) {
        start(worker_, Admit::Need::aides, earlier->proofs);
        outline_ = earlier->outline;
        return std::nullopt;
    }
    Admit::Answer answer = start(worker_, Admit::Need::capture);
    if (answer.objection) return answer.objection;
    check(answer.outline);
    outline_ = answer.outline;
    if (answer.proofs.size() <= ProofBook::max_size) facilities_.for_captures.add(terms_, std::move(answer));
    return std::nullopt;
}

Admit::Answer Reception::start(std::optional<Worker>& worker, Admit::Need need, Blob rewritten) {
    // An array's image has keys, which its memory does not.
    uint64_t max_answer = ProofBook::max_size + 2 * std::min(granted_.max_memory, MapStore::default_memory_limit);
    for (const MapSpec& map : maps()) max_answer += carries_events(map) ? Events::max_bytes : 0;
    worker.emplace(on_hosts_side([&] { return facilities_.zygote.spawn(); }), max_answer);
    const auto seed = load<uint64_t>(order_.bundle.nonce.data());  // Replicas draw the same numbers.
    return worker->ask(Admit{need, charter_, order_.bundle.cargo, granted_, cpus_here(), seed, std::move(rewritten)});
}

void Reception::check(const Outline& outline) const {
    using Role = agent::MapTerms::Role;
    const auto require = [](bool holds) {
        if (!holds) throw Error("the worker's answer", "it is not true of this agent");
    };
    for (const MapIndex map : outline.secret)
        require(map < maps().size() &&
                (charter_.maps[map].role == Role::result || charter_.maps[map].role == Role::local));
    require(outline.aides.size() < cargo_.duties.size());
    for (const Outline::Aide& aide : outline.aides) {
        const bool is_sifter = aide.phase == agent::Phase::after_stay || aide.phase == agent::Phase::after_meeting;
        require(aide.price != 0 && aide.price <= agent::max_aide_price && is_sifter == aide.sifts.has_value());
        require(!is_sifter || (*aide.sifts < maps().size() && agent::holds_entries(maps()[*aide.sifts]) &&
                               maps()[*aide.sifts].key_size != 0));
    }
}

/// The words of an error go home, so none of its own are passed on.
RunAide::Answer Reception::ask_confidant(RunAide request) {
    if (!confidant_) start(confidant_, Admit::Need::aides);
    try {
        return confidant_->ask(std::move(request));
    } catch (const Error&) {
        throw Error("the worker", "it failed while it sifted a secret map");
    }
}

RunAide::Answer Reception::run_aide(uint32_t index, Blob arguments, State& maps) {
    const Outline::Aide& aide = outline_.aides[index];
    RunAide request{index, std::move(arguments), {}, static_cast<uint64_t>(Clock::now().time_since_epoch().count())};
    for (const auto& [map, image] : maps)
        if (map == aide.sifts || aide.reads.contains(map)) request.maps[map] = image;
    const bool is_confidential = is_live() && outline_.is_confidential(aide);
    if (!is_confidential && !worker_) start(worker_, Admit::Need::aides);
    RunAide::Answer answer = is_confidential ? ask_confidant(std::move(request)) : worker_->ask(std::move(request));
    std::erase_if(answer.events.streams, [&](const auto& stream) { return !aide.writes.contains(stream.first); });
    for (auto& [map, image] : maps) {
        if (map != aide.sifts && !aide.writes.contains(map)) continue;
        agent::entries_for(this->maps()[map], answer.maps[map]);
        image = std::move(answer.maps[map]);
    }
    return answer;
}

std::unique_ptr<Post> Reception::take_post(BeginStay terms, const Recall& recall) {
    return is_live() ? facilities_.loader.attach(programs_, order_.bundle, *traffic_, terms, recall)
                     : capture_post(*worker_, maps(), *traffic_, std::move(terms));
}

}  // namespace weir::host::visiting
