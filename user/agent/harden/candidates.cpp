#include "user/agent/harden/candidates.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/admit.hpp"
#include "user/agent/images.hpp"
#include "user/agent/packing/numbers.hpp"
#include "user/hook/helper_calls.hpp"

namespace weir::agent::harden {
namespace {

using Cost = Candidate::Cost;
using Excuses = std::set<std::string>;

/// Pairs of them are tried, so there must not be too many.
constexpr size_t max_counts_in_a_map = 6;
constexpr size_t max_totals = 16;

constexpr const char* overlapping = "overlaps() > 0";

/// A field that counts something.
struct Count {
    MapIndex map;
    std::string name;
    std::string total;  ///< What this visit added to it, over all entries.
    bool is_atomic;
    Excuses excuses;  ///< When an honest host may lose some of it.
};

Excuses operator+(Excuses one, const Excuses& other) {
    one.insert(other.begin(), other.end());
    return one;
}

class Proposer {
public:
    Proposer(const Subject& subject, const Witnesses& available)
        : subject_(subject), available_(available), habits_(subject.habits) {
        for (const Aide& aide : subject.aides)
            if (aide.phase == Phase::arrival) prepared_ = aide.writes;
    }

    std::vector<Candidate> run() {
        for (const MapIndex map : habits_.changed)
            if (is_accountable(map)) relate_fields(map);
        relate_totals();
        if (available_.tally) propose_tallies();
        if (available_.twin) propose_twins();
        return std::move(candidates_);
    }

private:
    const MapSpec& spec(MapIndex map) const { return subject_.maps()[map]; }
    const MapTerms& terms(MapIndex map) const { return subject_.charter.maps[map]; }

    bool is_own(MapIndex map) const {
        return holds_entries(spec(map)) && !is_for_assertions(terms(map)) && terms(map).role <= MapTerms::Role::cabinet;
    }
    /// Where entries are deleted, a map that is not full now may have been, and nothing then excuses what it refused.
    bool is_accountable(MapIndex map) const {
        const auto removes = [](const Helper& helper) { return (helper.map_use & (deletes | queues)) != 0; };
        return is_own(map) && !prepared_.contains(map) && !calls_helper(subject_.programs, removes);
    }
    bool keeps_only_own_entries(MapIndex map) const {
        const auto writes_it = [&](const Aide& aide) { return aide.writes.contains(map); };
        const MapTerms::Role role = terms(map).role;
        return role != MapTerms::Role::cabinet &&
               (role != MapTerms::Role::carried || std::ranges::none_of(subject_.aides, writes_it));
    }
    bool starts_empty(MapIndex map) const {
        const bool is_fresh = terms(map).role == MapTerms::Role::result || terms(map).role == MapTerms::Role::local;
        return is_fresh && !subject_.cargo.contents.contains(map) && is_zeros(spec(map).data);
    }
    std::string growth(MapIndex map, const std::string& measure) const {
        return starts_empty(map) ? measure : fmt::format("({0} - old({0}))", measure);
    }
    Excuses when_full(MapIndex map) const {
        return is_array(spec(map)) ? Excuses() : Excuses{fmt::format("full({})", spec(map).name)};
    }
    /// One full map can change what the program does with any other.
    Excuses when_any_is_full() const {
        Excuses excuses;
        for (const MapIndex map : habits_.changed)
            if (is_own(map)) excuses.merge(when_full(map));
        return excuses;
    }

    void add(Cost cost, const std::string& relation, const Excuses& excuses, std::string reason,
             std::vector<std::string> evidence = {}) {
        std::string text = relation + " unless visit.interrupted";
        for (const std::string& excuse : excuses) text += " or " + excuse;
        candidates_.push_back({cost, std::move(text), std::move(reason), std::move(evidence)});
    }

    std::vector<Count> counts_in(MapIndex map) const {
        std::vector<Count> counts;
        // A local map is never merged, so its terms have no numbers.
        const Types* types = subject_.cargo.file.object.types.get();
        const bool is_local = terms(map).role == MapTerms::Role::local;
        for (const Field& field : is_local ? numbers_of(spec(map), types, {}, std::nullopt) : terms(map).numbers) {
            if (field.merge != Field::Merge::sum || field.is_signed || field.size != sizeof(uint64_t)) continue;
            const std::string name = field.name.empty() ? "value" : field.name;
            const bool is_atomic = habits_.counters.contains({map, field.offset});
            const bool can_race = !is_atomic && !map_kind(spec(map).type)->per_cpu;
            counts.push_back({map, name, growth(map, fmt::format("sum({}.{})", spec(map).name, name)), is_atomic,
                              when_any_is_full() + (can_race ? Excuses{"visit.live"} : Excuses())});
            if (counts.size() == max_counts_in_a_map) break;
        }
        return counts;
    }

    void relate_fields(MapIndex map) {
        const std::vector<Count> counts = counts_in(map);
        std::copy_n(counts.begin(), std::min(counts.size(), max_totals - totals_.size()), std::back_inserter(totals_));
        if (!keeps_only_own_entries(map)) return;
        const auto each = [&](const std::string& relation) {
            return fmt::format("all({}: {})", spec(map).name, relation);
        };
        for (const Count& a : counts) {
            if (!is_array(spec(map)))
                add(Cost::nothing, each(a.name + " > 0"), a.excuses, "an entry is made only to count something",
                    {a.total});
            for (const Count& b : counts)
                if (&a != &b)
                    add(Cost::nothing, each(a.name + " <= " + b.name), a.excuses + b.excuses,
                        fmt::format("{} never grows by more than {}", a.name, b.name), {a.total, b.total});
        }
    }

    void relate_totals() {
        for (const Count& a : totals_) {
            add(Cost::nothing, a.total + " == visit.runs", a.excuses, "each packet is counted once", {a.total});
            add(Cost::nothing, a.total + " == visit.bytes", a.excuses + Excuses{"visit.runs < visit.packets"},
                "each byte is counted once", {a.total});
            add(Cost::nothing, a.total + " <= visit.runs", {}, "no packet is counted twice", {a.total});
            for (const Count& b : std::span(&a + 1, totals_.data() + totals_.size())) {
                const Excuses excuses = a.excuses + b.excuses;
                add(Cost::nothing, a.total + " == " + b.total, excuses, "both count the same things", {a.total});
                add(Cost::nothing, a.total + " + " + b.total + " == visit.runs", excuses,
                    "each packet is counted as one or the other", {a.total, b.total});
            }
        }
    }

    void propose_tallies() {
        add(Cost::tally, "runs() == visit.runs", {},
            "the program runs to its end for every packet that the host counts");
        for (const Count& count : totals_)
            if (count.is_atomic)
                add(Cost::tally, fmt::format("{} == counted({}.{})", count.total, spec(count.map).name, count.name),
                    when_full(count.map), "the map holds all that was added to it, and no more", {count.total});
        for (const Count& count : totals_)
            if (available_.keys && count.is_atomic && !tally::key_words(spec(count.map)).empty())
                add(Cost::tally, fmt::format("misplaced({}.{}) == 0", spec(count.map).name, count.name),
                    when_full(count.map) + Excuses{overlapping}, "each count is under the key that was asked for",
                    {count.total});
        for (const MapIndex map : habits_.updated) {
            if (!is_accountable(map)) continue;
            const std::string& name = spec(map).name;
            const std::string stored = fmt::format("stored({})", name);
            add(Cost::tally, growth(map, fmt::format("count({})", name)) + " == " + stored, when_full(map),
                "each update that succeeds makes one entry", {stored});
            add(Cost::tally, fmt::format("refused({}) == 0", name), when_full(map) + Excuses{overlapping},
                "an update fails only for want of room, or in a race", {stored});
        }
    }

    void propose_twins() {
        Excuses excuses = when_any_is_full();
        if (habits_.reads_world)
            excuses.insert("visit.live");
        else if (!habits_.commutes)
            excuses.insert(available_.tally ? overlapping : "visit.live");
        for (const MapIndex map : habits_.changed)
            if (is_own(map))
                add(Cost::twin, fmt::format("checksum({0}) == twin(checksum({0}))", spec(map).name), excuses,
                    "a second copy of the program comes to the same");
    }

    const Subject& subject_;
    const Witnesses& available_;
    const Habits& habits_;
    std::set<MapIndex> prepared_;  ///< By the arrival program, which may do otherwise at a real host.
    std::vector<Count> totals_;
    std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Candidate> candidates_for(const Subject& plain, const Witnesses& available) {
    return Proposer(plain, available).run();
}

}  // namespace weir::agent::harden
