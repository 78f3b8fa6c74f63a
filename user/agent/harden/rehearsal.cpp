#include "user/agent/harden/rehearsal.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/admit.hpp"
#include "user/agent/harden/mischief.hpp"
#include "user/agent/images.hpp"
#include "user/agent/sifting.hpp"
#include "user/hook/helper_calls.hpp"
#include "vm/jit/instance.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir::agent::harden {
namespace {

/// With fewer, compiling takes longer than it saves.
constexpr size_t packets_worth_compiling = 200;

State starting_state(const Subject& subject, const State* earlier) {
    State state = initial_state(subject.cargo);
    for (auto& [map, image] : state) {
        const MapTerms& terms = subject.charter.maps[map];
        if (earlier && (terms.role == MapTerms::Role::carried || terms.role == MapTerms::Role::cabinet))
            image = earlier->at(map);
    }
    return state;
}

/// An arrival or a departure program is told nothing of its host. Returns what it chose.
Blob run_aide(const Aide& aide, const std::shared_ptr<MapStore>& maps) {
    constexpr size_t more_than_a_visit = 1024;
    Instance instance({aide.program}, maps, EngineKind::interpreter);
    if (aide.duty.kind == Duty::Kind::sifting) {
        Map& map = *maps->at(aide.duty.map);
        sift(instance, map.spec(), image_in(map), 0, &map);
        return {};
    }
    const Blob blank(more_than_a_visit);
    const Instance::Result result = instance.run(0, as_packet(blank));
    return encode(result.verdict, Blob(result.frame.begin(), result.frame.end()));
}

/// The interpreter takes the packets that a fault strikes, since it is safe on any code. The JIT takes the rest.
class SimulatedHost final : Interceptor {
public:
    SimulatedHost(const Subject& subject, const Sample& sample, const Staging& staging)
        : subject_(subject),
          sample_(sample),
          fault_(staging.fault),
          profile_(staging.profile),
          dice_(fault_ ? fault_->seed : 0, 0),
          clock_(sample.empty() ? 0 : sample.front().time_ns, dice_),
          visit_{starting_state(subject, staging.carried)},
          maps_(maps_holding(subject.cargo.file.object.maps, visit_.on_arrival)),
          environment_(*maps_, options()) {
        // Each engine would have its own random numbers.
        const bool draws =
            calls_helper(subject.programs, [](auto& one) { return one.number == BPF_FUNC_get_prandom_u32; });
        if (!profile_ && !draws && sample.size() >= packets_worth_compiling)
            instance_.emplace(subject.programs, maps_, fastest_engine(), options());
        environment_.interceptor = this;
        environment_.frame.attach(*subject.programs.front().program().hook);
        if (fault_ && fault_->helper) helpers_.emplace(*fault_);
        if (fault_ && fault_->kind == Fault::Kind::skipped_code)
            skipping_ = skipping(subject.programs[fault_->site->program], fault_->site->pc, dice_);
    }

    Rehearsed stay() {
        arrive();
        for (packet_ = 0; packet_ < sample_.size(); ++packet_) take(sample_[packet_]);
        for (const auto& [map, image] : visit_.on_arrival) visit_.maps[map] = image_in(*maps_->at(map));
        if (!sample_.empty() && sample_.back().time_ns > sample_.front().time_ns)
            visit_.circumstances.milliseconds = (sample_.back().time_ns - sample_.front().time_ns) / 1'000'000;
        return std::move(visit_);
    }

private:
    void arrive() {
        if (!subject_.aides.empty() && subject_.aides.front().phase == Phase::arrival)
            run_aide(subject_.aides.front(), maps_);
        for (MapIndex map = 0; const MapTerms& terms : subject_.charter.maps) {
            if (terms.twin_of) fill_map(*maps_->at(map), image_in(*maps_->at(*terms.twin_of)));
            ++map;
        }
    }

    uint64_t call(const Binding& binding, Pc pc, Arguments arguments) override {
        const Site site{program_, pc};
        const bool is_bad = is_misrun_ && binding.helper == fault_->helper && fault_->site.value_or(site) == site;
        const uint64_t result = is_bad ? helpers_->call(binding, arguments) : call_truly(binding, arguments);
        if (result == 0 && binding.helper->result == Helper::Result::element) visit_.misses.insert(site);
        return result;
    }

    RunOptions options() {
        RunOptions options{.on_event = [this](const MapSpec& map, Bytes event) {
            visit_.events[&map - subject_.maps().data()].emplace_back(event.begin(), event.end());
        }};
        if (profile_)
            options.on_step = [this](size_t program, Pc pc, const Registers&) {
                std::vector<uint32_t>& packets = (*profile_)[{program, pc}];
                if (packets.empty() || packets.back() != packet_) packets.push_back(packet_);
            };
        return options;
    }

    void take(const SamplePacket& packet) {
        const bool strikes = fault_ && fault_->strikes[packet_];
        const auto is = [&](Fault::Kind kind) { return fault_ && fault_->kind == kind; };
        const bool is_withheld = strikes && is(Fault::Kind::withheld_packets);
        if (is_withheld && fault_->is_seamless) return;
        const bool is_runt = packet.frame.size() < ether::header_size;
        ++visit_.circumstances.packets;
        visit_.circumstances.bytes += packet.length;
        visit_.circumstances.runts += is_runt;
        if (is_withheld || is_runt) return;

        const bool is_mistimed = is(Fault::Kind::wrong_clock) && (strikes || fault_->is_seamless);
        const uint64_t time_ns = is_mistimed ? clock_(packet.time_ns) : packet.time_ns;
        const Packet frame{packet.frame.data(), static_cast<uint32_t>(packet.frame.size()), packet.length};
        is_misrun_ = strikes && (helpers_ || !skipping_.empty());
        if (instance_ && !is_misrun_)
            instance_->run(0, frame, time_ns);
        else
            interpret_all(frame, time_ns);
        if (strikes && is(Fault::Kind::altered_state)) visit_.altered_map = alter_state(*maps_, dice_);
    }

    void interpret_all(const Packet& frame, uint64_t time_ns) {
        environment_.time_ns = time_ns;
        environment_.tail_calls_made = 0;
        environment_.frame.present(frame.data, frame.captured, frame.length);
        for (std::optional<size_t> index = 0; index; index = called_program()) {
            const Verified& program = subject_.programs[*index];
            const bool skips = is_misrun_ && !skipping_.empty() && *index == fault_->site->program;
            if (program.facts().changes_packet) environment_.frame.own();
            program_ = *index;
            interpret(skips ? skipping_ : program.code(), environment_, 2 * program.facts().max_instructions, *index);
        }
    }

    std::optional<size_t> called_program() {
        const auto called = std::exchange(environment_.next_program, std::nullopt);
        for (size_t index = 0; called && index < subject_.programs.size(); ++index)
            if (subject_.programs[index].program().name == maps_->program_names()[*called]) return index;
        return std::nullopt;
    }

    const Subject& subject_;
    const Sample& sample_;
    const Fault* fault_;
    Profile* profile_;
    Dice dice_;
    WrongClock clock_;
    Rehearsed visit_;
    std::shared_ptr<MapStore> maps_;
    Environment environment_;
    std::optional<Instance> instance_;
    std::optional<BadHelpers> helpers_;
    Code skipping_;
    uint32_t packet_ = 0;  ///< That is running, as is the next.
    size_t program_ = 0;
    bool is_misrun_ = false;
};

}  // namespace

Rehearsed rehearse(const Subject& subject, const Sample& sample, const Staging& staging) {
    return SimulatedHost(subject, sample, staging).stay();
}

Blob answer_of(const Subject& subject, const Rehearsed& visit) {
    State maps = visit.maps;
    Blob choice;
    if (!subject.aides.empty()) {
        const auto store = maps_holding(subject.cargo.file.object.maps, maps);
        for (const Aide& aide : subject.aides)
            if (aide.phase != Phase::arrival) choice = run_aide(aide, store);
        for (auto& [map, image] : maps)
            if (subject.is_in_answer(map)) image = image_in(*store->at(map));
    }
    std::erase_if(maps, [&](const auto& map) { return !subject.is_in_answer(map.first); });
    return encode(maps, visit.events, choice);
}

std::vector<Ruling> rulings_on(const Subject& subject, const Rehearsed& visit) {
    const auto reader = [](const State& state) {
        return [&state](uint32_t map) { return state.contains(map) ? std::optional(state.at(map)) : std::nullopt; };
    };
    Watch watch;
    watch.arrive(subject.charter, {}, reader(visit.on_arrival), {});
    watch.depart(subject.charter, reader(visit.maps), visit.circumstances);
    Findings findings{.packets = visit.circumstances.packets, .testimony = std::move(watch.testimony)};
    for (const auto& [map, image] : visit.maps)
        if (subject.charter.maps[map].role == MapTerms::Role::result) findings.results[map] = image;
    return review_assertions(subject.charter, subject.cargo, findings);
}

}  // namespace weir::agent::harden
