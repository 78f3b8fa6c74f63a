#include "tests/user/agent/fixture.hpp"

#include <iterator>
#include <mutex>
#include <sstream>

#include "tests/support/clang.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

bool is_c_source(std::string_view source) {
    return source.find("#include") != source.npos || source.find("SEC(") != source.npos;
}

}  // namespace

const std::string_view counter_source = R"(
#include "weir.h"

struct total {
    __u64 packets, bytes;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct total);
} totals SEC(".maps");

SEC("xdp")
int count(struct xdp_md* context) {
    const __u32 key = 0;
    struct total* total = bpf_map_lookup_elem(&totals, &key);
    if (!total) return XDP_PASS;
    weir_count(&total->packets, 1);
    weir_count(&total->bytes, context->data_end - context->data);
    return XDP_PASS;
}

WEIR_LICENSE;
)";

const std::string& program_bytes(std::string_view source) {
    static std::mutex mutex;
    static std::map<std::string, std::string, std::less<>> known;
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(source); found != known.end()) return found->second;
    return known.emplace(source, is_c_source(source) ? compile_bpf(source) : source).first->second;
}

Fleet::Fleet(const std::vector<std::string>& enrolled) {
    agent::Roster all;
    for (const std::string& line : enrolled) {
        std::istringstream words(line);
        std::string name;
        words >> name;
        const agent::SecretKey& key = hosts.emplace(name, agent::SecretKey::generate()).first->second;
        all.add(name, key.public_key(), {std::istream_iterator<std::string>(words), {}});
    }
    roster = agent::issue(std::move(all), owner);
}

agent::Bundle Fleet::pack(std::string_view manifest, std::string_view source) const {
    const Scratch scratch;
    const Setting stated = Setting::parse(manifest, "agent.toml");
    std::string text;
    if (!stated.find("filter")) {
        const std::string file = is_c_source(source) ? "agent.o" : "agent.s";
        scratch.write(file, program_bytes(source));
        if (!stated.find("program")) text += "program = \"" + file + "\"\n";
    }
    if (!stated.find("stay")) text += "stay = \"1s\"\n";
    scratch.write("agent.toml", text.append(manifest));
    auto outcome = agent::pack(agent::read_manifest(scratch / "agent.toml", roster.body), owner);
    if (const auto* unfit = std::get_if<agent::Unfit>(&outcome)) throw Error("unfit", unfit->explanation);
    return std::get<agent::Bundle>(std::move(outcome));
}

agent::Bundle Fleet::launch(std::string_view manifest, std::string_view source) const {
    return agent::launch(pack(manifest, source), owner);
}

void Fleet::write_to(const Scratch& scratch) const {
    std::filesystem::create_directories(scratch / "home");
    agent::write_key(scratch / "home/key", {owner});
    agent::write_roster(scratch / "home/roster", roster);
    for (const auto& [name, key] : hosts) agent::write_key(scratch / (name + ".key"), {key});
}

}  // namespace weir::test
