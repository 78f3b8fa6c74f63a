#include "user/learn/layers.hpp"

#include <algorithm>

#include "user/filter/code/generate.hpp"
#include "user/filter/protocols.hpp"

namespace weir::learn {
namespace {

/// Returns the field, or all ones where the packet lacks it.
std::unique_ptr<Engine> reader_of(filter::Meaning& meaning, const filter::Field& field) {
    const filter::Outcomes outcomes{.rejected = UINT32_MAX, .too_deep = UINT32_MAX, .value = field.value};
    return std::make_unique<Engine>(filter::generate(meaning, field.is_there, outcomes).program,
                                    std::min(fastest_engine(), EngineKind::scalar));
}

}  // namespace

LayerFinder::LayerFinder(const Link& link) {
    using filter::Variable;
    const filter::Parsed nothing("");
    filter::Meaning meaning(nothing, {link});
    filter::Logic& logic = meaning.logic;
    try {
        const filter::Headers in = meaning.headers(0);
        if (!meaning.source.may_have_tags() && meaning.routines.confuses_protocols()) return;
        const auto unless = [&](Variable which, uint32_t absent) {
            return reader_of(meaning, {logic.compare(Condition::ne, in[which], absent), in[which]});
        };
        ether_type_ = unless(Variable::type, filter::unknown);
        network_ = unless(Variable::network, filter::nowhere);
        protocol_ = unless(Variable::protocol, filter::unknown);
        transport_ = unless(Variable::transport, filter::nowhere);
        const filter::TermId passed =
            logic.compute(AluOp::bit_and, in[Variable::extensions], filter::extension_bit(filter::fragment_header));
        ip6_fragment_ = reader_of(meaning, {logic.compare(Condition::ne, passed, 0), logic.constant(1)});
    } catch (const filter::Routines::Refused&) {
        return;
    }
    if (!meaning.source.may_have_tags()) return;
    const auto tags = meaning.tags();
    for (size_t i = 0; i < vlans_.size(); ++i) {
        const auto& [exists, id] = tags[i];
        vlans_[i] = reader_of(meaning, {logic.all({exists, id.is_there}), id.value});
    }
}

Layers LayerFinder::find(const Packet& packet) const {
    Layers layers;
    if (!knows_link()) return layers;
    for (size_t i = 0; i < vlans_.size() && vlans_[i]; ++i) {
        layers.vlans[i] = vlans_[i]->run(packet);
        if (layers.vlans[i] == Layers::none) break;
    }
    layers.ether_type = ether_type_->run(packet);
    layers.network = network_->run(packet);
    if (layers.ether_type != ETH_P_IP && layers.ether_type != ETH_P_IPV6) return layers;
    layers.protocol = protocol_->run(packet);
    layers.transport = transport_->run(packet);
    layers.is_ip6_fragment = layers.ether_type == ETH_P_IPV6 && ip6_fragment_->run(packet) == 1;
    return layers;
}

}  // namespace weir::learn
