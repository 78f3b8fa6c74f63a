#include "user/attach/hook_capture.hpp"

#include <bpf/bpf.h>

#include <algorithm>

#include "user/attach/kernel_objects.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr uint32_t least_ring = 128 << 10;  ///< Room for the longest packet.

std::vector<HookPlace> traced_places(HookPlace place, Direction direction) {
    if (place.hook != &xdp_hook && place.hook != &tc_hook)
        throw Error("--hook " + place.hook_name(), "weir dump cannot capture there", "choose xdp or tc");
    std::vector<HookPlace> places;
    const std::optional<bool> only = place.hook == &xdp_hook ? false : place.is_egress;
    for (const bool is_egress : {false, true}) {
        if (only == !is_egress || direction == (is_egress ? Direction::in : Direction::out)) continue;
        if (place.hook == &tc_hook) place.is_egress = is_egress;
        places.push_back(place);
    }
    if (places.empty()) throw Error("-Q", "no packets pass " + place.hook_name() + " that way", "use --hook tc");
    return places;
}

}  // namespace

HookCapture::HookCapture(HookPlace place, const InterfaceOptions& options, const Expression& expression,
                         const std::filesystem::path& pins)
    : snap_length_(std::min(options.snap_length, max_length)),
      precision_(options.precision),
      is_immediate_(options.latency.count() == 0) {
    place.target = options.name;
    std::vector<HookPlace> places = traced_places(place, options.direction);
    if (network_device(place.target).is_loopback) places.resize(1);  // There, all that leaves arrives as well.
    const uint32_t ring_size = std::bit_ceil(std::max<uint32_t>(options.buffer_size, least_ring));
    for (const HookPlace& one : places) add_tracer(one, expression, ring_size, pins);
    events_.emplace(tracers_.front().maps(), [this](const MapSpec&, Bytes event) { take(event); });
}

void HookCapture::add_tracer(const HookPlace& place, const Expression& expression, uint32_t ring_size,
                             const std::filesystem::path& pins) {
    ProgramSet programs = attach::tracer_programs(expression, place, snap_length_, ring_size, is_immediate_);
    programs.source = "weir dump";
    // One ring keeps the two directions in order.
    const auto shared = [&](const MapSpec& map) {
        const bool is_shared =
            !tracers_.empty() && (map.name == attach::trace_ring || map.name == attach::trace_counts);
        return is_shared ? attach::duplicate(map_named(map.name)) : Descriptor();
    };
    tracers_.emplace_back(
        programs, AttachOptions{.place = place, .name = "dump", .pins = pins, .traces = true, .existing_map = shared});
}

int HookCapture::map_named(std::string_view name) const {
    const KernelMaps& maps = tracers_.front().maps();
    return maps.descriptors()[std::ranges::find(maps.specs(), name, &MapSpec::name) - maps.specs().begin()];
}

void HookCapture::capture(Delivery& delivery, const Stop& stop) {
    using enum Attachment::State;
    using Clock = attach::Lease::Clock;
    delivery_ = &delivery;
    Attachment::State state = running;
    Clock::time_point due = Clock::now() + usual_latency;
    while (!stop.requested() && !delivery.is_full() && state == running) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
        stop.wait_for_input(events_->descriptor(), std::max(left, {}));
        drain();
        // A wait ends at once if another packet has come since the ring was drained, so little is done in between.
        const bool is_due = Clock::now() >= due;
        if (is_due || is_immediate_) delivery.flush();
        if (!is_due) continue;
        for (const Attachment& tracer : tracers_) state = std::max(state, tracer.state());
        due = Clock::now() + usual_latency;
    }
    const std::string interface = tracers_.front().description().target;
    for (Attachment& tracer : tracers_) tracer.end();
    for (uint64_t before = UINT64_MAX; std::exchange(before, taken_) != taken_;) drain();
    if (state != running) throw Error(interface, "the interface has gone, or the capture was detached from it");
}

void HookCapture::drain() {
    boot_time_ = std::chrono::system_clock::now().time_since_epoch() - attach::Lease::Clock::now().time_since_epoch();
    events_->drain();
}

void HookCapture::take(Bytes event) {
    ++taken_;
    if (delivery_->is_full()) return;
    header_ = load<attach::TraceHeader>(event.data());
    constexpr uint64_t second = 1'000'000'000;
    const uint64_t time = header_.time_ns + boot_time_.count();
    const Record record{.seconds = static_cast<uint32_t>(time / second),
                        .fraction = static_cast<uint32_t>(time % second / (precision_ == Precision::nano ? 1 : 1000)),
                        .length = header_.length + (header_.tag_type != 0 ? 4 : 0),
                        .bytes = as_on_the_wire(event.subspan(sizeof header_))};
    delivery_->take({&record, 1});
}

Bytes HookCapture::as_on_the_wire(Bytes packet) {
    constexpr size_t addresses_size = 12;
    if (header_.tag_type == 0 || packet.size() < addresses_size) return packet;
    tagged_.assign(packet.begin(), packet.end());
    uint8_t* const tag = &*tagged_.insert(tagged_.begin() + addresses_size, 4, 0);
    store(tag, header_.tag_type);
    store(tag + 2, swap_bytes(header_.tag));
    return Bytes(tagged_).first(std::min<size_t>(tagged_.size(), snap_length_));
}

std::string HookCapture::verdict() {
    const attach::Lease& lease = tracers_.front().lease();
    std::string text = lease.hook_bit != at_tc ? "" : header_.is_egress ? "egress: " : "ingress: ";
    text += lease.hook().verdict_name(header_.outcome.verdict);
    if (header_.outcome.decider != 0) text += " by " + name_of(header_.outcome.decider);
    return text;
}

const std::string& HookCapture::name_of(uint32_t attachment) {
    const auto [entry, is_new] = names_.try_emplace(attachment, std::to_string(attachment));
    // Only with CAP_SYS_ADMIN can a tracer have joined others, but they can have joined it, and -Z gives that up.
    const Descriptor map(is_new ? bpf_map_get_fd_by_id(attachment) : -1);
    if (const auto lease = map ? attach::read_lease(map.get()) : std::nullopt)
        entry->second = printable(lease->name_text());
    return entry->second;
}

attach::TraceCounts HookCapture::counts() const {
    attach::TraceCounts counts{};
    attach::read_entry(map_named(attach::trace_counts), 0, &counts);
    return counts;
}

InterfaceStatistics HookCapture::statistics() const {
    const uint64_t lost = counts().lost;
    return {.received = taken_ + lost, .dropped_by_kernel = lost};
}

}  // namespace weir
