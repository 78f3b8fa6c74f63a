#include <CLI/CLI.hpp>
#include <cstdio>

#include "tools/traffic/traffic.hpp"

int main(int argc, char** argv) try {
    std::string path;
    uint64_t packets = 100'000;
    weir::traffic::Options options;

    CLI::App app("Writes a capture of realistic, made-up traffic. The same options always give the same file.");
    app.option_defaults()->always_capture_default();
    app.add_option("FILE", path, "the pcap file to write, or - for standard output")->required();
    app.add_option("-c,--packets", packets, "how many packets")
        ->check(CLI::Range(0L, 1'000'000'000'000L).description(""));
    app.add_option("-s,--snap-length", options.snap_length, "bytes kept of each packet");
    app.add_option("--seed", options.seed, "another seed gives other traffic");
    app.add_option("--flows", options.flows, "conversations open at any moment");
    app.add_option("--hosts", options.hosts, "distinct hosts, each with an IPv4 and an IPv6 address");
    app.add_option("--short-percent", options.short_percent, "share of packets that end in their first 100 bytes");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    weir::traffic::write_capture(path, packets, options);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "weir-generate: %s\n", error.what());
    return 2;
}
