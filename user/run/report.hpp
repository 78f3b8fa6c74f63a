// What a run did. It borrows the object's specs and types.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "user/policy/oversight.hpp"
#include "user/run/events.hpp"
#include "user/run/tally.hpp"

namespace weir {

struct MapContents {
    struct Entry {
        std::vector<uint8_t> key;  ///< Empty in a queue or a stack.
        std::vector<uint8_t> value;
        std::string member;  ///< Instead of a value, in a program array or a map of maps.
    };

    const MapSpec* spec;
    std::vector<Entry> entries;
};

struct Printed {
    uint64_t packet;
    std::string text;
};

struct Withheld {
    std::string map;
    std::string remedy;
};

std::vector<Withheld> withheld_from(const Audience& audience, const Secrecy& secrecy);

struct Report {
    std::string program;
    const Hook* hook;
    const Types* types;  ///< May be null.
    Tally tally{*hook};
    bool interrupted = false;
    std::vector<MapContents> maps;
    std::vector<Event> events;
    std::vector<Printed> printed;
    std::optional<Accounts> accounts;  ///< Under a policy or in the sandbox.
    std::vector<Withheld> withheld;
    uint64_t code = 0;  ///< See `hash_of_code`.
};

nlohmann::ordered_json to_json(const Event& event, const Types* types);
nlohmann::ordered_json to_json(const GuardedLine& place);
/// Its parts of a report: "bill", if there is one, and "stops".
nlohmann::ordered_json to_json(const Accounts& accounts);
/// One entry at a time, since a tree of a whole large map would take many times the memory.
std::vector<std::string> entries_of(const MapContents& map, const Types* types);
/// All of it but the maps.
nlohmann::ordered_json outline_of(const Report& report);
/// With a line for each entry or event, so that two reports can be compared by line.
std::string as_json(const Report& report);
/// The verdicts and the maps as tables, each of at most `max_rows` entries.
std::string as_text(const Report& report, size_t max_rows);
std::string as_text(const MapContents& map, const Types* types, size_t max_rows);
std::string as_text(const Accounts& accounts);
std::string as_text(const Withheld& withheld);
/// Only its first entry, even if that is zeros.
std::string entry_table(const MapContents& map, const Types* types);

/// On one line, in ASCII, with any bytes that are not UTF-8 replaced.
std::string compact(const nlohmann::ordered_json& json);
/// Bytes that sort as the value does: field by field, and integers by size.
std::string sort_key(const nlohmann::ordered_json& json);

}  // namespace weir
