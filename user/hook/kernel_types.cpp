#include "user/hook/kernel_types.hpp"

#include <bpf/bpf.h>

#include <algorithm>

#include "user/hook/kernel_error.hpp"
#include "user/hook/libbpf.hpp"
#include "user/object/types.hpp"

namespace weir {
namespace {

/// A step of building that failed leaves types that the kernel refuses, so this is the only check.
Descriptor load(const BtfBuilder& types) {
    const Bytes bytes = raw_btf(types);
    const int result = bpf_btf_load(bytes.data(), bytes.size(), nullptr);
    if (result < 0) throw kernel_error("loading BTF", -result);
    return Descriptor(result);
}

std::string identifier(const std::string& name) {
    constexpr size_t longest = 100;
    return name.empty() ? "weir" : (std::isdigit(name[0] & 0xff) ? "_" : "") + kernel_name(name.substr(0, longest));
}

std::vector<bpf_func_info> add_functions(btf* to, const Verified& verified, const Types* types,
                                         std::span<const Object::FunctionType> described) {
    const Program& program = verified.program();
    const int plain_prototype = btf__add_func_proto(to, btf__add_int(to, "int", 4, BTF_INT_SIGNED));
    std::vector<bpf_func_info> functions;
    for (const Function& function : verified.graph().functions) {
        std::string name = program.name + (function.first == 0 ? "" : "_" + std::to_string(function.first));
        int prototype = plain_prototype;
        const auto own =
            std::ranges::find(described, program.origin(function.first).instruction, &Object::FunctionType::first);
        if (types && own != described.end()) {
            const BtfType& type = (*types)[own->type];
            name = type.name;
            // Only a function that returns a number may make tail calls or packet loads.
            if (types->plain((*types)[type.target].target).is_number()) prototype = static_cast<int>(type.target);
        }
        const int id = btf__add_func(to, identifier(name).c_str(), BTF_FUNC_STATIC, prototype);
        functions.push_back({function.first, static_cast<uint32_t>(id)});
    }
    return functions;
}

/// The kernel wants a record at the start of each function, and none inside a wide load.
std::vector<bpf_line_info> add_lines(btf* to, const Verified& verified) {
    constexpr uint32_t column_bits = 10;
    const Program& program = verified.program();
    const auto text = [&](const std::string& string) {
        return static_cast<uint32_t>(btf__add_str(to, string.c_str()));
    };
    std::vector<bpf_line_info> lines;
    for (const Function& function : verified.graph().functions)
        for (Pc pc = function.first, last = pc; pc < function.end; ++pc) {
            const Origin origin = program.origin(pc);
            const Origin before = program.origin(last);
            const bool is_new = origin.source != before.source || origin.line != before.line;
            if (pc != function.first && (!is_new || std::holds_alternative<Filler>(verified.code()[pc]))) continue;
            const SourceLine source = origin.source ? (*program.sources)[*origin.source] : SourceLine{};
            const uint32_t column = origin.column >> column_bits == 0 ? origin.column : 0;
            lines.push_back({pc, text(source.file), text(source.text), origin.line << column_bits | column});
            last = pc;
        }
    return lines;
}

}  // namespace

std::string kernel_name(std::string name) {
    std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c) && c != '.'; }, '_');
    return name;
}

KernelMapTypes load_lock_types(const MapSpec& map) {
    const BtfBuilder types = empty_btf();
    const int word = btf__add_int(types.get(), "unsigned int", 4, 0);
    const int byte = btf__add_int(types.get(), "unsigned char", 1, 0);
    // An array insists on a key that is an integer.
    const int key = map.key_size == 4 ? word : btf__add_array(types.get(), word, byte, map.key_size);
    const int lock = btf__add_struct(types.get(), "bpf_spin_lock", 4);
    btf__add_field(types.get(), "val", word, 0, 0);
    const int value = btf__add_struct(types.get(), "value", map.value_size);
    btf__add_field(types.get(), "lock", lock, *map.lock_offset * 8, 0);
    return {load(types), static_cast<uint32_t>(key), static_cast<uint32_t>(value)};
}

Descriptor load_object_types(const Types& types) {
    return Descriptor(bpf_btf_load(types.btf().data(), types.btf().size(), nullptr));
}

KernelProgramTypes load_program_types(const Verified& verified, const Types* types,
                                      std::span<const Object::FunctionType> functions) {
    // libbpf trusts what it parses, so it gets only what the kernel has accepted.
    if (types && !load_object_types(*types)) types = nullptr;
    const BtfBuilder all =
        types ? BtfBuilder(btf__new(types->btf().data(), types->btf().size()), btf__free) : empty_btf();
    if (!all) throw system_error("copying BTF");
    KernelProgramTypes result{.functions = add_functions(all.get(), verified, types, functions)};
    if (verified.program().sources) result.lines = add_lines(all.get(), verified);
    result.btf = load(all);
    return result;
}

}  // namespace weir
