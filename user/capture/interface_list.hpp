#pragma once

#include <string>
#include <vector>

namespace weir {

struct InterfaceEntry {
    std::string name;
    std::string description;
    std::string state;  ///< Such as "Up, Running, Connected".
};

/// What can be captured on, the likeliest first.
std::vector<InterfaceEntry> list_interfaces();

/// `choice` is a name, a position in the list from 1, or empty for the first.
std::string interface_name(const std::string& choice);

}  // namespace weir
