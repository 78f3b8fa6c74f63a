#include "vm/program/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/base/error.hpp"
#include "vm/isa/assembly.hpp"

namespace weir {
namespace {

/// The source line that starts at `pc`, or nothing.
std::string comment_at(const Program& program, Pc pc) {
    const Origin origin = program.origin(pc);
    if (!origin.source || (pc > 0 && program.origin(pc - 1).source == origin.source)) return {};
    std::string text = (*program.sources)[*origin.source].text.substr(0, 100);
    std::ranges::replace(text, '\t', ' ');
    return fmt::format("# {}: {}", origin.line, printable(text.erase(0, text.find_first_not_of(' '))));
}

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char c : text)
        safe += c == '"' || c == '\\' ? std::string{'\\', c} : c == '&' ? "&amp;" : std::string{c};
    return safe;
}

}  // namespace

std::string annotated_assembly(const Program& program, const Code& code) {
    return disassemble(code, [&](Pc pc) { return comment_at(program, pc); });
}

std::string graphviz(const Program& program, const Code& code, const FlowGraph& graph) {
    std::string dot =
        fmt::format("digraph \"{}\" {{\n    node [shape=box, fontname=monospace];\n", escaped(printable(program.name)));
    for (const Block& block : graph.blocks) {
        std::string label = fmt::format("L{}:\\l", block.first);
        for (Pc pc = block.first; pc <= block.last; ++pc)
            for (const std::string& line : {comment_at(program, pc), disassemble(code[pc])})
                if (!line.empty()) label += escaped(line) + "\\l";
        dot += fmt::format("    L{} [label=\"{}\"];\n", block.first, label);

        const auto edge = [&](Pc to, std::string_view style) {
            dot += fmt::format("    L{} -> L{} [style={}];\n", block.first, to, style);
        };
        if (block.target != no_block) edge(graph.blocks[block.target].first, "solid");
        if (block.next != no_block) edge(graph.blocks[block.next].first, block.target == no_block ? "solid" : "dashed");
        if (const auto* call = std::get_if<CallLocal>(&code[block.last])) edge(call->target, "dotted");
    }
    return dot + "}\n";
}

}  // namespace weir
