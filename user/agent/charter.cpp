#include "user/agent/charter.hpp"

#include <algorithm>
#include <cctype>

#include "user/agent/limits.hpp"

namespace weir::agent {
namespace {

void check_stage(const Stage& stage, size_t host_count, bool is_last, const wire::Reader& reader) {
    std::set<HostIndex> named(stage.hosts.begin(), stage.hosts.end());
    named.insert(stage.standbys.begin(), stage.standbys.end());
    reader.require(!stage.hosts.empty() && *named.rbegin() < host_count, "a stage names no host");
    reader.require(named.size() == stage.hosts.size() + stage.standbys.size(), "a stage names a host twice");
    const size_t count = stage.hosts.size();
    switch (stage.kind) {
    case Stage::Kind::visit: return reader.require(count == 1, "a visit is to several hosts");
    case Stage::Kind::clone: return reader.require(is_last, "a stage follows cloning");
    case Stage::Kind::vote:
        return reader.require(count % 2 == 1 && count <= max_replicas,
                              "a vote has an even number of hosts, or too many");
    }
}

}  // namespace

bool is_name(std::string_view text) {
    const auto is_allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.'; };
    return !text.empty() && text.size() <= max_name_size && std::isalnum(static_cast<unsigned char>(text[0])) &&
           std::ranges::all_of(text, is_allowed);
}

void Charter::check(const wire::Reader& reader) const {
    reader.require(is_name(name) && (traffic.empty() || is_name(traffic)), "a name is not one");
    reader.require(hosts.size() <= max_hosts, "there are too many hosts");
    reader.require(!stages.empty() && stages.size() <= max_stages, "there is no stage, or too many");
    reader.require(stay.time <= max_lifetime && patience <= max_lifetime, "a wait is longer than any journey");
    std::set<std::string_view> names;
    std::set<PublicKey> keys;
    for (const Destination& host : hosts)
        reader.require(is_name(host.name) && names.insert(host.name).second && keys.insert(host.key).second,
                       "a host is misnamed, or listed twice");
    for (const Stage& stage : stages) check_stage(stage, hosts.size(), &stage == &stages.back(), reader);
    check_assertions(assertions, maps, reader);
}

}  // namespace weir::agent
