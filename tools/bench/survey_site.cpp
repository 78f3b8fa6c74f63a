#include <fmt/format.h>

#include <fstream>

#include "tools/bench/survey.hpp"

namespace weir::bench::survey {

std::string Site::written(std::string_view name, std::string_view text) const {
    std::ofstream(input(name)) << text;
    return input(name);
}

std::string Site::printed(std::string_view name, Words words) const {
    Command command = workshop.command(std::move(words));
    command.out = input(name);
    Child(command).wait();
    return command.out;
}

Words Site::weir(Words arguments) const {
    arguments.insert(arguments.begin(), workshop.weir());
    return arguments;
}

std::string Site::filter(std::string_view name) const { return workshop.built(fmt::format("filters/{}.o", name)); }

std::string Site::capture(uint64_t seed) const {
    const std::string name = fmt::format("survey-{}", seed);
    return workshop.file_of({name.c_str(),
                             10'000ULL * scale,
                             {.seed = seed,
                              .flows = 700 * scale,
                              .hosts = 300 * scale,
                              .snap_length = 400,
                              .mix{.tagged_percent = 17, .ipv6_percent = 45}}});
}

std::string Site::list_of_hosts() const { return written("hosts", list_of_addresses(10'000 * scale)); }

std::string Site::domains(uint32_t count) const {
    std::string text =
        "instructions = 2_000_000_000\nmemory = '1GiB'\npolicy = { hooks = ['xdp'], actions = ['observe'] }\n";
    for (uint32_t i = 0; i < count; ++i)
        text += fmt::format("[[domain]]\nname = 'guest{}'\nprogram = '{}'\n", i,
                            std::filesystem::absolute(filter("flows")).string());
    return written(fmt::format("domains-{}.toml", count), text);
}

std::string Site::policy() const {
    return written("policy.toml",
                   "hooks = ['xdp', 'tc', 'socket']\nactions = ['observe', 'drop', 'modify']\n"
                   "max_instructions = 1_000_000\nmax_memory = '1GiB'\n");
}

Job against_tcpdump(const Site& site, std::string name, const Words& arguments, const std::string& filter) {
    return {std::move(name),
            {site.workshop.dump(Tool::weir, arguments, filter).words},
            {site.workshop.dump(Tool::tcpdump, arguments, filter).words}};
}

Job with_peer(Job job, Words peer) {
    job.name += ", " + peer.front();
    job.theirs.words = std::move(peer);
    return job;
}

}  // namespace weir::bench::survey
