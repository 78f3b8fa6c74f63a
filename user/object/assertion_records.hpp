// What kernel/weir_assert.h keeps of each assertion in a program.
#pragma once

#include <string>
#include <vector>

#include "vm/base/bytes.hpp"
#include "vm/program/map.hpp"

namespace weir {

/// In the order of the header's kinds.
constexpr std::array<std::string_view, 6> assertion_kinds = {"assert",    "precondition", "postcondition",
                                                             "invariant", "profile",      "probe"};

/// Its texts are safe to print.
struct AssertionRecord {
    struct Value {
        std::string name;
        uint64_t bits = 0;
        bool is_signed = false;
    };

    uint8_t kind = 0;  ///< Indexes `assertion_kinds`.
    std::string file;
    uint32_t line = 0;
    std::string condition;
    uint64_t count = 0;  ///< Of its failures, or of a probe's passes.
    uint64_t first_ns = 0, last_ns = 0;
    std::vector<Value> values;  ///< From the first failure, or a probe's latest pass. None if `count` is 0.

    bool is_probe() const { return kind == assertion_kinds.size() - 1; }
    std::string place() const { return file + ':' + std::to_string(line); }
    /// Such as "held", or "failed 3 times, first with length=0".
    std::string outcome() const;
};

bool holds_assertions(std::string_view map_name);

/// By file and line. `declared` is the map's data as the object has it, which alone is believed about what each
/// assertion is, and `value` is what became of it. It stops at the first thing that is not a record.
std::vector<AssertionRecord> assertion_records(Bytes declared, Bytes value);

}  // namespace weir
