// clang's objects: ELF, BTF, linking, and the values that BTF describes.
#include <nlohmann/json.hpp>

#include "tools/fuzz/targets/specimen.hpp"
#include "user/object/elf.hpp"
#include "user/object/program_file.hpp"
#include "user/object/values.hpp"
#include "vm/runtime/map.hpp"

namespace weir::fuzz {
namespace {

void check_values(const ValueFormat& format, Random& random) {
    if (format.size > 256) return;
    Octets bytes(format.size);
    fill_awkwardly(bytes, random);
    require_printable(format.to_text(bytes));
    for (const auto& [name, text] : format.to_columns(bytes)) require_printable(name + text);
    const nlohmann::ordered_json json = format.to_json(bytes);
    accepts([&] { require(format.from_json(json).size() == format.size, "a value is read at the wrong size"); });
}

bool run_object(Bytes input) {
    ProgramFile file{"input", true};
    if (!accepts([&] { file.object = read_object(input, file.name); })) return false;
    const Object& object = file.object;
    Random random(input.size());
    for (const MapSpec& map : *object.maps) {
        check_values(key_format(object.types.get(), map), random);
        check_values(value_format(object.types.get(), map), random);
    }
    accepts([&] { const MapStore store(object.maps, 1 << 20); });
    for (const Object::Entry& entry : object.programs) {
        const Judgement judgement = judge(entry, fuzzed_constraints());
        if (const auto* refusal = std::get_if<Refusal>(&judgement))
            require_printable(file.explain(entry.program, *refusal));
    }
    return true;
}

/// In place, since a change of length spoils every offset, and not in DWARF, which is most of the file and is not read.
void mutate_object(Octets& input, Random& random) {
    std::vector<std::span<uint8_t>> parts{input};
    accepts([&] {
        const object::ElfFile elf(input, "input");
        parts.push_back(std::span(input).last(std::min(input.size(), 64 * elf.sections().size())));
        for (const object::Section& section : elf.sections()) {
            const size_t start = section.bytes.data() - input.data();
            if (!section.bytes.empty() && start < input.size() && section.name.find(".debug") == section.name.npos)
                parts.insert(parts.end(), section.name.starts_with(".BTF") ? 6 : 1,
                             {&input[start], section.bytes.size()});
        }
    });
    const std::span<uint8_t> part = random.pick(parts);
    if (part.empty()) return;
    const std::span<uint8_t> rest = part.subspan(random.below(part.size()) & ~3U);
    if (rest.size() < 4 || random.percent(40)) {
        rest[random.below(std::min<size_t>(rest.size(), 4))] = random.next();
        return;
    }
    const uint32_t nearby = load<uint32_t>(rest.data()) + random.below(9) - 4;
    store(rest.data(), one_of(random, {nearby, random.below(40), static_cast<uint32_t>(awkward_number(random))}));
}

const Target object_target("object", run_object,
                           {[](Random& random) { return random.pick(sample_objects()); }, 1 << 18, mutate_object});

}  // namespace
}  // namespace weir::fuzz
