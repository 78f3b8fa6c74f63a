// The search for a certificate. Nothing here is trusted, since `check` tests whatever it finds.

#include <algorithm>
#include <set>

#include "vm/verify/analysis.hpp"
#include "vm/verify/certificate.hpp"

namespace weir {
namespace {

/// Of analyses, for each of the two ways of making a certificate quicker to check.
constexpr unsigned max_trials = 64;
/// How many times the steps of the plain proof one search for invariants may take.
constexpr uint64_t max_effort = 16;

/// Finds each invariant by joining round after round into one state, until that stops growing.
class InvariantFinder : public Guide {
public:
    explicit InvariantFinder(const std::set<Pc>& summed) : summed_(summed) {}

    bool sums_up(Pc pc) const override { return summed_.contains(pc); }

    std::optional<Invariant> invariant_for(const State& entry, bool needs_counter, const Round& trial) override {
        const size_t before = found.size();  // Trials find those of inner loops too.
        const Round forgetful = [&](State state) {
            std::vector<State> next = trial(std::move(state));
            found.resize(before);
            return next;
        };
        const std::optional<State> general = fixed_point(entry, !needs_counter, forgetful);
        if (!general) return std::nullopt;
        Invariant invariant = Invariant::between(entry, *general);
        if (needs_counter && !choose_counter(invariant, entry, forgetful)) return std::nullopt;
        return found.emplace_back(std::move(invariant));
    }

    std::vector<Invariant> found;

private:
    static std::optional<State> fixed_point(State general, bool widens, const Round& round) {
        for (State old; !general.knows_the_same(old);) {
            old = general;
            for (const State& next : round(old)) {
                if (next.debts != general.debts) return std::nullopt;
                widens ? general.widen(next) : general.join(next);
            }
        }
        return general;
    }

    static bool choose_counter(Invariant& invariant, const State& entry, const Round& round) {
        std::optional<std::pair<uint64_t, Invariant::Place>> best;
        for (const Invariant::Change& change : invariant.changes) {
            if (change.kind != Invariant::Change::Kind::within) continue;
            invariant.counter = change.place;
            if (const auto induction = induce(invariant, entry, round);
                induction && (!best || induction->repeats < best->first))
                best = {induction->repeats, change.place};
        }
        if (best) invariant.counter = best->second;
        return best.has_value();
    }

    const std::set<Pc>& summed_;
};

class Certifier {
public:
    explicit Certifier(const Subject& subject)
        : subject_(subject), search_{std::vector<bool>(subject.graph.blocks.size())} {}

    Certificate run() {
        const Facts facts = prove(subject_, search_);
        apart_ = search_.keep_apart;
        adopt({}, apart_);
        sum_up_loops(facts);
        join_more_paths();
        return std::move(best_);
    }

private:
    void sum_up_loops(const Facts& facts) {
        std::set<Pc, std::greater<>> loops;  // As a rule, inner loops start later.
        const std::vector<Block>& blocks = subject_.graph.blocks;
        for (BlockId id = 0; id < blocks.size(); ++id) {
            if (!facts.at[blocks[id].last].reached) continue;
            if (calls_back(subject_.code[blocks[id].last])) loops.insert(blocks[id].last);
            for (const BlockId to : {blocks[id].next, blocks[id].target})
                if (to <= id) loops.insert(blocks[to].first);
        }
        for (unsigned trials = 0; const Pc loop : loops) {
            std::set<Pc> summed = summed_;
            summed.insert(loop);
            if (trials++ < max_trials) adopt(summed, apart_);
        }
    }

    /// The verifier keeps paths apart over whole windows, where a block or two would often do.
    void join_more_paths() {
        std::vector<BlockId> kept;
        for (BlockId id = 0; id < apart_.size(); ++id)
            if (apart_[id]) kept.push_back(id);
        std::vector<std::span<const BlockId>> stretches{kept};
        for (size_t trial = 0; !kept.empty() && trial < std::min<size_t>(stretches.size(), max_trials); ++trial) {
            const std::span<const BlockId> stretch = stretches[trial];
            std::vector<bool> apart = apart_;
            for (const BlockId id : stretch) apart[id] = false;
            if (adopt(summed_, apart) || stretch.size() == 1) continue;
            stretches.push_back(stretch.first(stretch.size() / 2));
            stretches.push_back(stretch.subspan(stretch.size() / 2));
        }
    }

    /// Takes them if they make a certificate that is no slower to check than the best so far.
    bool adopt(const std::set<Pc>& summed, const std::vector<bool>& apart) try {
        InvariantFinder finder(summed);
        Search search{apart, &finder};
        if (!summed.empty()) {
            // A state that creeps up by a few bytes a round would take the whole budget to sum up a short loop.
            Constraints hurried = subject_.constraints;
            hurried.analysis_budget = std::min(hurried.analysis_budget, search_.spent * max_effort);
            analyse({subject_.program, subject_.code, subject_.graph, hurried}, search);
        }
        Certificate certificate{{}, {summed.begin(), summed.end()}, std::move(finder.found)};
        for (BlockId id = 0; id < apart.size(); ++id)
            if (apart[id]) certificate.apart.push_back(subject_.graph.blocks[id].first);
        std::ranges::sort(certificate.apart);

        follow(subject_, certificate, search = {});
        if (search.spent > best_steps_ || bytes_of(certificate).size() > max_certificate_size) return false;
        best_ = std::move(certificate);
        best_steps_ = search.spent;
        summed_ = summed;
        apart_ = apart;
        return true;
    } catch (const Unproven&) {
        return false;
    } catch (const Refusal&) {
        return false;
    }

    const Subject& subject_;
    Search search_;
    std::set<Pc> summed_;
    std::vector<bool> apart_;
    Certificate best_;
    uint64_t best_steps_ = UINT64_MAX;
};

}  // namespace

std::variant<Certificate, Refusal> certify(const Program& program, const Constraints& constraints) try {
    const auto [code, graph] = analysable(program);
    Constraints unwatched = constraints;
    unwatched.observer = nullptr;
    return Certifier({program, code, graph, unwatched}).run();
} catch (const Refusal& refusal) {
    return refusal;
}

}  // namespace weir
