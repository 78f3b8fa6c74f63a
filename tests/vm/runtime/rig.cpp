#include "tests/vm/runtime/rig.hpp"

#include <algorithm>

#include "tests/support/programs.hpp"
#include "vm/program/helper.hpp"

namespace weir::test {

Octets from_hex(std::string_view digits) {
    std::string packed(digits);
    std::erase(packed, ' ');
    Octets bytes;
    for (size_t at = 0; at < packed.size(); at += 2) bytes.push_back(std::stoi(packed.substr(at, 2), nullptr, 16));
    return bytes;
}

std::string hex(Bytes bytes) {
    std::string digits;
    for (const uint8_t byte : bytes) digits += fmt::format("{:02x}", byte);
    return digits;
}

Program rig_program(std::string_view source, const Hook& hook, std::shared_ptr<const Maps> maps) {
    std::string text = fmt::format("mov r6, r1; {}; exit", source);
    for (size_t at; (at = text.find('@')) != std::string::npos;) {
        const std::string name = text.substr(at + 1, text.find(';', at) - at - 1);
        const auto helper = std::ranges::find(all_helpers(), name, &Helper::name);
        expect(helper != all_helpers().end(), "a helper named " + name);
        text.replace(at, name.size() + 1, std::to_string(helper->number));
    }
    Program program = assembled(text, hook);
    program.maps = std::move(maps);
    return program;
}

Rig::Rig(EngineKind kind, const Hook& hook, const std::vector<std::string>& sources, Maps specs, RunOptions options) {
    const auto shared_specs = std::make_shared<const Maps>(std::move(specs));
    std::vector<Verified> programs;
    for (const std::string& source : sources) {
        Program program = rig_program(source, hook, shared_specs);
        program.name = std::to_string(programs.size());
        programs.push_back(accepted(program));
    }
    maps = std::make_shared<MapStore>(shared_specs);
    instance = std::make_unique<Instance>(std::move(programs), maps, kind, std::move(options));
}

int32_t Rig::run(std::string_view frame, uint64_t time_ns) {
    const Octets bytes = from_hex(frame);
    const auto size = static_cast<uint32_t>(bytes.size());
    const Instance::Result result = instance->run(0, {bytes.data(), size, size}, time_ns);
    expect(bytes == from_hex(frame), "the caller's bytes to be unchanged");
    expect_equal(result.length, result.frame.size(), "the length on the wire");
    output_ = hex(result.frame);
    return static_cast<int32_t>(result.verdict);
}

Case on_both(std::string name, std::function<void(EngineKind)> body) {
    return {std::move(name), [body = std::move(body)] {
                for (const EngineKind kind : {EngineKind::interpreter, EngineKind::scalar})
                    if (cpu_supports(kind)) body(kind);
            }};
}

}  // namespace weir::test
