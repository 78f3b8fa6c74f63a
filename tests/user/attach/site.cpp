#include "tests/user/attach/site.hpp"

#include <bpf/bpf.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/mount.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "user/attach/live_maps.hpp"
#include "user/attach/program_sets.hpp"
#include "user/run/prepare.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

constexpr size_t udp_frame_headers = 42;

std::filesystem::path built(const char* folder) {
    return std::filesystem::canonical("/proc/self/exe").parent_path() / folder;
}

/// It is in no tree, so nothing else can see it, and it goes with its descriptor.
Descriptor new_bpf_file_system() {
    const Descriptor system(fsopen("bpf", FSOPEN_CLOEXEC));
    fsconfig(system.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
    Descriptor mount(fsmount(system.get(), FSMOUNT_CLOEXEC, 0));
    if (!mount) throw system_error("making a BPF file system");
    return mount;
}

std::string own_cgroup() {
    const std::string groups = '\n' + read_file("/proc/self/cgroup");
    const size_t start = groups.find("\n0::") + 4;
    std::istringstream mounts(read_file("/proc/self/mounts"));
    for (std::string source, folder, type, rest; mounts >> source >> folder >> type && std::getline(mounts, rest);)
        if (type == "cgroup2") return folder + groups.substr(start, groups.find('\n', start) - start);
    fail_test("cgroup2 is not mounted");
}

/// Debian 12's bpftool is older than tcx, so the kernel is asked. One without tcx has none.
std::vector<uint32_t> tcx_programs() {
    constexpr auto ingress = static_cast<bpf_attach_type>(46);
    std::vector<uint32_t> ids(64);
    uint32_t count = ids.size();
    const int result =
        bpf_prog_query(static_cast<int>(if_nametoindex("near")), ingress, 0, nullptr, ids.data(), &count);
    ids.resize(result == 0 ? count : 0);
    return ids;
}

void enter_cgroup(const std::string& path) {
    if (!(std::ofstream(path + "/cgroup.procs") << getpid() << std::flush)) throw system_error(path);
}

}  // namespace

Site::Site() : mount_(new_bpf_file_system()), pins_(fmt::format("/proc/{}/fd/{}", getpid(), mount_.get())) {
    setenv("WEIR_PINS", pins_.c_str(), 1);
    setenv("FILTERS", built("filters").c_str(), 1);
    setenv("PROGRAMS", built("attach-programs").c_str(), 1);
}

Site::~Site() { unsetenv("WEIR_PINS"); }

std::string Site::output_of(std::string_view script, Place place) const {
    const Finished finished = folder_.run(fmt::format("set -e; {}", script));
    if (finished.status != 0)
        fail_test(fmt::format("{}\nexited with {}:\n{}", script, finished.status, finished.err), place);
    return finished.out;
}

nlohmann::json Site::json_of(std::string_view script, Place place) const {
    return nlohmann::json::parse(output_of(script, place));
}

std::vector<uint32_t> Site::programs_at_hooks() const {
    const nlohmann::json found = json_of("bpftool -j net show dev near");
    std::vector<uint32_t> ids = tcx_programs();
    for (const char* hook : {"xdp", "tc"})
        for (const auto& entry : found[0][hook]) ids.push_back(entry["id"]);
    return ids;
}

std::string Site::witnessed() const {
    const std::vector<uint32_t> ids = programs_at_hooks();
    std::string names;
    for (const auto& program : json_of("bpftool -j prog"))
        if (std::ranges::count(ids, program["id"].get<uint32_t>()) > 0)
            names += (names.empty() ? "" : " ") + program.value("name", "");
    return names;
}

void Site::send_through(std::string_view hook, const Frames& frames) const {
    send(hook.ends_with("egress") ? "near" : "far", frames);
}

AttachOptions Site::options(std::string_view hook) const {
    AttachOptions options{.place = hook_place_named(hook), .pins = pins_};
    options.place.target = "near";
    return options;
}

Attached::Attached(const Site& site, std::string_view arguments)
    : Capture(site, fmt::format("weir attach --json {}", arguments), "attached ") {}

nlohmann::json Attached::report(int signal_number) {
    const Finished finished = stop(signal_number);
    expect_equal(finished.status, 0, "the status, after " + finished.err);
    return nlohmann::json::parse(finished.out);
}

Cgroup::Cgroup(const Site&) {
    const std::string home = own_cgroup();
    path_ = fmt::format("{}/weir-test-{}", home, getpid());
    std::filesystem::create_directory(path_);
    enter_cgroup(path_);
    socket_ = Descriptor(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    enter_cgroup(home);
    const sockaddr_in self{AF_INET, htons(9), {htonl(INADDR_LOOPBACK)}};
    const auto* address = reinterpret_cast<const sockaddr*>(&self);
    if (bind(socket_.get(), address, sizeof self) != 0 || connect(socket_.get(), address, sizeof self) != 0)
        throw system_error("the cgroup's socket");
}

Cgroup::~Cgroup() { rmdir(path_.c_str()); }

size_t Cgroup::echo(const Frames& frames) const {
    size_t arrived = 0;
    for (const std::string& frame : frames) {
        ::send(socket_.get(), &frame[udp_frame_headers], frame.size() - udp_frame_headers, 0);
        arrived += recv(socket_.get(), nullptr, 0, 0) >= 0;
    }
    return arrived;
}

void eventually(const std::function<bool()>& holds, std::string_view what, Place place) {
    for (int tries = 0; tries < 1000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    expect(holds(), what, place);
}

Frames udp_frames(const std::vector<size_t>& lengths) {
    using namespace std::string_literals;
    Frames frames;
    for (const size_t length : lengths) {
        std::string& frame = frames.emplace_back("\2\0\0\0\0\1\2\0\0\0\0\2\x08\0"s + "\x45\0\0\0\0\0\0\0\x40\x11\0\0"s +
                                                 "\x0a\0\0\1\x0a\0\0\2"s + "\0\x09\0\x09\0\0\0\0"s);
        frame.resize(length, 'x');
        auto* bytes = reinterpret_cast<uint8_t*>(frame.data());
        store(bytes + 16, htons(length - 14));
        store(bytes + 38, htons(length - 34));
    }
    return frames;
}

ProgramSet built_programs(std::string_view hook, std::vector<std::string> settings, const char* object,
                          const std::optional<std::string>& name) {
    Input input(built("attach-programs") / (std::string(object) + ".o"));
    ProgramFile file = read_program_file(input, {.settings = std::move(settings)});
    return programs_from(file, std::get<Prepared>(prepare(file, {name, hook_place_named(hook).hook})));
}

uint64_t seen_by(const Attachment& meter) {
    const LiveMaps maps(meter.description(), meter.maps());
    std::string text;
    maps.write_json(std::array{maps.named(".bss")}, true, [&](std::string_view part) { text += part; });
    return seen_in(nlohmann::json::parse(text));
}

uint64_t seen_in(const nlohmann::json& report) { return report.at("maps").at(".bss").at(0).at("value").at("seen"); }

}  // namespace weir::test
