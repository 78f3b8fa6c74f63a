#include "user/agent/packing/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/limits.hpp"
#include "user/agent/packing/itinerary.hpp"
#include "user/agent/packing/means.hpp"
#include "user/agent/packing/rendezvous.hpp"
#include "user/agent/quantities.hpp"

namespace weir::agent {
namespace {

Setting::Words manifest_keys() {
    return {"name",      "program", "then",    "filter",   "hook",       "set",       "itinerary",
            "may_visit", "stay",    "traffic", "currency", "ceiling",    "expires",   "patience",
            "report",    "permits", "maps",    "oracle",   "assertions", "rendezvous"};
}

/// A key that is added at the end of a file lands in its last table, where the likely fix is another.
void check_placement(const Setting& settings) {
    const auto permits = settings.find("permits"), maps = settings.find("maps");
    std::vector<Setting> tables = maps ? maps->members() : std::vector<Setting>();
    if (permits) tables.push_back(*permits);
    for (const Setting& table : tables)
        for (const Setting& member : table.members())
            if (member.key() != "maps" && std::ranges::count(manifest_keys(), member.key()) != 0)
                member.fail(fmt::format("{} is under a [table] here, and belongs to the whole manifest", member.key()),
                            "move it above the first table");
}

void check_source(const Setting& settings) {
    const auto program = settings.find("program"), filter = settings.find("filter");
    if (program && filter) filter->fail("an agent has a program or a filter, not both");
    if (!program && !filter)
        settings.fail("it names no program", "add program = \"FILE.o\", or filter = \"EXPRESSION\"");
    for (const std::string_view key : {"then", "set"})
        if (const auto value = settings.find(key); value && filter)
            value->fail(fmt::format("a filter takes no {}", key));
}

/// What a name cannot hold becomes a dash.
std::string name_after(const std::filesystem::path& path) {
    std::string name = path.stem().string().substr(0, max_name_size);
    for (char& letter : name)
        if (!is_name({std::array{'a', letter}.data(), 2})) letter = '-';
    name.erase(0, name.find_first_not_of("-_."));
    return name.empty() ? "agent" : name;
}

Duration wait_from(const Setting& setting) {
    const Duration wait = duration_from(setting);
    if (wait <= Duration::zero() || wait > max_lifetime)
        setting.fail(fmt::format("{} must be from 1ms to {}", setting.key(), duration_text(max_lifetime)));
    return wait;
}

uint64_t amount_from(const Setting& setting) {
    if (setting.count() == 0) setting.fail(fmt::format("with {} = 0, the agent could do nothing", setting.key()));
    return setting.count();
}

Stay stay_from(const Setting& setting) {
    if (!setting.is_table()) {
        if (!setting.is_text())
            setting.fail("stay needs its unit", "write stay = \"10s\", or stay = { packets = 1000 }");
        return {wait_from(setting)};
    }
    setting.allow_only({"packets", "time"});
    if (setting.members().empty()) setting.fail("stay states neither packets nor a time");
    Stay stay{usual_wait_for_packets};
    if (const auto value = setting.find("time")) stay.time = wait_from(*value);
    if (const auto value = setting.find("packets")) stay.packets = amount_from(*value);
    return stay;
}

Duration lifetime_from(const Setting& settings, const Charter& charter) {
    const auto stated = settings.find("expires");
    const Duration lifetime = stated ? wait_from(*stated) : usual_lifetime(charter);
    // A stay that counts packets may be over at once.
    const Duration stays = charter.stay.packets ? Duration::zero() : charter.stay.time * std::ssize(charter.stages);
    if (stays > lifetime)
        (stated ? *stated : settings.require("stay"))
            .fail(fmt::format("the stays come to {}, and the agent expires after {}", duration_text(stays),
                              duration_text(lifetime)),
                  stated ? "raise expires, or shorten the stay" : "shorten the stay, or use { clone = ... }");
    return lifetime;
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& path, const Roster& roster, Time time) {
    return manifest_from(read_settings(path), path, roster, time);
}

Manifest manifest_from(const Setting& settings, const std::filesystem::path& path, const Roster& roster, Time time) {
    settings.allow_only(manifest_keys());
    check_placement(settings);
    check_source(settings);
    Charter charter{.name = name_after(path)};
    if (const auto value = settings.find("name")) charter.name = name_from(*value);
    read_itinerary(settings.require("itinerary"), roster, charter);
    if (const auto value = settings.find("rendezvous")) read_rendezvous(*value, roster, charter);
    if (const auto value = settings.find("may_visit")) hosts_from(*value, roster, charter);
    charter.stay = stay_from(settings.require("stay"));
    if (const auto value = settings.find("traffic")) charter.traffic = name_from(*value);
    if (const auto value = settings.find("currency")) charter.currency = amount_from(*value);
    if (const auto value = settings.find("ceiling")) charter.ceiling = amount_from(*value);
    if (const auto value = settings.find("report"))
        charter.reports_from_each = value->choice({"at the end", "each host"}, "a time to report") == 1;
    const auto patience = settings.find("patience");
    charter.patience = patience ? wait_from(*patience) : usual_patience(charter.stay);
    charter.expires = time + lifetime_from(settings, charter);
    return {settings, path.parent_path(), std::move(charter)};
}

}  // namespace weir::agent
