// The labels at one point of a program, and what one instruction does to them.
#pragma once

#include "vm/program/helper.hpp"
#include "vm/verify/flows.hpp"

namespace weir {

struct Taint {
    struct Frame {
        size_t function;
        std::array<Labels, register_count> registers{};
        std::array<Labels, stack_size> stack{};
    };

    std::vector<Frame> frames;  ///< The running function's is last.
    Labels clock = 0;           ///< What has shaped how long this run has taken.

    Labels& operator[](Reg reg) { return frames.back().registers[reg]; }
    /// Requires the same frames. Returns whether that added anything.
    bool join(const Taint& other);
};

class TaintStep {
public:
    TaintStep(const Surveyed& program, const FlowRules& rules, Stores& stores);

    /// Returns the labels of what it read. `control` is what decided that it runs. Calls of the program's own
    /// functions, branches and exits only read.
    Labels run(Pc pc, Taint& taint, Labels control);

    [[noreturn]] void refuse(Pc pc, Labels labels, std::string_view what, std::string remedy = {}) const;

private:
    void call(const Helper& helper);
    Labels source_of(const Helper& helper);
    void read(const Touch& touch);
    void write(const Touch& touch);
    void write_map(MapIndex map);
    void write_packet();
    void forbid(Labels forbidden, std::string_view what) const;

    /// The labels of what is derived from these parts. It remembers where it first met them.
    Labels take(PacketParts parts);
    /// Those that a pointer to a map, to one's value or to a record may stand for.
    std::vector<MapIndex> maps_behind(const Value& pointer) const;
    /// Empty if that function is not running, so that the access is on another path.
    std::span<Labels> bytes_of(const Touch& touch) const;

    const Program& program_;
    const Code& code_;
    const Facts& facts_;
    const Survey& survey_;
    const FlowRules& rules_;
    Stores& stores_;
    std::optional<Pc> first_source_;

    Pc pc_ = 0;
    Taint* taint_ = nullptr;
    Labels labels_ = 0;  ///< Of all that the instruction has read so far.
};

}  // namespace weir
