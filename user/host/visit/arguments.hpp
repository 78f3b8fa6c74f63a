// What arrival and departure programs are told, and what they choose.
#pragma once

#include "user/agent/limits.hpp"
#include "user/agent/route.hpp"

namespace weir::host::visiting {

/// `struct weir_visit` of kernel/weir_agent.h, which describes each field.
struct Arguments {
    enum Verdict : uint32_t { stay, go_on, go_home, go_to };

    uint64_t host, previous_host, currency, allowance, time_ms, expires_ms, stay_ms, packets, max_bytes;
    uint32_t stage, stages, detours, met;
    uint8_t actions, secret, is_live, is_errand;
    uint32_t chosen;
    std::array<uint64_t, 16> next;
    std::array<char, agent::max_name_size> host_name;
};

/// As `weir_host` gives it.
uint64_t number_of_host(std::string_view name);

/// Or else why it cannot be followed.
std::variant<agent::Choice, std::string> choice_in(uint32_t verdict, const Arguments& arguments,
                                                   const agent::Charter& charter, const agent::Leg& leg);

}  // namespace weir::host::visiting
