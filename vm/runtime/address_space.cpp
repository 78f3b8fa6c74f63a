#include "vm/runtime/address_space.hpp"

#include <algorithm>

namespace weir {
namespace {

using LoanKind = AddressSpace::Loan::Kind;

bool is_debt(LoanKind kind) { return kind == LoanKind::record || kind == LoanKind::held_socket; }

}  // namespace

uint64_t AddressSpace::push_stack() {
    if (depth_ == max_call_depth) throw Violation{"calls nest too deeply"};
    stacks_[depth_].cleared = stack_size;
    return address_of(first_stack_region + depth_++, stack_size);
}

uint64_t AddressSpace::lend(const Loan& loan) {
    const uint64_t address = address_of(first_loan_region + loans_.size());
    if (is_debt(loan.kind)) {
        ++debts_;
    } else if (loan.kind == LoanKind::packet) {
        if (packet_) return *packet_;
        packet_ = address;
    } else if (const auto [known, is_new] = lasting_addresses_.emplace(loan.bytes, address); !is_new) {
        return known->second;
    }
    loans_.push_back(loan);
    return address;
}

const AddressSpace::Loan* AddressSpace::loan_at(uint64_t address) const {
    const uint32_t index = region_of(address) - first_loan_region;
    return index < loans_.size() ? &loans_[index] : nullptr;
}

void AddressSpace::withdraw(uint64_t address) {
    Loan& loan = loans_[region_of(address) - first_loan_region];
    debts_ -= is_debt(loan.kind);
    loan.kind = LoanKind::withdrawn;
}

void AddressSpace::withdraw_packet() {
    if (packet_) withdraw(*packet_);
    packet_.reset();
}

const uint8_t* AddressSpace::locate(uint64_t address, uint64_t size, bool writing) {
    const uint32_t region = region_of(address), offset = offset_of(address);
    const auto fits = [&](size_t limit) { return size <= limit && offset <= limit - size; };

    if (region - first_stack_region < depth_ && fits(stack_size)) {
        Stack& stack = stacks_[region - first_stack_region];
        if (offset < stack.cleared) {
            std::fill_n(&stack.bytes[offset], stack.cleared - offset, 0);
            stack.cleared = offset;
        }
        return stack.bytes.data() + offset;
    }
    if (region == argument_region && !memory_.empty() && fits(memory_.size())) return memory_.data() + offset;

    const Loan* loan = loan_at(address);
    if (!loan || !fits(loan->size)) throw Violation{"it touches memory that is not its own"};
    if (loan->kind == LoanKind::withdrawn) throw Violation{"it touches memory that has moved or been given back"};
    if (writing && !loan->writable) throw Violation{"it writes to memory that is read-only"};
    return loan->bytes + offset;
}

}  // namespace weir
