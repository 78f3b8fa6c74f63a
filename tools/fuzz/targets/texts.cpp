// Programs as people type them. Whatever is read prints as text that reads the same again.
#include <algorithm>

#include "tools/fuzz/generate/filters.hpp"
#include "tools/fuzz/targets/specimen.hpp"
#include "user/object/assembly_file.hpp"
#include "user/object/program_file.hpp"
#include "vm/classic/check.hpp"
#include "vm/classic/listing.hpp"

namespace weir::fuzz {
namespace {

using classic::ListingForm;
constexpr ListingForm listing_forms[] = {ListingForm::mnemonics, ListingForm::c_array, ListingForm::decimal};

void check_listing(const classic::Filter& filter) {
    if (classic::check(filter, classic::Dialect::listing)) return;
    for (const ListingForm form : listing_forms) {
        const std::string text = classic::print_listing(filter, form);
        require(classic::print_listing(classic::parse_listing(text, "listing"), form) == text,
                "a listing changes when it is printed and read");
    }
}

void check_assembly(const Program& program) {
    const auto decoded = decode(program.slots);
    const Code* code = std::get_if<Code>(&decoded);
    if (!code || code->empty()) return;
    const std::string text = write_assembly(program, *code);
    const Program again = read_assembly(text, "assembly");
    require(again.slots == program.slots && write_assembly(again, *code) == text,
            "a program changes when it is printed and read");
}

bool run_text(Bytes input) {
    ProgramFile file;
    const MemoryFile source(input);
    Input opened(source.path());
    if (!accepts([&] { file = read_program_file(opened); })) return false;
    if (file.is_elf) return true;
    const Object::Entry& entry = file.object.programs.at(0);
    file.filter ? check_listing(*file.filter) : check_assembly(entry.program);
    const Judgement judgement = judge(entry, fuzzed_constraints());
    if (const auto* refusal = std::get_if<Refusal>(&judgement))
        require_printable(file.explain(entry.program, *refusal));
    return true;
}

Octets generate_listing(Random& random) {
    const ListingForm form = random.pick(listing_forms);
    return octets_of(classic::print_listing(random_filter(random), form));
}

/// Or, now and then, raw bytecode.
Octets generate_assembly(Random& random) {
    const Program program = random_program(random);
    if (random.percent(80)) return octets_of(write_assembly(program, well_formed(program, decode(program.slots))));
    const auto* first = reinterpret_cast<const uint8_t*>(program.slots.data());
    return {first, first + program.slots.size() * sizeof(Slot)};
}

const Target listing_target("listing", run_text, {generate_listing});
const Target assembly_target("assembly", run_text, {generate_assembly, 16384});

}  // namespace
}  // namespace weir::fuzz
