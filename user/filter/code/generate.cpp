#include "user/filter/code/generate.hpp"

#include <linux/bpf.h>
#include <linux/if_packet.h>
#include <net/if.h>

#include "user/filter/code/splice.hpp"
#include "user/filter/code/tests.hpp"
#include "user/filter/code/walk.hpp"
#include "user/filter/literal.hpp"
#include "user/filter/protocols.hpp"

namespace weir::filter {
namespace {

using Label = Writer::Label;

/// The start and the ends of a program.
class Shell {
public:
    Shell(const Source& source, const Outcomes& outcomes, std::shared_ptr<const Maps> maps)
        : reader(out, source, rejected, outcomes.rejected),
          source_(source),
          outcomes_(outcomes),
          maps_(std::move(maps)) {
        out.bind(rejected);
        out.leave_with(bits(outcomes.rejected));
        out.bind(too_deep);
        if (outcomes.counts_too_deep) count();
        out.leave_with(bits(outcomes.too_deep));
        out.start_earlier_part();
    }

    Verified finish() {
        out.start_earlier_part();
        reader.enter();
        if (outcomes_.direction) check_direction(*outcomes_.direction);
        return unless_refused(verify({.name = "filter", .hook = source_.hook, .slots = out.finish(), .maps = maps_}));
    }

    Writer out;
    const Label selected = out.label(), rejected = out.label(), too_deep = out.label();
    Reader reader;

private:
    void count() {
        const auto maps = std::make_shared<Maps>(*maps_);
        out.emit(LoadImmediate{r1, maps->size(), LoadImmediate::Source::map_index_value});
        out.move(r0, 1);
        out.emit(Atomic{AtomicOp::add, sizeof(uint64_t), {r1, 0}, r0, false});
        maps->push_back({.name = "too_deep",
                         .type = BPF_MAP_TYPE_ARRAY,
                         .key_size = sizeof(uint32_t),
                         .value_size = sizeof(uint64_t),
                         .max_entries = 1,
                         .is_global_data = true});
        maps_ = maps;
    }

    void check_direction(Direction direction) {
        const Label wanted = out.label();
        reader.datum(r0, Datum::packet_type);
        out.jump_if(Condition::ne, r0, PACKET_OUTGOING, direction == Direction::out ? rejected : wanted);
        reader.datum(r0, Datum::interface);
        out.jump_if(Condition::eq, r0, bits(if_nametoindex("lo")), rejected);
        if (direction == Direction::in) out.jump(rejected);
        out.bind(wanted);
    }

    const Source& source_;
    const Outcomes& outcomes_;
    std::shared_ptr<const Maps> maps_;
};

/// Only IP has a protocol, which the search must be told.
Walk::Wanted wanted_by(const Decisions& decisions, const Headers& in) {
    const FormulaId is_ip4 = in.has_type(ETH_P_IP), is_ip6 = in.has_type(ETH_P_IPV6);
    const FormulaId lacks_protocol = in.has_protocol(unknown);
    return {.ip4 = decisions.may_select({{is_ip4, true}}),
            .ip6 = decisions.may_select({{is_ip6, true}}),
            .others = decisions.may_select({{is_ip4, false}, {is_ip6, false}, {lacks_protocol, true}}),
            .without_protocol = decisions.may_select({{lacks_protocol, true}})};
}

}  // namespace

Generated generate(Meaning& meaning, FormulaId formula, const Outcomes& outcomes) {
    const Decisions decisions(meaning.logic, formula);
    Shell shell(meaning.source, outcomes, meaning.parsed.sets.maps());
    TestWriter tests(shell.out, shell.reader, meaning);
    tests.write(decisions, shell.selected, shell.rejected);
    shell.out.bind(shell.selected);
    if (outcomes.value) tests.evaluate(*outcomes.value);
    shell.out.leave_with(outcomes.value ? Operand(r0) : bits(outcomes.selected));

    Walk walk(shell.out, shell.reader, meaning.source, shell.rejected, shell.too_deep);
    bool may_select = true;
    for (uint32_t layer = meaning.parsed.tree.layers.size(); layer-- > 0;) {
        const Walk::Wanted wanted = wanted_by(decisions, {meaning.logic, layer});
        may_select &= wanted.ip4 || wanted.ip6 || wanted.others;
        walk.find_transport(layer, wanted);
        walk.find_network(layer, wanted, meaning.routines);
    }
    return {shell.finish(), may_select};
}

Whole generate_whole(const Parsed& parsed, const Source& source, const Outcomes& outcomes) {
    Meaning meaning(parsed, source);
    meaning.warnings = parsed.tree.warnings;
    auto [program, may_select] = generate(meaning, meaning.of(parsed.tree.root), outcomes);
    if (!may_select) meaning.warnings.emplace_back("the expression can never match, so it selects nothing");
    return {std::move(program), std::move(meaning.warnings), meaning.sees_tags};
}

Verified generate_literal(const classic::Filter& filter, const Source& source, const Outcomes& outcomes) {
    Shell shell(source, outcomes, std::make_shared<const Maps>());
    splice(filter, View::as_captured, shell.selected, shell.rejected, shell.out, shell.reader, source);
    shell.out.bind(shell.selected);
    shell.out.leave_with(bits(outcomes.selected));
    return shell.finish();
}

}  // namespace weir::filter
