// The addresses that an interpreted program sees. The upper half of one names a region, so that no overrun of one
// thing lands in another, and a region can be taken away when what it stands for moves or is given back.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "vm/program/program.hpp"

namespace weir {

/// Thrown when a program does what it may not. The interpreter adds where.
struct Violation {
    std::string_view cause;
};

class AddressSpace {
public:
    /// In the regions of maps and functions, which have no bytes, an offset is a `MapIndex` or a `Pc`.
    enum FixedRegion : uint32_t { argument_region = 1, map_region, function_region, first_stack_region };

    /// Memory that is lent to the program as it runs.
    struct Loan {
        enum class Kind : uint8_t { packet, value, record, socket, held_socket, withdrawn };
        Kind kind;
        const uint8_t* bytes;
        size_t size;
        bool writable = false;
        std::optional<uint32_t> lock_offset;
    };

    static constexpr uint64_t address_of(uint32_t region, uint32_t offset = 0) {
        return uint64_t{region} << 32 | offset;
    }
    static constexpr uint32_t region_of(uint64_t address) { return address >> 32; }
    static constexpr uint32_t offset_of(uint64_t address) { return static_cast<uint32_t>(address); }

    /// `memory` is at the start of the argument's region.
    explicit AddressSpace(std::span<uint8_t> memory) : memory_(memory) {}

    uint32_t depth() const { return depth_; }
    /// Returns the new frame pointer.
    uint64_t push_stack();
    void pop_stack() { --depth_; }

    const uint8_t* readable(uint64_t address, uint64_t size) { return locate(address, size, false); }
    uint8_t* writable(uint64_t address, uint64_t size) { return const_cast<uint8_t*>(locate(address, size, true)); }

    /// Returns its address. The same memory gets the same address, until that is withdrawn.
    uint64_t lend(const Loan& loan);
    /// Null if the address is in none.
    const Loan* loan_at(uint64_t address) const;
    void withdraw(uint64_t address);
    void withdraw_packet();
    /// Whether a record or a socket has yet to be given back.
    bool has_debts() const { return debts_ != 0; }

private:
    static constexpr uint32_t first_loan_region = first_stack_region + max_call_depth;

    struct Stack {
        uint32_t cleared;  ///< It is zeroed from the top as it is used, since most is not.
        std::array<uint8_t, stack_size> bytes;
    };

    const uint8_t* locate(uint64_t address, uint64_t size, bool writing);

    std::span<uint8_t> memory_;
    uint32_t depth_ = 0;
    std::array<Stack, max_call_depth> stacks_;
    std::vector<Loan> loans_;
    std::map<const uint8_t*, uint64_t> lasting_addresses_;
    std::optional<uint64_t> packet_;
    size_t debts_ = 0;
};

}  // namespace weir
