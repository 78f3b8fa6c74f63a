// Somewhere to attach programs that is the test's own: a network namespace, a BPF file system and a cgroup.
#pragma once

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/user/cli/dump/network.hpp"
#include "user/attach/attachment.hpp"

namespace weir::test {

/// Commands find the built filters in $FILTERS, those of programs/ in $PROGRAMS, and the file system in $WEIR_PINS.
class Site : public Network {
public:
    Site();
    ~Site();

    const std::string& pins() const { return pins_; }
    const Scratch& folder() const { return folder_; }

    /// The standard output of a script that must succeed.
    std::string output_of(std::string_view script, Place place = Place::current()) const;
    nlohmann::json json_of(std::string_view script, Place place = Place::current()) const;
    /// The ids of those that bpftool finds at XDP and tc on `near`.
    std::vector<uint32_t> programs_at_hooks() const;
    /// Their names, with spaces between.
    std::string witnessed() const;

    /// Sends towards `near`, or from it if `hook` is for egress.
    void send_through(std::string_view hook, const Frames& frames) const;
    AttachOptions options(std::string_view hook) const;

private:
    Descriptor mount_;
    std::string pins_;
    Scratch folder_;
};

/// `weir attach --json` in the background. It is live once this is made.
class Attached : public Capture {
public:
    Attached(const Site& site, std::string_view arguments);

    /// Sends the signal, unless it is 0, and expects a good end.
    nlohmann::json report(int signal_number = SIGINT);
};

/// An empty cgroup, with a UDP socket that belongs to it and talks to itself over `lo`.
class Cgroup {
public:
    explicit Cgroup(const Site& inside);
    ~Cgroup();

    const std::string& path() const { return path_; }
    /// Sends the payloads of `udp_frames`, and returns how many arrive.
    size_t echo(const Frames& frames) const;

private:
    std::string path_;
    Descriptor socket_;
};

/// For what the kernel does a moment later, on a thread of its own.
void eventually(const std::function<bool()>& holds, std::string_view what, Place place = Place::current());

/// To port 9, with these lengths. The link header is 14 bytes of each, and the others 28.
Frames udp_frames(const std::vector<size_t>& lengths);

/// meter.c, or another object of programs/, for the hook that `hook` names.
ProgramSet built_programs(std::string_view hook, std::vector<std::string> settings = {}, const char* object = "meter",
                          const std::optional<std::string>& name = {});
/// The meter's count of packets.
uint64_t seen_by(const Attachment& meter);
uint64_t seen_in(const nlohmann::json& report);

}  // namespace weir::test
