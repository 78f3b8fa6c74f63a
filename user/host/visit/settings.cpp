// The parts of a host's configuration that concern visits. docs/agent-programs.md describes each key.

#include "user/agent/quantities.hpp"
#include "user/capture/input.hpp"
#include "user/host/visit/premises.hpp"
#include "user/policy/policy_file.hpp"

namespace weir::host {
namespace {

Traffic one_traffic_from(const Setting& table, const std::filesystem::path& folder) {
    table.allow_only({"capture", "dev", "cgroup", "direction"});
    if (!agent::is_name(table.key()))
        table.fail("that is no name for traffic", "use letters, digits, '-', '_' and '.'");
    const auto capture = table.find("capture"), device = table.find("dev"), cgroup = table.find("cgroup");
    if (capture.has_value() + device.has_value() + cgroup.has_value() != 1)
        table.fail("it must have exactly one source", "give capture, dev or cgroup");
    const auto direction = table.find("direction");
    if (capture && direction) direction->fail("a capture has no direction", "leave it out");
    std::optional<bool> is_egress;
    if (direction) is_egress = direction->choice({"ingress", "egress"}, "a direction") == 1;

    if (capture) return {{table.key(), at_packet_hooks}, folder / capture->text()};
    if (cgroup) return {{table.key(), at_cgroup, true}, folder / cgroup->text(), is_egress};
    // XDP sees only what arrives, and a packet socket sees both directions.
    const int hooks = !is_egress ? at_xdp | at_tc | at_socket : *is_egress ? at_tc : at_xdp | at_tc;
    return {{table.key(), static_cast<uint8_t>(hooks), true}, device->text(), is_egress};
}

Policy owners_policy(const Setting& setting, const std::filesystem::path& folder) {
    if (setting.is_table()) return policy_from(setting);
    Input file(folder / setting.text());
    return read_policy(file);
}

Policy::Names cabinets_in(const Setting& list) {
    Policy::Names names;
    for (const Setting& item : list.items()) names.insert(agent::name_from(item));
    return names;
}

}  // namespace

std::vector<Traffic> traffic_from(const Setting& tables, const std::filesystem::path& folder) {
    std::vector<Traffic> all;
    for (const Setting& table : tables.members()) all.push_back(one_traffic_from(table, folder));
    return all;
}

Welcome welcome_from(const Setting& table, const std::filesystem::path& folder, const Setting::Words& other_keys) {
    Setting::Words keys{"policy",         "domain",          "max_bytes", "max_stay",
                        "reads_cabinets", "writes_cabinets", "meets",     "messages"};
    keys.insert(keys.end(), other_keys.begin(), other_keys.end());
    table.allow_only(keys);
    Welcome welcome{table.key(), owners_policy(table.require("policy"), folder)};
    if (const auto value = table.find("domain")) welcome.domain = value->text();
    if (const auto value = table.find("max_bytes")) welcome.max_bytes = value->size();
    if (const auto value = table.find("max_stay")) welcome.max_stay = agent::duration_from(*value);
    if (const auto value = table.find("reads_cabinets")) welcome.reads_cabinets = cabinets_in(*value);
    if (const auto value = table.find("writes_cabinets")) welcome.writes_cabinets = cabinets_in(*value);
    if (const auto value = table.find("meets")) welcome.meets = value->flag();
    if (const auto value = table.find("messages")) welcome.messages = value->flag();
    return welcome;
}

}  // namespace weir::host
