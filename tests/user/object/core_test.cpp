#include <linux/bpf.h>

#include <algorithm>

#include "tests/support/test.hpp"
#include "tests/user/object/samples.hpp"
#include "user/object/elf.hpp"
#include "user/object/layouts.hpp"

namespace weir::test {
namespace {

/// The number in a program that only returns one, or the offset of one that only reads a field.
int64_t answer(const Object& object, std::string_view name) {
    const Object::Entry& entry = program_named(object, name);
    if (entry.refusal) fail_test(entry.refusal->cause);
    const Slot& first = entry.program.slots.front();
    return BPF_CLASS(first.opcode) == BPF_LDX ? first.offset : first.imm;
}

void check_trimmed_structs(const std::string& compiler) {
    const Object object = object_from(sample_bytes(ObjectSample::core, compiler));
    const std::pair<std::string_view, int64_t> expected[] = {{"mark", offsetof(__sk_buff, mark)},
                                                             {"element", offsetof(__sk_buff, cb[2])},
                                                             {"anonymous", 16},
                                                             {"narrowed", 8},
                                                             {"deep", 36},
                                                             {"syn", 13},
                                                             {"version_shift", 56},
                                                             {"size", 20},
                                                             {"exists", 1},
                                                             {"absent", 0}};
    for (const auto& [name, value] : expected) expect_equal(answer(object, name), value, name);
    expect_equal(BPF_SIZE(program_named(object, "narrowed").program.slots[0].opcode), BPF_B, "the load's size");
    for (const char* name : {"guarded", "bit_macro", "callee"}) expect(!program_named(object, name).refusal, name);
}

void check_refusals(const std::string& compiler) {
    const Object object = object_from(sample_bytes(ObjectSample::core, compiler));
    const std::pair<std::string_view, std::string_view> expected[] = {
        {"moved_bits", "iphdr.version is declared with other bits"},
        {"signed_narrowed", "iphdr.id is declared with 8 bytes, but has 2"},
        {"unguarded", "__sk_buff.invented"},
        {"task", "task_struct"},
        {"kconfig", "LINUX_KERNEL_VERSION is not defined"},
        {"kfunc", "kernel_function is not defined"},
        {"stray", "misplaced is in elsewhere"},
        {"forged", "only a loader can know"}};
    for (const auto& [name, cause] : expected) {
        const auto& refusal = program_named(object, name).refusal;
        expect(refusal.has_value(), fmt::format("{} to be refused", name));
        expect_contains(refusal->cause, cause);
        expect_equal(refusal->kind == Refusal::Kind::rejected, name == "forged", "being rejected");
    }
    const Object::Entry& task = program_named(object, "task");
    expect_equal(task.refusal->origin.instruction, task.functions.at(1).first, "the instruction at fault");
    expect_contains(task.program.sources->at(*task.refusal->origin.source).text, "task->pid");
}

void ask_about_fields(std::string& source, const object::Layout& layout, const std::string& path) {
    for (const auto& field : layout.fields) {
        const std::string name = path + std::string(field.name);
        source += fmt::format("ASK({}, {})\n", name, field.bit_size != 0 ? "BITS" : "BYTES");
        if (const auto* inner = object::find_layout(field.layout)) ask_about_fields(source, *inner, name + ".");
    }
}

/// Where a program declares the kernel's own structs, relocation must give the numbers that clang already wrote.
void check_layouts() {
    std::string source = R"(
        #pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
        #include <linux/bpf.h>
        #include <linux/if_ether.h>
        #include <linux/in.h>
        #include <linux/ip.h>
        #include <linux/ipv6.h>
        #include <linux/icmpv6.h>
        #include <linux/mpls.h>
        #include <linux/tcp.h>
        #include <linux/udp.h>
        #pragma clang attribute pop
        #define INFO(field, kind) *out = __builtin_preserve_field_info(field, kind);
        #define BYTES(field) INFO(field, 0) INFO(field, 1) INFO(field, 2)
        #define BITS(field) INFO(field, 2) INFO(field, 5)
        #define ASK(field, what) what(field)
        __attribute__((section("tc"))) int ask(volatile int *out, void *any) {
    )";
    for (const char* name :
         {"__sk_buff", "xdp_md", "ethhdr", "mpls_label", "in_addr", "iphdr", "ipv6hdr", "ipv6_opt_hdr", "ipv6_rt_hdr",
          "ip_auth_hdr", "ip_esp_hdr", "tcphdr", "udphdr", "icmp6hdr"}) {
        source += fmt::format("*out = __builtin_preserve_type_info(*(struct {} *)0, 1);\n", name);
        ask_about_fields(source, *object::find_layout(name), fmt::format("((struct {} *)any)->", name));
    }
    const std::string bytes = compile_bpf(source + "return 0; }");
    const object::ElfFile elf(bytes_of(bytes), "sample.o");
    const std::vector<Slot> compiled = slots_from(elf.find_section("tc")->bytes, "sample.o");
    const Object object = object_from(bytes);
    const Object::Entry& entry = program_named(object, "ask");
    if (entry.refusal) fail_test(entry.refusal->cause);
    expect(compiled.size() > 500, "an instruction or two for each question");
    for (Pc pc = 0; pc < compiled.size(); ++pc)
        expect_equal(entry.program.slots[pc].imm, compiled[pc].imm,
                     entry.program.sources->at(*entry.program.origin(pc).source).text);
}

Cases core_cases() {
    Cases all{{"layouts are those of the kernel's headers", check_layouts}};
    for (const char* compiler : compilers) {
        all.push_back({fmt::format("trimmed structs, {}", compiler), [=] { check_trimmed_structs(compiler); }});
        all.push_back({fmt::format("what is refused, {}", compiler), [=] { check_refusals(compiler); }});
    }
    return all;
}

const Suite core_suite("object/core", core_cases);

}  // namespace
}  // namespace weir::test
