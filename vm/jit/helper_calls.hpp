// Compiles a function's calls of helpers. The commonest are done in line, or bound to their map.
#pragma once

#include "vm/jit/machine.hpp"
#include "vm/runtime/environment.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::jit {

class HelperCalls {
public:
    HelperCalls(const Verified& program, const Function& function, Machine& machine, Environment* environment);

    /// Follows the code in order, to learn which arguments are constants or places in the stack.
    void start_block() { known_ = {}; }
    void follow(const Instruction& instruction);

    void compile(const Helper& helper, const Fact& fact);

private:
    struct Known {
        enum class Kind : uint8_t { nothing, number, stack };
        Kind kind = Kind::nothing;
        int64_t value = 0;  ///< For a place in the stack, its offset from r10.
    };

    void call(const Helper& helper);
    void look_up_in_array(Map& array);
    void merge_key(uint32_t size);
    void merge_word(int offset, int size);
    void load_bytes(const Helper& helper);
    void note_write(int64_t offset, int64_t size);

    Machine& machine_;
    Environment* environment_;
    std::array<Known, register_count> known_;
    /// Where some write to the stack starts or ends, by its distance below r10.
    std::bitset<stack_size + 1> edges_;
};

}  // namespace weir::jit
