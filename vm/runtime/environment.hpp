// All that helpers work on, and how either engine calls them.
#pragma once

#include <csetjmp>
#include <exception>

#include "vm/program/helper.hpp"
#include "vm/runtime/frame.hpp"
#include "vm/runtime/map.hpp"
#include "vm/runtime/options.hpp"

namespace weir {

class AddressSpace;
struct Environment;

/// Tells a helper's function where it runs, and as which helper.
struct Binding {
    Environment* environment;
    const Helper* helper;
};

/// Takes r1 to r5, in which pointers are real addresses and a map is a `Map*`.
using HelperFunction = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, const Binding*);
/// What `bpf_loop` takes its callback to be.
using Callback = uint64_t (*)(uint64_t round, uint64_t data);

/// Only the helpers of `memory_hook` can do without a binding.
HelperFunction function_of(const Helper& helper);

/// Stands between the interpreter and the helpers, to simulate a machine whose helpers misbehave.
class Interceptor {
public:
    using Arguments = std::array<uint64_t, 5>;  ///< They have been checked, and are as a `HelperFunction` takes them.

    virtual ~Interceptor() = default;
    virtual uint64_t call(const Binding& binding, Pc pc, Arguments arguments) = 0;
};

/// Generated code holds its address, so it stays where it is.
struct Environment {
    Environment(MapStore& store, RunOptions run_options);
    Environment(const Environment&) = delete;
    Environment& operator=(const Environment&) = delete;

    const Binding* binding(const Helper& helper) const { return &bindings[&helper - all_helpers().data()]; }
    /// Clears up after a run that ended with an exception or a fault.
    void recover();

    Frame frame;
    uint64_t time_ns = 0;

    /// A tail call that succeeds sets this to an index of `maps.program_names()`, and its program then returns.
    std::optional<uint32_t> next_program;
    unsigned tail_calls_made = 0;

    MapStore& maps;
    const RunOptions options;
    uint64_t random_state;
    std::vector<uint8_t> event;  ///< Where a perf event is put together.
    std::vector<Binding> bindings;

    /// The interpreter's, while that runs. Only a format says which of printk's arguments it has to translate.
    AddressSpace* addresses = nullptr;
    /// No exception can pass through generated code. While that runs, a helper puts it in `failure` and jumps here.
    std::jmp_buf* escape = nullptr;
    std::exception_ptr failure;
    Interceptor* interceptor = nullptr;
};

}  // namespace weir
