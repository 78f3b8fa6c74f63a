#include "user/host/visit/loader.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/images.hpp"
#include "user/attach/program_sets.hpp"
#include "user/hook/kernel_events.hpp"
#include "user/host/visit/judgement.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_recent = 8;

ProgramSet program_set(const Loader::Programs& programs, const agent::Bundle& bundle, const BeginStay& terms) {
    const Clearance& clearance = programs.clearance;
    const auto contents = agent::maps_holding(clearance.maps(), terms.maps);
    agent::set_allowance(*contents, *clearance.oversight.ledger, terms.allowance);
    return {.programs = clearance.programs,
            .contents = contents,
            .licence = programs.licence,
            .source = "journey " + agent::short_hex(bundle.journey()),
            .takes_fragments = programs.section.starts_with("xdp.frags"),
            .oversight = clearance.oversight,
            .name = clearance.name};
}

AttachOptions attach_options(const Loader::Programs& programs, const agent::Bundle& bundle, const Traffic& traffic) {
    HookPlace place{.hook = programs.clearance.programs.front().program().hook, .target = traffic.target};
    if (place.hook->bit & (at_tc | at_cgroup))
        place.is_egress = traffic.is_egress ? traffic.is_egress : direction_in(programs.section);
    return {.place = place, .name = bundle.charter->name, .counts = true};
}

class KernelPost final : public Post {
public:
    KernelPost(Loader::Shared programs, const agent::Bundle& bundle, const Traffic& traffic, const BeginStay& terms,
               const Recall& recall)
        : programs_(std::move(programs)),
          terms_(bundle.charter->maps),
          recall_(recall),
          max_packets_(terms.max_packets),
          attachment_(program_set(*programs_, bundle, terms), attach_options(*programs_, bundle, traffic)),
          streams_(
              attachment_.maps(), [this](const MapSpec& map, Bytes event) { events_.add(index_of(map), event); },
              [&](const MapSpec& map) { return terms.streams.contains(index_of(map)); }) {}

    /// Neither the bill nor the count of packets can wake anyone, so they are polled.
    Sighting watch(Clock::duration time) override {
        const Clock::duration interval = max_packets_ == UINT64_MAX ? 10ms : 1ms;
        is_ready_by({{recall_.descriptor(), POLLIN}, {streams_.descriptor(), POLLIN}},
                    Clock::now() + std::min(time, interval));
        Sighting sighting = look();
        if (Clock::now() >= next_inspection_) inspect(sighting);
        return sighting;
    }

    std::optional<Sighting> leave() override {
        attachment_.end();
        has_left_ = true;
        return look();
    }

    /// The kernel shows a queue only by emptying it, which the programs would notice.
    State read(const MapSet& maps) override {
        State state;
        for (const MapIndex index : maps)
            if (has_left_ || specs()[index].key_size != 0) state[index] = image_of(index);
        return state;
    }

    void add(MapIndex map, const MapImage& entries) override {
        for (const auto& [key, value] : agent::entries_for(specs()[map], entries)) try {
                attachment_.maps()[map].set(key, value);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is full, but may still have other keys.
            }
    }

private:
    const Maps& specs() const { return attachment_.maps().specs(); }
    MapIndex index_of(const MapSpec& map) const { return &map - specs().data(); }

    Sighting look() {
        const Oversight& oversight = programs_->clearance.oversight;
        streams_.drain();
        Sighting sighting{.packets = attachment_.verdicts().packets(), .events = std::exchange(events_, {})};
        sighting.take(oversight.accounts_in(*attachment_.maps()[*oversight.ledger].get(Blob(sizeof(uint32_t)))));
        sighting.is_over = sighting.packets >= max_packets_;
        return sighting;
    }

    void inspect(Sighting& sighting) {
        next_inspection_ = Clock::now() + inspection_interval;
        const Attachment::State state = attachment_.state();
        if (state == Attachment::State::running) return;
        sighting.is_over = true;
        sighting.fault = state == Attachment::State::lost_its_hook ? "its interface or cgroup has gone"
                                                                   : "the host's operator has detached it";
    }

    /// A per-CPU map is read as one whose values are all the CPUs' together, so that each number merges by its rule.
    MapImage image_of(MapIndex index) const {
        const MapSpec& map = specs()[index];
        if (!map_kind(map.type)->per_cpu) return agent::image_in(attachment_.maps()[index]);
        const size_t stride = Map::padded(map.value_size);
        MapSpec whole = map;
        whole.type = BPF_MAP_TYPE_HASH;
        whole.value_size = stride * possible_cpus();
        agent::ImageMaker maker(map);
        Blob total;
        KernelMap(whole, attachment_.maps().descriptors()[index]).for_each([&](Bytes key, Bytes copies) {
            total.assign(map.value_size, 0);
            for (; !copies.empty(); copies = copies.subspan(stride)) {
                const Bytes copy = copies.first(map.value_size);
                if (agent::is_zeros(total))
                    std::ranges::copy(copy, total.begin());
                else if (!agent::is_zeros(copy))
                    agent::combine(total, copy, terms_[index].numbers);
            }
            maker(key, total);
        });
        return maker.finish();
    }

    static constexpr auto inspection_interval = 100ms;

    Loader::Shared programs_;
    std::span<const agent::MapTerms> terms_;
    const Recall& recall_;
    uint64_t max_packets_;
    Events events_;
    Attachment attachment_;
    KernelEvents streams_;
    Clock::time_point next_inspection_ = Clock::now() + inspection_interval;
    bool has_left_ = false;
};

}  // namespace

Loader::Shared Loader::find(const agent::Digest& terms) {
    const std::scoped_lock lock(turn_);
    const auto found = std::ranges::find(recent_, terms, &Programs::terms);
    return found == recent_.end() ? nullptr : *found;
}

Loader::Shared Loader::admit(const agent::Digest& terms, const agent::Cargo& cargo, const agent::Charter& charter,
                             const Policy& granted, Bytes proofs) {
    const ProofBook book = ProofBook::read(proofs, "the worker's proofs");
    auto outcome = judge_cargo(cargo, charter, granted, true, possible_cpus(), book.replayer());
    if (const auto* objection = std::get_if<agent::Objection>(&outcome))
        throw Error("the worker's proofs", objection->cause);
    auto& admitted = std::get<agent::Admitted>(outcome);
    const Outline outline = outline_of(admitted);
    const Object& object = cargo.file.object;
    auto programs = std::make_shared<const Programs>(terms, std::move(admitted.clearance), outline, object.licence,
                                                     object.programs.front().section);
    const std::scoped_lock lock(turn_);
    if (recent_.size() == max_recent) recent_.pop_back();
    return recent_.emplace_front(std::move(programs));
}

std::unique_ptr<Post> Loader::attach(const Shared& programs, const agent::Bundle& bundle, const Traffic& traffic,
                                     const BeginStay& terms, const Recall& recall) {
    return std::make_unique<KernelPost>(programs, bundle, traffic, terms, recall);
}

}  // namespace weir::host::visiting
