// The tests that every example passes, and that might be what makes them examples.
#pragma once

#include "user/learn/sample.hpp"

namespace weir::learn {

/// How often the value or prefix that a test names turns up, beside the others of its field.
struct Standing {
    bool is_one_of_many = false;  ///< Many are about as frequent, as the reflectors of a flood are.
    bool stands_out = false;      ///< There are many, and none comes near it.
};

Standing standing_of(const Test& test, Sample& sample, const RowSet& rows);

/// The values and prefixes that the examples share, the bounds that lie in a gap beside them, and the negation of each
/// frequent value that none of them has. Some also turn away a packet of `unlike`.
std::vector<Test> traits_of(const Packets& packets, const Indices& examples, const Indices& unlike, const Field& field,
                            Sample& sample, const RowSet& rows);

}  // namespace weir::learn
