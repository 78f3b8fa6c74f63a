#pragma once

#include "user/filter/logic/logic.hpp"

namespace weir::filter {

/// A value, and what must hold for it to be read.
struct Field {
    FormulaId is_there;
    TermId value;
};

/// The terms and tests that one layer's primitives are made of.
class Headers {
public:
    Headers(Logic& logic, uint32_t layer) : logic_(logic), layer_(layer) {}

    TermId operator[](Variable which) const { return logic_.variable(layer_, which); }

    FormulaId has_type(uint16_t ether_type) const { return logic_.equal((*this)[Variable::type], ether_type); }
    /// With an `ether_type` of 0, over either version of IP.
    FormulaId has_protocol(uint32_t number, uint16_t ether_type = 0) const {
        const FormulaId is_last = logic_.equal((*this)[Variable::protocol], number);
        return ether_type == 0 ? is_last : logic_.all({has_type(ether_type), is_last});
    }

    /// Requires `start` to be far below 2^31.
    FormulaId has_bytes(TermId start, uint32_t count, Datum reach = Datum::captured) const {
        return logic_.compare(Condition::sgt, logic_.compute(AluOp::sub, logic_.datum(reach), start), count - 1);
    }
    Field field(TermId start, uint32_t offset, uint8_t size) const {
        return {has_bytes(start, offset + size), logic_.load(start, offset, size)};
    }

private:
    Logic& logic_;
    uint32_t layer_;
};

}  // namespace weir::filter
