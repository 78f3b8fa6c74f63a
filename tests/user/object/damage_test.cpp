#include <linux/btf.h>

#include <algorithm>
#include <cstdlib>

#include "tests/support/test.hpp"
#include "tests/user/object/samples.hpp"
#include "tools/traffic/random.hpp"
#include "user/object/elf.hpp"
#include "user/object/values.hpp"

namespace weir::test {
namespace {

struct Mistake {
    const char* name;
    const char* source;
    const char* message;
    const char* flags = "-O2 -g";
};

constexpr Mistake mistakes[] = {
    {"maps without -g", R"(struct { __uint(type, 1); } m SEC(".maps");)", "compile it with -g", "-O2"},
    {"a misspelt attribute", R"(struct { __uint(max_entires, 1); } m SEC(".maps");)",
     "the map m has the unknown attribute max_entires"},
    {"two key sizes", R"(struct { __uint(key_size, 2); __type(key, int); } m SEC(".maps");)", "both 2 and 4 bytes"},
    {"a missing inner map", R"(int m[7] SEC("maps") = {BPF_MAP_TYPE_ARRAY_OF_MAPS, 4, 4, 1, 0, 5};)",
     "names none as their model"},
    {"a tail call beyond its array",
     R"(int m[7] SEC("maps") = {BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 1, 0, 1}; SEC("1/1") int f() { return 0; })",
     "the map m has no entry 1 for f"},
    {"vast global data", "char vast[1 << 30];", "over 256 MiB of global data in .bss", "-O2"},
};

void check_mistake(const Mistake& row) {
    const std::string bytes = compile_with_headers(row.source, {.flags = row.flags});
    expect_error([&] { object_from(bytes); }, row.message);
}

void check_other_files() {
    const std::string& bytes = sample_bytes(ObjectSample::modern);
    const auto with = [&](size_t at, char byte) { return object_from(std::string(bytes).replace(at, 1, 1, byte)); };
    expect_error([] { object_from(""); }, "sample.o: is not an ELF object");
    expect_error([&] { with(5, 2); }, "big-endian");
    expect_error([&] { with(16, 3); }, "not a relocatable object");
    expect_error([&] { with(18, 62); }, "another machine");
    for (size_t size = 4; size < bytes.size(); size += 97)
        expect_error([&] { object_from(bytes.substr(0, size)); }, "the object is damaged");
}

size_t offset_of(const std::string& bytes, const object::Section& section) {
    return section.bytes.data() - bytes_of(bytes).data();
}

void check_cycle() {
    std::string bytes = compile_with_headers("typedef int number; number n;");
    const size_t first =
        offset_of(bytes, *object::ElfFile(bytes_of(bytes), "").find_section(".BTF")) + sizeof(btf_header);
    store<uint32_t>(reinterpret_cast<uint8_t*>(&bytes[first + offsetof(btf_type, type)]), 1);
    expect_error([&] { object_from(bytes); }, "BTF type 1 holds itself");
}

void check_text_stays_text() {
    std::string bytes = sample_bytes(ObjectSample::modern);
    for (size_t at = 0; (at = bytes.find("plain", at)) != bytes.npos;) bytes.replace(at, 2, "\x1b\xff");
    const Object object = object_from(bytes);
    const Program& program = program_named(object, "\\x1b\\xffain").program;
    expect_contains(program.sources->at(*program.origin(0).source).text, "int \\x1b\\xffain(");
}

/// Whatever is accepted must keep the promises that its users rely on.
void check_promises(const Object& object) {
    for (const MapSpec& map : *object.maps) {
        expect(!map.inner || *map.inner < object.maps->size(), "the inner map to exist");
        expect(map.data.size() <= map.value_size, "the data to fit");
        expect(!map.lock_offset || *map.lock_offset + 4 <= map.value_size, "the lock to be in the value");
        for (const ValueFormat& format : {key_format(object.types.get(), map), value_format(object.types.get(), map)})
            if (format.size < 1024) format.to_text(std::vector<uint8_t>(format.size, 0xa5));
    }
    for (const auto& [section, program, refusal, functions] : object.programs) {
        expect(program.hook || refusal, "a hook or a refusal");
        expect(!refusal || refusal->origin.instruction < program.slots.size(), "the refusal to be at an instruction");
        expect_equal(program.origins.size(), program.slots.size(), "the number of origins");
        expect(std::ranges::all_of(program.origins,
                                   [&, &sources = program.sources](const Origin& origin) {
                                       return !origin.source || *origin.source < sources->size();
                                   }),
               "each source line to exist");
    }
}

/// Where changes matter: the headers at either end, and every section but DWARF's.
std::vector<std::pair<size_t, size_t>> targets_in(const std::string& bytes) {
    const object::ElfFile elf(bytes_of(bytes), "");
    const size_t table_size = elf.sections().size() * 64;
    std::vector<std::pair<size_t, size_t>> targets{{0, 64}, {bytes.size() - table_size, table_size}};
    for (const object::Section& section : elf.sections())
        if (section.bytes.size() >= 32 && section.name.find(".debug") == std::string_view::npos)
            targets.insert(targets.end(), section.name.starts_with(".BTF") ? 8 : 1,
                           {offset_of(bytes, section), section.bytes.size()});
    return targets;
}

void check_mutations(ObjectSample sample, const char* compiler) {
    const char* asked = std::getenv("WEIR_MUTATIONS");
    const size_t rounds = asked ? std::stoul(asked) : 1000;
    const std::string& sound = sample_bytes(sample, compiler);
    const auto targets = targets_in(sound);
    traffic::Random random(1);
    size_t accepted = 0;
    for (size_t round = 0; round < rounds; ++round) {
        std::string bytes = sound;
        for (unsigned changes = 1 + random.below(3); changes > 0; --changes) {
            const auto [first, size] = targets[random.below(targets.size())];
            char& byte = bytes[first + random.below(size)];
            byte = static_cast<char>(random.below(2) == 0 ? random.below(256) : byte + random.below(5) - 2);
        }
        try {
            check_promises(object_from(bytes));
            ++accepted;
        } catch (const Error& error) {
            expect_contains(error.what(), "sample.o: ");
        }
    }
    expect(accepted > 0 && accepted < rounds, "some changes to be harmless, and some to be noticed");
}

Cases damage_cases() {
    Cases all = rows(mistakes, check_mistake);
    all.insert(all.end(), {{"other files", check_other_files},
                           {"a type that holds itself", check_cycle},
                           {"text stays text", check_text_stays_text}});
    for (const char* compiler : compilers)
        for (const ObjectSample sample : {ObjectSample::modern, ObjectSample::legacy, ObjectSample::core})
            all.push_back({fmt::format("mutations of sample {}, {}", static_cast<int>(sample), compiler),
                           [=] { check_mutations(sample, compiler); }});
    return all;
}

const Suite damage_suite("object/damage", damage_cases);

}  // namespace
}  // namespace weir::test
