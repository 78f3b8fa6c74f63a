// What a simulated bad host does. None of it knows which assertions an agent has.
#pragma once

#include "user/agent/harden/sample.hpp"
#include "user/agent/harden/subject.hpp"
#include "vm/program/helper.hpp"

namespace weir::agent::harden {

struct Site {
    size_t program = 0;
    Pc pc = 0;

    auto operator<=>(const Site&) const = default;
};

/// The packets for which each instruction ran, at an honest host.
using Profile = std::map<Site, std::vector<uint32_t>>;

struct Fault {
    enum class Kind : uint8_t {
        altered_state,
        lying_helper,
        failing_helper,
        skipped_code,
        withheld_packets,
        wrong_clock,
    };
    static constexpr std::array<std::string_view, 6> kind_names = {
        "altered state", "lying helper", "failing helper", "skipped code", "withheld packets", "wrong clock"};

    Kind kind;
    uint64_t seed = 0;          ///< For what is chosen as it happens.
    std::vector<bool> strikes;  ///< For each packet.
    std::optional<Site> site;   ///< A helper without one misbehaves wherever it is called.
    const Helper* helper = nullptr;
    /// Withheld packets are left out of the host's own count too, or the clock is wrong throughout and never jumps.
    /// That is exactly an honest visit to other traffic, so whatever objects to it raises false alarms.
    bool is_seamless = false;
};

/// Nothing, if the agent gives that kind no opening, as when it calls no helper.
std::optional<Fault> draw_fault(Fault::Kind kind, const Subject& subject, const Sample& sample, const Profile& profile,
                                Dice& dice);

}  // namespace weir::agent::harden
