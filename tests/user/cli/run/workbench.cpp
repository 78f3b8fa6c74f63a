#include "tests/user/cli/run/workbench.hpp"

#include <map>

#include "tests/support/clang.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

std::string udp_frame(char host, char port, size_t size) {
    std::string frame = "\2\0\0\0\0\1\2\0\0\0\0\2\x08\0"s + "\x45\0\0\x1c\0\0\0\0\x40\x11\0\0\x0a\0\0"s + host +
                        "\x0a\0\0\x09"s + "\x04\0\0"s + port + "\0\x08\0\0"s;
    frame.resize(size, 'x');
    return frame;
}

const std::string& object_of(const std::filesystem::path& source) {
    static std::map<std::filesystem::path, std::string> objects;
    std::string& object = objects[source];
    if (object.empty()) object = compile_bpf_file(source);
    return object;
}

}  // namespace

Frames six_frames() {
    const std::string dns = udp_frame(1, 53, 45);
    const std::string web = udp_frame(2, 80, 46);
    return {dns, web, dns, udp_frame(3, 0, 47).replace(12, 2, "\x08\x06"), web, dns};
}

std::string whole_pcap_of(const Frames& frames, const Layout& layout) {
    std::string file = pcap_of(frames, layout);
    for (size_t at = file_header_size; const std::string& frame : frames) {
        file.replace(at + 12, 4, file.substr(at + 8, 4));
        at += record_header_size + frame.size();
    }
    return file;
}

Finished Workbench::run(std::string_view script) const {
    for (const std::filesystem::path& source : std::filesystem::directory_iterator("tests/user/cli/run/programs")) {
        const std::string name = source.stem().string() + ".o";
        if (script.find(name) != script.npos) write(name, object_of(source));
    }
    return Scratch::run(script);
}

std::string Workbench::output_of(std::string_view script, Place place) const {
    const Finished finished = run(script);
    if (finished.status != 0)
        fail_test(fmt::format("{}\nexited with {}:\n{}", script, finished.status, finished.err), place);
    return finished.out;
}

}  // namespace weir::test
