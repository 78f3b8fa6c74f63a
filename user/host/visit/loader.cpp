#include "user/host/visit/loader.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/images.hpp"
#include "user/attach/kernel_objects.hpp"
#include "user/attach/program_sets.hpp"
#include "user/hook/kernel_events.hpp"
#include "user/host/visit/judgement.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

using namespace std::chrono_literals;

ProgramSet program_set(const KernelPrograms& programs, const agent::Bundle& bundle, const BeginStay& terms) {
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

AttachOptions attach_options(const KernelPrograms& programs, const agent::Bundle& bundle, const Traffic& traffic) {
    HookPlace place{.hook = programs.clearance.programs.front().program().hook, .target = traffic.target};
    if (place.hook->bit & (at_tc | at_cgroup))
        place.is_egress = traffic.is_egress ? traffic.is_egress : direction_in(programs.section);
    return {.place = place, .name = bundle.charter->name, .counts = true};
}

class KernelPost final : public Post {
public:
    KernelPost(Loader& loader, std::shared_ptr<const KernelPrograms> programs, const agent::Bundle& bundle,
               const Traffic& traffic, const BeginStay& terms, const Recall& recall)
        : loader_(loader),
          programs_(std::move(programs)),
          terms_(bundle.charter->maps),
          has_assertions_(!bundle.charter->assertions.empty()),
          recall_(recall),
          max_packets_(terms.max_packets),
          any_stream_(terms.streams.empty() ? 0 : *terms.streams.begin()),
          attachment_(std::make_unique<Attachment>(program_set(*programs_, bundle, terms),
                                                   attach_options(*programs_, bundle, traffic))),
          streams_(
              attachment_->maps(), [this](const MapSpec& map, Bytes event) { events_.add(index_of(map), event); },
              [&](const MapSpec& map) { return terms.streams.contains(index_of(map)); }) {}

    ~KernelPost() override {
        if (has_left_) loader_.remove_later(std::move(attachment_));
    }

    /// Neither the bill nor the count of packets can wake anyone, so they are polled.
    Sighting watch(Clock::duration time) override {
        const Clock::duration interval = max_packets_ == UINT64_MAX ? 10ms : 1ms;
        is_ready_by({{recall_.descriptor(), POLLIN}, {streams_.descriptor(), POLLIN}},
                    Clock::now() + std::min(time, interval));
        Sighting sighting = look();
        if (Clock::now() >= next_inspection_) inspect(sighting);
        return sighting;
    }

    /// The dispatcher passes over a withdrawn lease at once. Only the kernel's own removal waits for the packets that
    /// are running, which assertions need if they are to hold counts against maps.
    std::optional<Sighting> leave() override {
        attach::Lease lease = attachment_->lease();
        lease.is_withdrawn = true;
        const Descriptor lease_map = attach::open_map(attachment_->id());
        if (lease_map && !has_assertions_ && attachment_->state() == Attachment::State::running)
            attach::write_entry(lease_map.get(), 0, &lease);
        else
            attachment_->end();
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
                attachment_->maps()[map].set(key, value);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is full, but may still have other keys.
            }
    }

private:
    const Maps& specs() const { return attachment_->maps().specs(); }
    MapIndex index_of(const MapSpec& map) const { return &map - specs().data(); }

    Sighting look() {
        const Oversight& oversight = programs_->clearance.oversight;
        streams_.drain();
        // The kernel's count is for all the streams together, as the findings' is.
        if (const uint64_t lost = streams_.lost(); lost != lost_before_)
            events_.streams[any_stream_].lost += lost - std::exchange(lost_before_, lost);
        Sighting sighting{.packets = attachment_->verdicts().packets(), .events = std::exchange(events_, {})};
        sighting.take(oversight.accounts_in(*attachment_->maps()[*oversight.ledger].get(Blob(sizeof(uint32_t)))));
        sighting.is_over = sighting.packets >= max_packets_;
        return sighting;
    }

    void inspect(Sighting& sighting) {
        next_inspection_ = Clock::now() + inspection_interval;
        const Attachment::State state = attachment_->state();
        if (state == Attachment::State::running) return;
        sighting.is_over = true;
        sighting.fault = state == Attachment::State::lost_its_hook ? "its interface or cgroup has gone"
                                                                   : "the host's operator has detached it";
    }

    /// A per-CPU map is read as one whose values are all the CPUs' together, so that each number merges by its rule.
    MapImage image_of(MapIndex index) const {
        const MapSpec& map = specs()[index];
        if (!map_kind(map.type)->per_cpu) return agent::image_in(attachment_->maps()[index]);
        const size_t stride = Map::padded(map.value_size);
        MapSpec whole = map;
        whole.type = BPF_MAP_TYPE_HASH;
        whole.value_size = stride * possible_cpus();
        agent::ImageMaker maker(map);
        Blob total;
        KernelMap(whole, attachment_->maps().descriptors()[index]).for_each([&](Bytes key, Bytes copies) {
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

    Loader& loader_;
    std::shared_ptr<const KernelPrograms> programs_;
    std::span<const agent::MapTerms> terms_;
    bool has_assertions_;
    const Recall& recall_;
    uint64_t max_packets_;
    MapIndex any_stream_;
    uint64_t lost_before_ = 0;
    Events events_;
    std::unique_ptr<Attachment> attachment_;
    KernelEvents streams_;
    Clock::time_point next_inspection_ = Clock::now() + inspection_interval;
    bool has_left_ = false;
};

}  // namespace

KernelPrograms admit_by_proofs(const agent::Cargo& cargo, const agent::Charter& charter, const Policy& granted,
                               Bytes proofs, Clock::time_point deadline) {
    constexpr std::string_view place = "the worker's proofs";
    const ProofBook book = ProofBook::read(proofs, place);
    // The verifier's budget bounds each proof, but an agent can call for over a thousand.
    const auto replay_in_time = [&, replay = book.replayer()](Program program, const Constraints& constraints) {
        if (Clock::now() >= deadline)
            throw Error(place, "they take too long to check", "send fewer or simpler programs");
        return replay(std::move(program), constraints);
    };
    auto outcome = judge_cargo(cargo, charter, granted, true, possible_cpus(), replay_in_time);
    if (const auto* objection = std::get_if<agent::Objection>(&outcome)) throw Error(place, objection->cause);
    auto& admitted = std::get<agent::Admitted>(outcome);
    Outline outline = outline_of(admitted);
    const Object& object = cargo.file.object;
    return {std::move(admitted.clearance), std::move(outline), object.licence, object.programs.front().section};
}

std::unique_ptr<Post> Loader::attach(std::shared_ptr<const KernelPrograms> programs, const agent::Bundle& bundle,
                                     const Traffic& traffic, const BeginStay& terms, const Recall& recall) {
    return std::make_unique<KernelPost>(*this, std::move(programs), bundle, traffic, terms, recall);
}

/// The thread is started here so that it is in the visit's network namespace.
void Loader::remove_later(std::unique_ptr<Attachment> stopped) try {
    const std::scoped_lock lock(turn_);
    removals_.remove_if([](const std::future<void>& one) { return one.wait_for(0s) == std::future_status::ready; });
    removals_.push_back(std::async(std::launch::async, [owned = std::move(stopped)]() mutable { owned.reset(); }));
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): with no thread, it has gone on this one.
}

}  // namespace weir::host::visiting
