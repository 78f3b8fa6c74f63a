#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <algorithm>

#include "tests/support/test.hpp"
#include "tests/user/object/samples.hpp"
#include "user/object/values.hpp"

namespace weir::test {
namespace {

/// Such as "array_of_maps 4+4 x4 like inner 3=first".
std::string summary(const Object& object, std::string_view name) {
    const MapSpec& map = map_named(object, name);
    std::string text =
        fmt::format("{} {}+{} x{}", map_kind(map.type)->name, map.key_size, map.value_size, map.max_entries);
    if (map.flags != 0) text += fmt::format(" flags={}", map.flags);
    if (map.pinned) text += " pinned";
    if (map.frozen) text += " frozen";
    if (map.is_template) text += " template";
    if (map.lock_offset) text += fmt::format(" lock={}", *map.lock_offset);
    if (map.inner) text += " like " + (*object.maps)[*map.inner].name;
    for (const auto& member : map.members) text += fmt::format(" {}={}", member.key, member.name);
    return text;
}

std::string contents(const Object& object, std::string_view name) {
    const MapSpec& map = map_named(object, name);
    std::vector<uint8_t> bytes = map.data;
    bytes.resize(map.value_size);
    return value_format(object.types.get(), map).to_text(bytes);
}

std::string_view hook_of(const Object& object, std::string_view name) {
    const Object::Entry& entry = program_named(object, name);
    expect_equal(entry.refusal && entry.refusal->kind == Refusal::Kind::unsupported, !entry.program.hook, name);
    return entry.program.hook ? entry.program.hook->name : "none";
}

void check_btf_maps(const std::string& compiler) {
    const Object object = object_from(sample_bytes(ObjectSample::modern, compiler));
    expect_equal(object.licence, "Dual BSD/GPL");
    expect_equal(summary(object, "counts"), "hash 4+16 x64 flags=1 pinned lock=8");
    expect_equal(summary(object, "tables"), "array_of_maps 4+4 x4 like tables.inner 0=second 3=first");
    expect_equal(summary(object, "tables.inner"), "array 4+8 x2 template");
    expect_equal(summary(object, "ring"), "ringbuf 0+0 x8192");
    expect_equal(summary(object, "events"), fmt::format("perf_event_array 4+4 x{}", libbpf_num_possible_cpus()));
    expect_equal(summary(object, ".rodata"), "array 4+20 x1 flags=128 frozen");
    expect_equal(summary(object_from(sample_bytes(ObjectSample::core, compiler)), "jumps"),
                 "prog_array 4+4 x3 2=callee");
}

void check_legacy_maps(const std::string& compiler) {
    const Object object = object_from(sample_bytes(ObjectSample::legacy, compiler));
    expect_equal(summary(object, "plain"), "hash 4+8 x100 flags=1");
    expect_equal(summary(object, "by_index"), "hash_of_maps 4+4 x2 like plain");
    expect_equal(summary(object, "by_id"), "array_of_maps 4+4 x4 like inner 3=inner");
    expect_equal(summary(object, "jumps"), "prog_array 4+4 x32 pinned 16=tail");
    expect_equal((*object.types)[map_named(object, "plain").value_type].name, "__u64");
}

void check_settings(const std::string& compiler) {
    const std::string& bytes = sample_bytes(ObjectSample::modern, compiler);
    expect_equal(contents(object_from(bytes), ".rodata"), R"({limit=10 mode=quiet label="default" server=0.0.0.0})");
    const Object object = object_from(
        bytes, {.settings = {"limit=0x20", "mode=loud", "label=12", "server=10.0.0.1", "dropped=5", "spare=1"}});
    expect_equal(contents(object, ".rodata"), R"({limit=32 mode=loud label="12" server=10.0.0.1})");
    expect_equal(contents(object, ".bss"), "{seen=0 dropped=5}");
    expect_equal(contents(object, ".data"), "{started=7}");
    expect_equal(contents(object, ".data.extra"), "{spare=1}");
    expect_error([&] { object_from(bytes, {.settings = {"limt=1"}}); }, "limit, mode, label, server");
    expect_error([&] { object_from(bytes, {.settings = {"limit=65536"}}); },
                 "limit: cannot be \"65536\"; give a whole number from 0 to 65535");
    expect_error([&] { object_from(bytes, {.settings = {"limit"}}); }, "write NAME=VALUE");
}

void check_against_libbpf(const std::string& compiler) {
    const std::string& bytes = sample_bytes(ObjectSample::modern, compiler);
    const Object object = object_from(bytes);
    const std::unique_ptr<bpf_object, void (*)(bpf_object*)> theirs(
        bpf_object__open_mem(bytes.data(), bytes.size(), nullptr), bpf_object__close);
    expect(theirs != nullptr, "libbpf to open it");
    std::vector<std::string_view> their_maps;
    for (bpf_map* map = nullptr; (map = bpf_object__next_map(theirs.get(), map));) {
        their_maps.emplace_back(bpf_map__name(map));
        bpf_map__set_pin_path(map, nullptr);  // Or it would look in /sys/fs/bpf.
    }
    // Writing a loader relocates the programs without calling the kernel.
    gen_loader_opts options{.sz = sizeof options};
    expect(bpf_object__gen_loader(theirs.get(), &options) == 0 && bpf_object__load(theirs.get()) == 0,
           "libbpf to link it");

    expect_equal(object.programs.size(), 3U);
    for (const Object::Entry& entry : object.programs) {
        const bpf_program* program = bpf_object__find_program_by_name(theirs.get(), entry.program.name.c_str());
        const std::span expected(reinterpret_cast<const Slot*>(bpf_program__insns(program)),
                                 bpf_program__insn_cnt(program));
        expect_equal(entry.program.slots.size(), expected.size(), "the length");
        for (Pc pc = 0; Slot slot : entry.program.slots) {
            if (slot.opcode == (BPF_LD | BPF_DW) && slot.src >= BPF_PSEUDO_MAP_IDX) {
                expect(their_maps.at(expected[pc].imm).ends_with((*object.maps)[slot.imm].name), "the same map");
                slot.imm = expected[pc].imm;
            }
            expect(slot == expected[pc], fmt::format("instruction {} of {} to be libbpf's", pc, entry.program.name));
            ++pc;
        }
    }

    uint32_t size = 0;
    const auto* their_btf = static_cast<const uint8_t*>(btf__raw_data(bpf_object__btf(theirs.get()), &size));
    expect(std::ranges::equal(object.types->btf(), Bytes(their_btf, size)), "the BTF to be fixed up as libbpf does");
}

void check_origins(const std::string& compiler) {
    const Object object = object_from(sample_bytes(ObjectSample::modern, compiler));
    const Object::Entry& entry = program_named(object, "nested");
    std::string names;
    for (const auto [first, type] : entry.functions) {
        const std::string_view name = (*object.types)[type].name;
        names += fmt::format("{} ", name);
        const Origin origin = entry.program.origin(first);
        const SourceLine& source = entry.program.sources->at(origin.source.value());
        expect_equal(origin.instruction, first);
        expect(source.file.ends_with("program.c"), "the file's name");
        expect_contains(source.text, fmt::format("int {}(", name));
    }
    expect_equal(names, "nested branch leaf ");
    const Origin last = entry.program.origin(entry.program.slots.size() - 1);
    expect_equal(last.line, 27U, "leaf's line");
    expect_equal(entry.program.sources->at(*last.source).text.substr(last.column - 1, 6), "return");
}

void check_hooks(const std::string& compiler) {
    const std::pair<std::string_view, std::vector<std::string_view>> expected[] = {
        {"xdp", {"numbered", "suffixed", "frags", "forwarded", "typed", "by_helper", "by_data"}},
        {"tc", {"classify", "act", "tcx", "entry", "optional", "redirects"}},
        {"socket", {"socket_one", "socket0", "sift"}},
        {"cgroup", {"egress", "cgroup", "by_offset"}},
        {"none", {"connect", "kprobe", "operations", "fentry", "other_typed"}},
        {"xdp", {"tail", "jumper"}},  // Like most of the others.
    };
    const Object object = object_from(sample_bytes(ObjectSample::legacy, compiler));
    for (const auto& [hook, names] : expected)
        for (const std::string_view name : names) expect_equal(hook_of(object, name), hook, name);

    const Object told = object_from(sample_bytes(ObjectSample::legacy, compiler), {.hook = &socket_hook});
    expect_equal(hook_of(told, "tail"), "socket");
    expect_equal(hook_of(told, "numbered"), "xdp");
}

void check_without_btf() {
    const std::string bytes = compile_with_headers(
        "int limit = 3; static __noinline int twice(int n) { return n * limit; } int only(int *p) { return twice(*p); "
        "}",
        {.flags = "-O2"});
    const Object object = object_from(bytes);
    expect_equal(object.programs.size(), 1U);
    expect_equal(hook_of(object, "only"), "tc");
    expect(!object.types && object.programs[0].functions.empty(), "no types");
    expect_equal(contents(object, ".data"), "03000000");
    expect_error([&] { object_from(bytes, {.settings = {"limit=1"}}); }, "compile it with -g");
}

Cases object_cases() {
    const std::pair<const char*, void (*)(const std::string&)> checks[] = {
        {"BTF maps", check_btf_maps},    {"legacy maps", check_legacy_maps},
        {"global data", check_settings}, {"linking agrees with libbpf", check_against_libbpf},
        {"source lines", check_origins}, {"hooks", check_hooks}};
    Cases all{{"no BTF and no section names", check_without_btf}};
    for (const char* compiler : compilers)
        for (const auto& check : checks)
            all.push_back({fmt::format("{}, {}", check.first, compiler), [=] { check.second(compiler); }});
    return all;
}

const Suite object_suite("object/reading", object_cases);

}  // namespace
}  // namespace weir::test
