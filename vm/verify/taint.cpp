#include "vm/verify/taint.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "vm/verify/step.hpp"

namespace weir {
namespace {

constexpr Labels any_label = secret_label | untrusted_label;

bool add_labels(std::span<Labels> to, std::span<const Labels> from) {
    Labels added = 0;
    for (size_t i = 0; i < to.size(); ++i) {
        added |= from[i] & ~to[i];
        to[i] |= from[i];
    }
    return added != 0;
}

/// A look-up changes which entry these evict next.
bool remembers_look_ups(const MapSpec& map) {
    return map.type == BPF_MAP_TYPE_LRU_HASH || map.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/// These take bytes for a header, and show them in their result or the context. A program that may call them can first
/// put the payload there.
bool parses_packet(const Helper& helper) {
    return helper.number == BPF_FUNC_skb_vlan_pop || helper.number == BPF_FUNC_skb_ecn_set_ce;
}

}  // namespace

bool Taint::join(const Taint& other) {
    bool grew = add_labels({&clock, 1}, {&other.clock, 1});
    for (size_t depth = 0; depth < frames.size(); ++depth) {
        grew |= add_labels(frames[depth].registers, other.frames[depth].registers);
        grew |= add_labels(frames[depth].stack, other.frames[depth].stack);
    }
    return grew;
}

TaintStep::TaintStep(const Surveyed& program, const FlowRules& rules, Stores& stores)
    : program_(program.verified.program()),
      code_(program.verified.code()),
      facts_(program.verified.facts()),
      survey_(program.survey),
      rules_(rules),
      stores_(stores) {}

Labels TaintStep::run(Pc pc, Taint& taint, Labels control) {
    pc_ = pc;
    taint_ = &taint;
    labels_ = control;
    const Instruction& instruction = code_[pc];
    if (std::holds_alternative<CallLocal>(instruction)) return control;
    RegisterUse use = use_by(instruction);
    if (const Helper* helper = helper_called(instruction); helper && helper->arguments[0] == Helper::Argument::none)
        use.read.reset(r1);
    for (uint8_t reg = 0; reg < register_count; ++reg)
        if (use.read[reg]) labels_ |= taint[Reg{reg}];
    if (calls_back(instruction)) return labels_;

    for (const Touch& touch : survey_.touches(pc))
        if (touch.reads) read(touch);
    const Fact::Place& place = facts_.at[pc].place;
    if (const auto* load = std::get_if<Load>(&instruction); load && place.type == Type::context)
        labels_ |= stores_.packet | take(program_.hook->field_at(load->from.offset, load->size)->reveals);
    if (std::holds_alternative<Store>(instruction) && place.type == Type::context) write_packet();
    if (std::holds_alternative<PacketLoad>(instruction)) {
        forbid(any_label, "whether this packet load ends the run");
        labels_ |= stores_.packet | take(all_parts);
    }
    if (std::holds_alternative<CallHelper>(instruction)) call(*helper_called(instruction));
    for (const Touch& touch : survey_.touches(pc))
        if (touch.writes) write(touch);

    for (uint8_t reg = 0; reg < register_count; ++reg)
        if (use.written[reg]) taint[Reg{reg}] = labels_;
    taint.clock |= labels_;
    return labels_;
}

void TaintStep::call(const Helper& helper) {
    labels_ |= source_of(helper);
    std::vector<MapIndex> maps;
    for (uint8_t reg = r1; const Helper::Argument argument : helper.arguments) {
        if (argument == Helper::Argument::context) labels_ |= stores_.packet;
        if (argument == Helper::Argument::map || argument == Helper::Argument::record)
            for (const Value& pointer : survey_.values(pc_, Reg{reg}))
                std::ranges::copy(maps_behind(pointer), std::back_inserter(maps));
        ++reg;
    }
    for (const MapIndex map : maps) labels_ |= stores_.maps[map];

    const bool only_reads =
        helper.map_use & (looks_up | tail_calls | redirects | holds_cgroups) || helper.number == BPF_FUNC_map_peek_elem;
    for (const MapIndex map : maps)
        if (!only_reads || remembers_look_ups((*program_.maps)[map])) write_map(map);
    if (helper.traits & (Helper::moves_packet | Helper::changes_packet)) write_packet();
    if (helper.traits & Helper::steers_packet) forbid(any_label, "where the packet goes");
    if (helper.number == BPF_FUNC_tail_call) forbid(any_label, "which program runs next");
    if (helper.number == BPF_FUNC_trace_printk) forbid(secret_label, "the log");
    if (helper.number == BPF_FUNC_get_prandom_u32) labels_ = stores_.random |= labels_;
    if (helper.number == BPF_FUNC_tail_call) stores_.clock |= taint_->clock;
}

Labels TaintStep::source_of(const Helper& helper) {
    if (helper.traits & Helper::reads_clock) return taint_->clock | stores_.clock;
    if (helper.traits & Helper::reveals_packet || parses_packet(helper) || is_marked_read(code_, pc_))
        return take(all_parts);
    return helper.traits & Helper::reveals_flow ? take(flow_parts) : 0;
}

void TaintStep::read(const Touch& touch) {
    if (touch.pointer.is_in_packet()) labels_ |= stores_.packet | take(all_parts);
    for (const Labels byte : bytes_of(touch)) labels_ |= byte;
    for (const MapIndex map : maps_behind(touch.pointer)) labels_ |= stores_.maps[map];
}

void TaintStep::write(const Touch& touch) {
    if (touch.pointer.is_in_packet()) write_packet();
    for (Labels& byte : bytes_of(touch)) byte = labels_ | (touch.is_whole ? 0 : byte);
    for (const MapIndex map : maps_behind(touch.pointer)) write_map(map);
}

void TaintStep::write_map(MapIndex map) {
    using enum FlowRules::MapRule;
    const std::string& name = (*program_.maps)[map].name;
    if (rules_.maps[map] == counts_stops && labels_ != 0)
        refuse(pc_, labels_, "whether a guard ends the run here",
               "read the packet with weir_read_secret here, or before that data is looked at");
    if (rules_.maps[map] == public_only && labels_ & secret_label)
        refuse(pc_, secret_label, "the map " + name, fmt::format("have the policy release or hold \"{}\"", name));
    stores_.maps[map] |= labels_;
}

void TaintStep::write_packet() {
    forbid(secret_label, "a change to the packet");
    stores_.packet |= labels_;
}

void TaintStep::forbid(Labels forbidden, std::string_view what) const {
    if (labels_ & forbidden) refuse(pc_, labels_ & forbidden, what);
}

void TaintStep::refuse(Pc pc, Labels labels, std::string_view what, std::string remedy) const {
    const std::string_view rule = labels & secret_label ? "secret" : "untrusted";
    Refusal refusal{program_.origin(pc), fmt::format("what the policy calls {} can shape {}", rule, what),
                    std::move(remedy)};
    if (first_source_ && first_source_ != pc)
        refusal.notes.push_back({program_.origin(*first_source_), "such data is first read here"});
    throw Refusal(refusal);
}

Labels TaintStep::take(PacketParts parts) {
    const Labels labels = (parts & rules_.secret ? secret_label : 0) | (parts & rules_.untrusted ? untrusted_label : 0);
    if (labels != 0 && !first_source_) first_source_ = pc_;
    return labels;
}

std::vector<MapIndex> TaintStep::maps_behind(const Value& pointer) const {
    std::vector<MapIndex> found;
    if (pointer.type == Type::record)
        for (const Value& ring : survey_.values(pointer.identity - identity_from(0), r1))
            std::ranges::copy(maps_behind(ring), std::back_inserter(found));
    if (pointer.type != Type::map && pointer.type != Type::map_value) return found;
    if (!pointer.is_member) return {pointer.subject};

    const Maps& maps = *program_.maps;
    const auto shape = [&](MapIndex map) { return std::tie(maps[map].type, maps[map].key_size, maps[map].value_size); };
    for (MapIndex map = 0; map < maps.size(); ++map)
        if (shape(map) == shape(pointer.subject)) found.push_back(map);
    return found;
}

std::span<Labels> TaintStep::bytes_of(const Touch& touch) const {
    if (touch.pointer.type != Type::stack) return {};
    const auto frame = std::ranges::find(taint_->frames, touch.pointer.subject, &Taint::Frame::function);
    if (frame == taint_->frames.end()) return {};
    return std::span(frame->stack).subspan(stack_size + touch.extent.begin, touch.extent.end - touch.extent.begin);
}

}  // namespace weir
