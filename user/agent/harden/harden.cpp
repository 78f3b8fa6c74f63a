#include "user/agent/harden/harden.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "user/agent/quantities.hpp"
#include "user/run/source_place.hpp"

namespace weir::agent::harden {
namespace {

/// Each use of the seed has its own run of streams.
enum Purpose : uint64_t { choosing = 0, testing = 1ULL << 40, vetting = 2ULL << 40, reassuring = 3ULL << 40 };

template <class Job>
auto in_parallel(size_t count, const Job& job) {
    std::vector<decltype(job(0))> results(count);
    std::atomic<size_t> next = 0;
    std::vector<std::future<void>> workers;
    while (workers.size() < std::max(std::thread::hardware_concurrency(), 1U))
        workers.push_back(std::async(std::launch::async, [&] {
            for (size_t index = next++; index < count; index = next++) results[index] = job(index);
        }));
    for (std::future<void>& worker : workers) worker.get();
    return results;
}

using Indices = std::vector<size_t>;

struct Trial {
    Weakness where;
    Score score;
    Indices broken;  ///< Of the formulas that were on trial.
};

/// An agent, and what it does at honest hosts.
class Bench {
public:
    Bench(Subject made, const Sample& sample, const Options& options)
        : subject(std::move(made)),
          sample_(sample),
          options_(options),
          honest_(rehearse(subject, sample, {.profile = &profile_})),
          answer_(answer_of(subject, honest_)) {}

    /// Calls `judge` on the sample, on each of its packets alone if `is_thorough`, and on other traffic.
    template <class Judge>
    auto honest_runs(Purpose purpose, bool is_thorough, const Judge& judge) const {
        const size_t singles = is_thorough ? std::min(sample_.size(), options_.honest_runs) : 0;
        return in_parallel(1 + singles + options_.honest_runs, [&](size_t index) {
            if (index == 0) return judge(honest_);
            if (index <= singles) return judge(rehearse(subject, {sample_[(index - 1) * sample_.size() / singles]}));
            Dice dice(options_.seed, purpose + index);
            const Sample traffic = other_traffic(sample_, dice);
            return judge(rehearse(subject, traffic, {.carried = dice.percent(10) ? &honest_.maps : nullptr}));
        });
    }

    /// Finds the assertions that fail at honest hosts, and discounts them from then on.
    std::vector<Ruling> false_alarms() {
        const auto alarms_in = [&](const Rehearsed& visit) {
            std::map<size_t, Ruling> alarms;
            for (size_t index = 0; const Ruling& ruling : rulings_on(subject, visit))
                if (++index, ruling.shows_tampering()) alarms.emplace(index - 1, ruling);
            return alarms;
        };
        std::vector<Ruling> first_of_each;
        for (const auto& alarms : honest_runs(reassuring, false, alarms_in))
            for (const auto& [index, ruling] : alarms)
                if (discounted_.insert(index).second) first_of_each.push_back(ruling);
        return first_of_each;
    }
    void discount_as(const Bench& other) { discounted_ = other.discounted_; }

    std::vector<Trial> trials(Purpose purpose, std::span<const Formula> formulas = {}) const {
        return in_parallel(options_.faults, [&](size_t index) {
            Dice dice(options_.seed, purpose + index);
            const auto kind = static_cast<Fault::Kind>(index % Fault::kind_names.size());
            const auto fault = draw_fault(kind, subject, sample_, profile_, dice);
            return fault ? trial_of(*fault, formulas) : Trial{{.kind = kind}};
        });
    }

    Round round(Purpose purpose) const {
        Round round{.max_instructions = subject.programs.front().facts().max_instructions};
        for (const MapSpec& map : subject.maps()) round.memory += map.memory_bytes();
        std::map<std::pair<std::string, Fault::Kind>, Weakness> weaknesses;
        for (const auto& [where, score, broken] : trials(purpose)) {
            round.scores[static_cast<size_t>(where.kind)] += score;
            if (score.changed > score.caught)
                ++weaknesses.try_emplace({where.place, where.kind}, where).first->second.count;
        }
        for (const auto& [key, weakness] : weaknesses) round.weaknesses.push_back(weakness);
        std::ranges::stable_sort(round.weaknesses, std::greater(), &Weakness::count);
        return round;
    }

    Indices broken_in(const Rehearsed& visit, std::span<const Formula> formulas) const {
        Indices broken;
        for (size_t index = 0; index < formulas.size(); ++index)
            if (evaluate(formulas[index], visit.scene(subject)).value().value == 0) broken.push_back(index);
        return broken;
    }

    const Subject subject;

private:
    Trial trial_of(const Fault& fault, std::span<const Formula> formulas) const {
        const Rehearsed visit = rehearse(subject, sample_, {.fault = &fault});
        if (answer_of(subject, visit) == answer_) return {{.kind = fault.kind}, {.tried = 1}};
        bool is_caught = false;
        for (size_t index = 0; const Ruling& ruling : rulings_on(subject, visit))
            is_caught |= !discounted_.contains(index++) && ruling.shows_tampering();
        return {where_is(fault, visit),
                {1, 1, is_caught, !is_caught && fault.is_seamless},
                is_caught ? Indices() : broken_in(visit, formulas)};
    }

    Weakness where_is(const Fault& fault, const Rehearsed& visit) const {
        if (fault.site) {
            const Program& program = subject.programs[fault.site->program].program();
            const SourcePlace line = source_place(subject.cargo.file, program, fault.site->pc);
            return {line.line != 0 ? line.label() : printable(program.name), line.code(), fault.kind};
        }
        if (fault.helper) return {fmt::format("every bpf_{}", fault.helper->name), {}, fault.kind};
        if (fault.kind == Fault::Kind::altered_state) return {"map " + printable(visit.altered_map), {}, fault.kind};
        if (fault.kind == Fault::Kind::wrong_clock)
            return {fault.is_seamless ? "throughout" : "at times", {}, fault.kind};
        return {fault.is_seamless ? "left out of the host's count" : "in the host's count", {}, fault.kind};
    }

    const Sample& sample_;
    const Options& options_;
    Profile profile_;
    Rehearsed honest_;
    Blob answer_;
    std::set<size_t> discounted_;  ///< Indices of rulings.
};

/// As many as the agent can take. Why it cannot take more goes in `notes`.
Witnesses possible_witnesses(const Manifest& manifest, Candidate::Cost most, std::vector<std::string>& notes) {
    Witnesses possible;
    const auto attempt = [&](bool Witnesses::* which, const char* name) {
        Witnesses wanted = possible;
        wanted.*which = true;
        wanted.place = fmt::format("no {}", name);
        try {
            const Subject subject(manifest, {}, wanted);
            possible = wanted;
        } catch (const Error& error) {
            notes.push_back(std::string_view(error.what()).starts_with(wanted.place)
                                ? error.what()
                                : wanted.place + ": " + error.what());
        }
    };
    if (most >= Candidate::Cost::tally) attempt(&Witnesses::tally, "tally");
    if (possible.tally) attempt(&Witnesses::keys, "tally by key");
    if (most >= Candidate::Cost::twin) attempt(&Witnesses::twin, "twin");
    return possible;
}

/// Keeps those that hold in every honest run and have their evidence, and returns their formulas.
std::vector<Formula> vet(std::vector<Candidate>& candidates, const Bench& bench) {
    std::vector<Formula> formulas;
    std::map<std::string, size_t> places;
    const auto place_of = [&](const std::string& text) {
        if (places.try_emplace(text, formulas.size()).second)
            formulas.push_back(
                compile_formula(text, "a proposal", bench.subject.cargo.file.object, bench.subject.charter.maps));
        return places.at(text);
    };
    for (const Candidate& candidate : candidates) {
        place_of(candidate.text);
        for (const std::string& total : candidate.evidence) place_of(total + " == 0");
    }
    std::vector<std::atomic<bool>> has_failed(formulas.size());
    bench.honest_runs(vetting, true, [&](const Rehearsed& visit) {
        for (size_t index = 0; index < formulas.size(); ++index)
            if (!has_failed[index] && !bench.broken_in(visit, {&formulas[index], 1}).empty()) has_failed[index] = true;
        return 0;
    });
    const auto has_moved = [&](const std::string& total) -> bool { return has_failed[place_of(total + " == 0")]; };
    std::erase_if(candidates, [&](const Candidate& candidate) {
        return has_failed[place_of(candidate.text)] || !std::ranges::all_of(candidate.evidence, has_moved);
    });
    std::vector<Formula> kept;
    for (const Candidate& candidate : candidates) kept.push_back(formulas[place_of(candidate.text)]);
    return kept;
}

/// The cheapest first, and of those whichever catches the most that is still uncaught, while the agent has room.
std::vector<Candidate> choose(const std::vector<Candidate>& candidates, std::span<const Formula> formulas,
                              std::vector<Trial> trials, const std::vector<Assertion>& present) {
    size_t length = 0;
    for (const Assertion& assertion : present) length += length_of(assertion.formula);
    std::vector<Candidate> chosen;
    while (present.size() + chosen.size() < max_assertions) {
        std::map<size_t, ptrdiff_t> catches;
        for (const Trial& trial : trials)
            for (const size_t index : trial.broken)
                if (length + length_of(formulas[index]) <= max_assertion_steps) ++catches[index];
        if (catches.empty()) break;
        const auto rank = [&](const auto& one) { return std::pair(candidates[one.first].cost, -one.second); };
        const size_t best = std::ranges::min_element(catches, {}, rank)->first;
        chosen.push_back(candidates[best]);
        length += length_of(formulas[best]);
        // A tally is paid for once, and some of its checks are waived at busy hosts, so each that catches any is kept.
        const auto is_settled = [&](size_t index) {
            return index == best || candidates[index].cost != Candidate::Cost::tally ||
                   candidates[best].cost != Candidate::Cost::tally;
        };
        for (Trial& trial : trials)
            if (std::ranges::count(trial.broken, best) != 0) std::erase_if(trial.broken, is_settled);
    }
    return chosen;
}

/// For the look-ups whose failure still goes unnoticed, and which no honest run sees fail.
std::vector<SourceProposal> propose_source(const Bench& bench, const Round& round) {
    std::map<Site, SourceProposal> lookups = array_lookups(bench.subject);
    if (lookups.empty()) return {};
    std::set<std::string> settled;
    for (const auto& misses : bench.honest_runs(vetting, true, [](const Rehearsed& visit) { return visit.misses; }))
        for (const Site& site : misses)
            if (lookups.contains(site)) settled.insert(lookups.at(site).place);
    std::vector<SourceProposal> proposals;
    for (const auto& [site, proposal] : lookups) {
        const auto is_there = [&place = proposal.place](const Weakness& weakness) {
            return weakness.kind == Fault::Kind::failing_helper &&
                   (weakness.place == place || weakness.place == "every bpf_map_lookup_elem");
        };
        if (std::ranges::any_of(round.weaknesses, is_there) && settled.insert(proposal.place).second)
            proposals.push_back(proposal);
    }
    return proposals;
}

}  // namespace

Score& Score::operator+=(const Score& other) {
    *this = {tried + other.tried, changed + other.changed, caught + other.caught, seamless + other.seamless};
    return *this;
}

Score Round::total() const {
    Score sum;
    for (const Score& score : scores) sum += score;
    return sum;
}

Manifest read_without_hosts(const std::filesystem::path& path) { return {read_settings(path), path.parent_path()}; }

Hardening harden(const Manifest& manifest, const Sample& sample, const Options& options) {
    Hardening result{.packets = sample.size(), .honest_runs = 1 + options.honest_runs};
    Bench plain(Subject(manifest), sample, options);
    result.false_alarms = plain.false_alarms();
    result.before = plain.round(choosing);

    const Witnesses witnesses = possible_witnesses(manifest, options.most, result.notes);
    Bench witnessed(Subject(manifest, {}, witnesses), sample, options);
    witnessed.discount_as(plain);
    std::vector<Candidate> candidates = candidates_for(plain.subject, witnesses);
    const std::vector<Formula> formulas = vet(candidates, witnessed);
    result.proposals =
        choose(candidates, formulas, witnessed.trials(choosing, formulas), plain.subject.charter.assertions);

    std::vector<AssertionText> texts;
    for (const Candidate& proposal : result.proposals)
        texts.push_back({Assertion::Kind::postcondition, proposal.text, "a proposal"});
    Bench hardened(Subject(manifest, texts), sample, options);
    if (!texts.empty()) result.false_alarms = hardened.false_alarms();
    if (texts.empty()) hardened.discount_as(plain);
    result.after = hardened.round(testing);
    result.source_proposals = propose_source(plain, result.after);
    return result;
}

std::string manifest_lines(const std::vector<Candidate>& proposals) {
    if (proposals.empty()) return {};
    std::string lines = "[[assertions]]\npostcondition = [\n";
    for (const Candidate& proposal : proposals)
        lines += fmt::format("    # {}\n    {},\n", printable(proposal.reason), toml_string(proposal.text));
    return lines + "]\n";
}

}  // namespace weir::agent::harden
