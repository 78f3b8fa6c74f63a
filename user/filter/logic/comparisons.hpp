#pragma once

#include "user/filter/logic/headers.hpp"
#include "user/filter/source.hpp"
#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// One way for a relation's sides to be read.
struct Reading {
    FormulaId applies;  ///< The packet has the protocols that it names.
    FormulaId is_there;
    TermId left, right;
};

/// At most one of them applies to a packet.
std::vector<Reading> readings_of(const Relation& relation, Logic& logic, const Headers& headers, const Source& source);

/// `link[offset:size]`.
Field wire_field(TermId offset, uint8_t size, Logic& logic, const Source& source);

}  // namespace weir::filter
