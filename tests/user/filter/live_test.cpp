// The same frames select alike wherever the kernel runs the filter.
#include <algorithm>
#include <csignal>

#include "tests/user/cli/dump/network.hpp"
#include "tests/user/filter/selecting.hpp"
#include "user/hook/test_run.hpp"

namespace weir::test {
namespace {

void agrees_in_the_kernel(const Hook& hook) {
    require_root("to load programs");
    Frames frames = shaped_frames(100);
    if (!hook.starts_at_link_header)
        std::erase_if(frames, [](const std::string& frame) {
            return !Dissected(frame).tags.empty() || !Dissected(frame).protocol;
        });
    // A test run takes over its thread.
    std::async(std::launch::async, [&] {
        traffic::Random random(hook.bit);
        for (int round = 0; round < 12; ++round) {
            const Query query = random_query(random, hook.starts_at_link_header);
            const HookFilter filter = Expression(query.text).for_hook(hook, {1, 0, 2});
            TestRun kernel({&filter.program, 1}, *filter.maps, "Dual BSD/GPL", {});
            std::string marks;
            for (const std::string& frame : frames) {
                const auto result = kernel.run(whole_packet(frame));
                marks += result ? std::to_string(result->verdict) : "?";
            }
            expect(std::ranges::count(marks, '?') < std::ssize(marks) / 4, "the kernel to take most frames");
            expect_selection(marks, selection(query, frames), frames, query.text);
        }
    }).get();
}

struct Sighting {
    const char* name;
    bool has_link = true;
};

constexpr Sighting sightings[] = {
    {"-i near"}, {"-i far"}, {"-i any -Q in", false}, {"-i any -Q out", false}, {"-i any -Q in -y LINUX_SLL", false}};

/// Each frame ends with its number, which no link header or lost tag changes.
void selects_as_from_a_file(const Sighting& sighting) {
    Frames frames = shaped_frames(250);
    for (size_t i = 0; i < frames.size(); ++i) frames[i] += static_cast<char>(i);
    frames.push_back(frame_of(traffic::Shape{.tags = std::vector<traffic::Shape::Tag>(9, {1})}));
    frames.push_back(frame_of(traffic::Shape{.ether_type = 0x86dd, .extension_headers = std::vector<uint8_t>(9, 60)}));

    const Scratch scratch;
    std::string list = "192.0.2.4/31\n2001:db8::2/127\n2001:db8::7\n192.0.2.8\n";
    for (int i = 0; i < 1000; ++i)
        list += fmt::format("10.{0}.{1}.0/25\n10.{0}.{1}.200\n2001:db8:{0}::{1}\n", i / 200, i % 200);
    scratch.write("list", list);
    const std::string expression = fmt::format(
        "(src net @{} and not tcp[13] = 2) or (vlan 1 and vlan 2) or (ether proto 0x88a8 and udp port 53){}",
        (scratch / "list").string(), sighting.has_link ? " or (ether[13:4] & 3 = 1 and len & 4 = 0)" : "");
    std::string expected;
    for (size_t i = 0; const char mark : selection(expression, frames))
        if (++i, mark == '1') expected += frames[i - 1].back();

    const Network network;
    Capture capture(network, fmt::format("weir dump -w out.pcap {} '{}'", sighting.name, expression));
    network.send("far", frames);
    const Finished finished = capture.stop(SIGINT);
    expect(finished.err.find("in userland") == std::string::npos, "the kernel to filter, after " + finished.err);
    expect_contains(finished.err, "2 packets had more tags or headers");
    std::string captured;
    for (const std::string& frame : frames_of(capture.folder().read("out.pcap"))) captured += frame.back();
    std::ranges::sort(captured);
    std::ranges::sort(expected);
    expect(expected.size() > 50, "many frames to be wanted");
    expect_equal(captured.size(), expected.size(), "the number of frames");
    expect(captured == expected, "the frames that it selects from a file");
}

const Suite hook_suite("filter live: at hooks", [] {
    Cases cases;
    for (const Hook* hook : {&xdp_hook, &tc_hook, &cgroup_hook})
        cases.push_back({std::string(hook->name), [=] { agrees_in_the_kernel(*hook); }});
    return cases;
});
const Suite sighting_suite("filter live: captures", [] { return rows(sightings, selects_as_from_a_file); });

}  // namespace
}  // namespace weir::test
