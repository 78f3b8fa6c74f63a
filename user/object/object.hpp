// What `clang -target bpf` makes, linked into programs that can be verified.
#pragma once

#include <memory>

#include "vm/program/program.hpp"

namespace weir {

class Types;

/// Its names and source lines are safe to print, and it keeps nothing of the bytes that it was read from.
struct Object {
    /// What the kernel calls function information.
    struct FunctionType {
        Pc first;
        uint32_t type;  ///< In `types`.
    };

    struct Entry {
        std::string section;
        /// Its `hook` is null if the section does not name one of `packet_hooks`.
        Program program;
        /// Set if it cannot be verified at all: it is of another kind, such as a kprobe, or it cannot be linked.
        std::optional<Refusal> refusal;
        /// One for each of its functions, in order, or none if the object does not describe them all. A pipeline has
        /// those of its stages.
        std::vector<FunctionType> functions;
    };

    std::vector<Entry> programs;  ///< In the file's order. They all share `maps`.
    std::shared_ptr<const Maps> maps;
    std::shared_ptr<const Types> types;  ///< Its BTF, checked and fit for the kernel; null if it has none.
    std::string licence;
};

struct ObjectOptions {
    /// For the programs whose sections name no kind at all. Without it, the hook is worked out from the object.
    const Hook* hook = nullptr;
    std::vector<std::string> settings;  ///< NAME=VALUE, for global variables.
    std::vector<std::string> then;      ///< FILE[:PROGRAM], for each later stage of a pipeline.
};

/// Throws an `Error` that names `file` and the damage, if it is not a sound object.
Object read_object(Bytes bytes, std::string_view file, const ObjectOptions& options = {});

}  // namespace weir
