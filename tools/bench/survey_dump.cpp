#include <fmt/format.h>

#include "tools/bench/survey.hpp"

namespace weir::bench::survey {
namespace {

/// `line` is for the shell, in which "$@" stands for the command.
Job in_shell(Job job, const std::string& line) {
    for (Entrant* entrant : {&job.ours, &job.theirs})
        entrant->words.insert(entrant->words.begin(), {"bash", "-o", "pipefail", "-c", line, "bash"});
    return job;
}

std::string expression_of(uint32_t terms) {
    std::string text = "arp";
    for (int port = 2000; const std::string& address : addresses(terms))
        text += fmt::format(" or (src host {} and tcp dst port {})", address, port += 7);
    return text;
}

void add_compressed(const Site& site, Jobs& jobs) {
    for (const std::string program : {"gzip", "zstd", "lz4", "xz", "bzip2"}) {
        const std::string file = site.printed("capture." + program, {program, "-1", "-c", site.capture()});
        jobs.push_back(with_peer(against_tcpdump(site, "compressed", {"-r", file, "--count"}, few_packets),
                                 {program, "-t", file}));
    }
}

/// Two interfaces whose links differ, which tcpdump cannot read.
void add_two_links(const Site& site, Jobs& jobs) {
    const std::string raw = site.input("raw.pcap"), both = site.input("two-links.pcapng"),
                      out = site.output("out.pcapng");
    site.workshop.run({"editcap", "-L", "-C", "14", "-T", "rawip", site.capture(104'729), raw});
    site.workshop.run({"mergecap", "-w", both, site.capture(), raw});
    jobs.push_back(with_peer(against_tcpdump(site, "pcapng of two links", {"-r", both, "-w", out}, "udp"),
                             {"tshark", "-n", "-r", both, "-Y", "udp", "-w", out}));
}

void add_merges(const Site& site, Jobs& jobs) {
    const std::string first = site.capture(), second = site.capture(104'729), out = site.output("merged.pcap");
    jobs.push_back(with_peer(against_tcpdump(site, "merging two", {"-r", first, "-r", second, "-w", out}),
                             {"mergecap", "-F", "pcap", "-w", out, first, second}));

    const std::string folder = site.input(fmt::format("parts-{}", site.scale));
    std::filesystem::create_directories(folder);
    site.workshop.run({"editcap", "-F", "pcap", "-c", "500", first, folder + "/part.pcap"});
    const std::string list = site.printed("parts", {"sh", "-c", "ls \"$0\"/*", folder});
    jobs.push_back(against_tcpdump(site, "-V, 20 files", {"-V", list, "-w", out}, most_packets));
}

}  // namespace

Jobs printing_jobs(const Site& site) {
    const std::string capture = site.capture();
    Jobs jobs;
    for (const char* flag : {"-n", "-q", "-v", "-vvv", "-e", "-tttt", "-S#", "-x", "-XX", "-A"})
        jobs.push_back(against_tcpdump(site, flag, {flag, "-r", capture}, most_packets));
    jobs.push_back(against_tcpdump(site, "--print", {"--print", "-r", capture, "-w", site.output("out.pcap")}));
    jobs.push_back(in_shell(against_tcpdump(site, "-l, into a pipe", {"-l", "-r", capture}), "\"$@\" | wc -l"));
    jobs.push_back(against_tcpdump(site, "-d, 4 terms", {"-d", "-r", capture}, expression_of(4 * site.scale)));
    const std::string last = std::to_string(10'000 * site.scale);
    jobs.push_back({"--explain", {site.weir({"dump", "-r", capture, "--explain", last, few_packets})}});
    jobs.push_back(
        {"--explain, 4 terms", {site.weir({"dump", "-r", capture, "--explain", "1", expression_of(4 * site.scale)})}});
    return jobs;
}

Jobs file_jobs(const Site& site) {
    const std::string pcap = site.capture(), pcapng = site.input("capture.pcapng"), out = site.output("out.pcap");
    const std::string out_ng = site.output("out.pcapng");
    site.workshop.run({"editcap", "-F", "pcapng", pcap, pcapng});
    const Words counting{"-r", pcap, "--count"};
    Jobs jobs{
        against_tcpdump(site, "--count", counting, few_packets),
        against_tcpdump(site, "--count, 4 terms", counting, expression_of(4 * site.scale)),
        against_tcpdump(site, "-c", {"-r", pcap, "-w", out, "-c", "100"}, most_packets),
        against_tcpdump(site, "-w, few", {"-r", pcap, "-w", out}, few_packets),
        against_tcpdump(site, "-w, most", {"-r", pcap, "-w", out}, most_packets),
        against_tcpdump(site, "-w, --nano", {"-r", pcap, "-w", out, "--nano"}),
        against_tcpdump(site, "-C", {"-r", pcap, "-w", out, "-C", "1"}, most_packets),
        against_tcpdump(site, "-C, -W", {"-r", pcap, "-w", out, "-C", "1", "-W", "3"}, most_packets),
        against_tcpdump(site, "-G", {"-r", pcap, "-w", site.output("%H%M%S.pcap"), "-G", "1"}, most_packets),
        // The pipe waits for the programs that tcpdump leaves running.
        in_shell(against_tcpdump(site, "-C, -z", {"-r", pcap, "-w", out, "-C", "1", "-z", "cksum"}, most_packets),
                 "\"$@\" | wc -l"),
        in_shell(against_tcpdump(site, "from a pipe", {"-r", "-", "--count"}, few_packets),
                 fmt::format("cat '{}' | \"$@\"", pcap)),
        in_shell(against_tcpdump(site, "into a pipe", {"-r", pcap, "-w", "-"}, most_packets), "\"$@\" | wc -c"),
        against_tcpdump(site, "pcapng, --count", {"-r", pcapng, "--count"}, few_packets),
        against_tcpdump(site, "pcapng to pcap", {"-r", pcapng, "-w", out}, most_packets),
        with_peer(against_tcpdump(site, "pcap to pcapng", {"-r", pcap, "-w", out_ng}), {"editcap", pcap, out_ng}),
        with_peer(against_tcpdump(site, "pcapng to pcapng", {"-r", pcapng, "-w", out_ng}), {"editcap", pcapng, out_ng}),
    };
    for (const char* mode : {"--literal", "--engine=scalar"}) {
        jobs.push_back(against_tcpdump(site, mode, counting, few_packets));
        jobs.back().ours.words.emplace_back(mode);
    }
    jobs.push_back(
        {"a list of 10,000 hosts", {site.weir({"dump", "-r", pcap, "--count", "host @" + site.list_of_hosts()})}});
    add_compressed(site, jobs);
    add_two_links(site, jobs);
    add_merges(site, jobs);
    return jobs;
}

}  // namespace weir::bench::survey
