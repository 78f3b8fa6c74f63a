// The suspects start as the whole capture. Traits are added while there is evidence for one, and each is then heard
// again in the light of the others. Examples of different kinds, as in a flood with two vectors, are followed apart.

#include "user/learn/incident.hpp"

#include <algorithm>
#include <map>

#include "user/learn/hearing.hpp"
#include "user/learn/suspects.hpp"

namespace weir::learn {
namespace {

constexpr size_t max_kinds = 8;
/// Below this share of the suspects, packets are not worth a doubt.
constexpr double doubtful_share = 0.01;

class Inquiry {
public:
    Inquiry(const Packets& packets, Indices like, const Indices& unlike)
        : packets_(packets), like_(std::move(like)), unlike_(unlike), suspects_(packets) {
        fields_ = fields_for(packets, like_);
        // Every byte of a payload lies in one of its pairs.
        std::erase_if(fields_, [](const Field* field) { return field->price == price::payload && field->size != 2; });
    }

    void run(Incident& incident, size_t kinds_left) {
        for (const Field* field : {&protocol_field(), &ether_type_field()}) {
            const std::vector<Kind> kinds = kinds_by(*field);
            if (kinds.size() == 1 && field == &protocol_field()) take_for_granted(*kinds.front().test);
            if (kinds.size() < 2 || kinds.size() > kinds_left) continue;
            narrow(true);
            return follow_apart(kinds, incident, kinds_left);
        }
        narrow(true);
        if (const std::vector<Kind> kinds = kinds_by_port(kinds_left); !kinds.empty())
            return follow_apart(kinds, incident, kinds_left);
        do {
            narrow(false);
            exclude_unlike();
        } while (reconsider());
        for (const uint32_t member : suspects_.members()) incident.members[member] = 1;
        add_doubts(incident.doubts);
    }

private:
    struct Kind {
        std::optional<Test> test;  ///< Empty for the examples that lack the field.
        Indices examples;
    };

    /// Empty if no example has the field.
    std::vector<Kind> kinds_by(const Field& field) const {
        std::map<std::optional<Value>, Indices> groups;
        for (const uint32_t example : like_) groups[field.read(packets_[example])].push_back(example);
        std::vector<Kind> kinds;
        for (auto& [value, examples] : groups)
            if (value || groups.size() > 1)
                kinds.push_back({value ? std::optional(Test{&field, *value}) : std::nullopt, std::move(examples)});
        return kinds;
    }

    /// Empty unless each example's port is a frequent one, whose packets say other things than the rest do.
    std::vector<Kind> kinds_by_port(size_t kinds_left) {
        for (const Field* field : fields_) {
            if (field->form != Field::Form::port || field->places() > 1) continue;
            const std::vector<Kind> kinds = kinds_by(*field);
            const auto is_distinct = [&](const Kind& kind) {
                if (!kind.test) return false;
                const Hearing hearing(*kind.test, jury(), kind.examples);
                return !hearing.standing.is_one_of_many && hearing.evidence.differs_in_content;
            };
            if (kinds.size() > 1 && kinds.size() <= kinds_left && std::ranges::all_of(kinds, is_distinct)) return kinds;
        }
        return {};
    }

    void follow_apart(const std::vector<Kind>& kinds, Incident& incident, size_t kinds_left) {
        jury_.reset();
        for (const auto& [test, examples] : kinds) {
            Inquiry part(packets_, examples, unlike_);
            part.suspects_ = suspects_;
            // What all the examples share rests on more than one kind's few can show.
            for (size_t i = 0; i < suspects_.traits().size(); ++i) part.granted_.push_back(suspects_.traits()[i]);
            if (test) part.take_for_granted(*test);
            part.run(incident, kinds_left / kinds.size());
        }
    }

    void take_for_granted(const Test& test) {
        if (is_known(test) || is_full()) return;
        granted_.push_back(test);
        add(test);
    }

    void narrow(bool only_identities) {
        while (!is_full()) {
            std::vector<Hearing> upheld = hear_all(only_identities);
            std::erase_if(upheld, [](const Hearing& hearing) { return !hearing.is_upheld(); });
            if (upheld.empty()) return;
            add(std::ranges::max_element(upheld, {}, &Hearing::strength)->trait);
        }
    }

    void exclude_unlike() {
        constexpr double price_of_a_witness = 10;
        for (const uint32_t stranger : unlike_) {
            if (!suspects_.has(stranger) || is_full()) continue;
            std::vector<Hearing> hearings = hear_all(false, {stranger});
            std::erase_if(hearings, [&](const Hearing& one) { return one.trait.holds_for(packets_[stranger]); });
            if (hearings.empty()) continue;
            // The user says that there is another kind, so a trait must stand for more than that one packet.
            const auto merit = [&](const Hearing& one) {
                return one.strength() - one.trait.price() / price_of_a_witness - one.standing.is_one_of_many;
            };
            add(std::ranges::max_element(hearings, {}, merit)->trait);
        }
    }

    /// Withdraws one trait that the later ones have left without evidence, and says whether there was one.
    bool reconsider() {
        narrowly_upheld_.clear();
        const size_t count = suspects_.members().size();
        for (size_t i = 0; i < suspects_.traits().size(); ++i) {
            const Test trait = suspects_.traits()[i];
            if (!suspects_.is_in_force(i) || std::ranges::count(granted_, trait) != 0) continue;
            suspects_.withdraw(i);
            if (const Indices wider = suspects_.members(); wider.size() > count && !admits_unlike()) {
                Jury review(packets_, fields_, wider, suspects_.peers(), like_);
                const Hearing hearing(trait, review, like_);
                // Too few packets to show in the sample are too few to matter.
                if (!hearing.is_upheld() && hearing.evidence.turned_away > 0) {
                    jury_.reset();
                    return true;
                }
                if (!hearing.is_certain()) narrowly_upheld_.push_back({to_text(trait), failing(trait, wider), false});
            }
            suspects_.restore(i);
        }
        return false;
    }

    void add_doubts(std::vector<Doubt>& doubts) {
        const Indices members = suspects_.members();
        std::vector<Doubt> found = narrowly_upheld_;
        std::vector<Hearing> close = hear_all(false);
        std::erase_if(close, [](const Hearing& one) {
            return one.trait.negated || one.standing.is_one_of_many || !one.evidence.differs;
        });
        const auto merit = [](const Hearing& one) { return one.strength() - one.trait.price() / 100.0; };
        if (const auto best = std::ranges::max_element(close, {}, merit); best != close.end())
            found.push_back({to_text(best->trait), failing(best->trait, members), true});
        for (Doubt& doubt : found)
            if (static_cast<double>(doubt.packets.size()) >= doubtful_share * static_cast<double>(members.size()))
                doubts.push_back(std::move(doubt));
    }

    std::vector<Hearing> hear_all(bool only_identities, const Indices& strangers = {}) {
        std::vector<Hearing> hearings;
        for (const Field* field : fields_) {
            if (only_identities && field->price > price::plain) break;
            for (const Test& test : traits_of(packets_, like_, strangers, *field, jury().sample(), jury().members())) {
                const bool is_wanted = !only_identities || (test.is_exact() && !test.negated);
                if (is_wanted && (!is_known(test) || !strangers.empty())) hearings.emplace_back(test, jury(), like_);
            }
        }
        return hearings;
    }

    void add(const Test& test) {
        suspects_.add(test);
        jury_.reset();
    }

    Jury& jury() {
        if (!jury_) jury_.emplace(packets_, fields_, suspects_.members(), suspects_.peers(), like_);
        return *jury_;
    }

    Indices failing(const Test& test, Indices indices) const {
        std::erase_if(indices, [&](uint32_t i) { return test.holds_for(packets_[i]); });
        return indices;
    }

    bool admits_unlike() const {
        return std::ranges::any_of(unlike_, [&](uint32_t i) { return suspects_.has(i); });
    }
    /// A trait that was withdrawn is not heard again, so the inquiry ends.
    bool is_known(const Test& test) const { return std::ranges::count(suspects_.traits(), test) != 0; }
    bool is_full() const { return suspects_.traits().size() == Suspects::max_traits; }

    const Packets& packets_;
    Indices like_;
    const Indices& unlike_;
    Fields fields_;
    Suspects suspects_;
    Rule granted_;  ///< These are never withdrawn.
    std::optional<Jury> jury_;
    std::vector<Doubt> narrowly_upheld_;
};

}  // namespace

Incident guess_incident(const Packets& packets, const Indices& like, const Indices& unlike) {
    Incident incident{Marks(packets.size())};
    Inquiry(packets, like, unlike).run(incident, max_kinds);
    for (const uint32_t stranger : unlike) incident.members[stranger] = 0;
    return incident;
}

}  // namespace weir::learn
