#include "tools/fuzz/targets/specimen.hpp"

#include <fmt/format.h>

#include "user/object/assembly_file.hpp"

namespace weir::fuzz {
namespace {

constexpr std::string_view seed_comment = "# seed ";

Octets generate_specimen(Random& random) {
    return Specimen{random_program(random), static_cast<uint32_t>(random.next())}.bytes();
}

void mutate_specimen(Octets& input, Random& random) {
    Specimen specimen = Specimen::from(input);
    mutate(specimen, random);
    input = specimen.bytes();
}

std::optional<Octets> simplify_specimen(Bytes input, size_t attempt) {
    constexpr Pc lengths[] = {16, 8, 5, 4, 3, 2, 1};
    Specimen specimen = Specimen::from(input);
    const auto decoded = decode(specimen.program.slots);
    const Code* code = std::get_if<Code>(&decoded);
    if (!code || attempt >= std::size(lengths) * code->size()) return std::nullopt;
    const Pc first = attempt % code->size();
    const Pc count = std::min<Pc>(lengths[attempt / code->size()], code->size() - first);
    std::vector<Slot> slots = encode(without(*code, first, count));
    if (std::holds_alternative<Code>(decode(slots))) specimen.program.slots = std::move(slots);
    return specimen.bytes();
}

std::string specimen_to_text(Bytes input) {
    const auto [program, seed] = Specimen::from(input);
    const auto decoded = decode(program.slots);
    const Code* code = std::get_if<Code>(&decoded);
    if (!code) return fmt::format("# These bytes do not decode: {:02x}\n", fmt::join(input, ""));
    return fmt::format("{}{}\n{}", seed_comment, seed, write_assembly(program, *code));
}

Octets specimen_from_text(std::string_view text) {
    const size_t comment = text.find(seed_comment);
    const uint32_t seed =
        comment == text.npos ? 0 : std::stoul(std::string(text.substr(comment + seed_comment.size())));
    return Specimen{read_assembly(text, "input"), seed}.bytes();
}

}  // namespace

constinit const Form specimen_form{generate_specimen, 2048, mutate_specimen, simplify_specimen, specimen_to_text,
                                   specimen_from_text};

}  // namespace weir::fuzz
