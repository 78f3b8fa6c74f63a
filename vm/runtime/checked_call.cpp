#include "vm/runtime/checked_call.hpp"

#include <linux/bpf.h>

namespace weir {
namespace {

using Argument = Helper::Argument;
using Loan = AddressSpace::Loan;

bool is_read_only(const MapSpec& spec) { return spec.frozen || (spec.flags & BPF_F_RDONLY_PROG); }
uint64_t word_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

void require(bool holds, std::string_view cause) {
    if (!holds) throw Violation{cause};
}

class Call {
public:
    Call(const Helper& helper, std::span<const uint64_t, 5> arguments, AddressSpace& addresses,
         Environment* environment, const FunctionRunner& run_function)
        : helper_(helper), addresses_(addresses), environment_(environment), run_function_(run_function) {
        std::ranges::copy(arguments, given_.begin());
    }

    uint64_t make(Pc pc) {
        require(environment_ || helper_.hooks == at_memory, "it calls a helper that only an instance has");
        std::array<uint64_t, 5> real;
        for (size_t index = 0; index < real.size(); ++index) real[index] = translated(index);
        const Binding* const binding = environment_ ? environment_->binding(helper_) : nullptr;
        const uint64_t result = binding && environment_->interceptor
                                    ? environment_->interceptor->call(*binding, pc, real)
                                    : function_of(helper_)(real[0], real[1], real[2], real[3], real[4], binding);
        if (helper_.traits & Helper::moves_packet) addresses_.withdraw_packet();
        return result == 0 ? 0 : address_of_result(result);
    }

private:
    uint64_t translated(size_t index) {
        const uint64_t word = given_[index];
        switch (helper_.arguments[index]) {
        case Argument::none:
        case Argument::number:
        case Argument::size_or_zero: return word;
        case Argument::size: require(word != 0, "it passes a helper a size of 0"); return word;
        case Argument::record_size: return record_size_ = word;
        case Argument::context: return context(word);
        case Argument::map: return map(word);
        case Argument::key: return buffer(word, map_->spec().key_size, false);
        case Argument::value: return buffer(word, map_->spec().value_size, false);
        case Argument::value_out: return buffer(word, map_->spec().value_size, true);
        case Argument::in_or_null:
            return word == 0 && given_[index + 1] == 0 ? 0 : buffer(word, given_[index + 1], false);
        case Argument::in:
        case Argument::format: return buffer(word, given_[index + 1], false);
        case Argument::out:
        case Argument::in_out: return buffer(word, given_[index + 1], true);
        case Argument::record: return given_back(word, Loan::Kind::record);
        case Argument::held_socket: return given_back(word, Loan::Kind::held_socket);
        case Argument::socket: return socket(word);
        case Argument::lock: return lock(word);
        case Argument::callback: return callback(word);
        case Argument::callback_data: callback_data_ = word; return word_of(this);
        }
        std::abort();
    }

    uint64_t context(uint64_t address) const {
        require(address == AddressSpace::address_of(AddressSpace::argument_region), "a helper lacks the context");
        return word_of(&environment_->frame.context);
    }

    uint64_t map(uint64_t address) {
        if (AddressSpace::region_of(address) == AddressSpace::map_region)
            map_ = environment_->maps.at(AddressSpace::offset_of(address));
        require(map_ && (map_->kind().uses & helper_.map_use), "a helper lacks a map that it can use");
        const bool changes =
            (helper_.map_use & (updates | deletes | queues)) && helper_.number != BPF_FUNC_map_peek_elem;
        require(!changes || !is_read_only(map_->spec()), "it changes a map that is read-only");
        return word_of(map_);
    }

    uint64_t buffer(uint64_t address, uint64_t size, bool writing) {
        const Loan* loan = addresses_.loan_at(address);
        require(!loan || loan->kind != Loan::Kind::packet || (helper_.traits & Helper::takes_packet),
                "it passes the packet to a helper that cannot take it");
        return word_of(writing ? addresses_.writable(address, size) : addresses_.readable(address, size));
    }

    bool is_start_of(uint64_t address, Loan::Kind kind) const {
        const Loan* loan = addresses_.loan_at(address);
        return loan && loan->kind == kind && AddressSpace::offset_of(address) == 0;
    }

    uint64_t given_back(uint64_t address, Loan::Kind kind) {
        require(is_start_of(address, kind), "it gives back what it does not hold");
        addresses_.withdraw(address);
        return word_of(addresses_.loan_at(address)->bytes);
    }

    uint64_t socket(uint64_t address) const {
        require(is_start_of(address, Loan::Kind::socket) || is_start_of(address, Loan::Kind::held_socket),
                "a helper lacks a socket");
        return word_of(addresses_.loan_at(address)->bytes);
    }

    uint64_t lock(uint64_t address) {
        const Loan* loan = addresses_.loan_at(address);
        require(loan && loan->lock_offset == AddressSpace::offset_of(address), "a helper lacks a spin lock");
        return word_of(addresses_.readable(address, sizeof(bpf_spin_lock)));
    }

    /// The helper gets a function of the host's, whose data is this call.
    uint64_t callback(uint64_t address) {
        require(AddressSpace::region_of(address) == AddressSpace::function_region, "a helper lacks a function");
        callback_ = AddressSpace::offset_of(address);
        const Callback reenter = [](uint64_t round, uint64_t data) {
            const Call& call = *std::bit_cast<const Call*>(data);
            return call.run_function_(call.callback_, round, call.callback_data_);
        };
        return std::bit_cast<uint64_t>(reenter);
    }

    uint64_t address_of_result(uint64_t result) {
        const auto* bytes = std::bit_cast<const uint8_t*>(result);
        switch (helper_.result) {
        case Helper::Result::number:
        case Helper::Result::nothing: return result;
        case Helper::Result::record: return addresses_.lend({Loan::Kind::record, bytes, record_size_, true});
        case Helper::Result::held_socket: return addresses_.lend({Loan::Kind::held_socket, bytes, sizeof(bpf_sock)});
        case Helper::Result::element:
            if (map_->kind().element != MapKind::Element::map) return lend_value(addresses_, *map_, bytes);
            return AddressSpace::address_of(AddressSpace::map_region,
                                            environment_->maps.index_of(*std::bit_cast<const Map*>(result)));
        }
        std::abort();
    }

    const Helper& helper_;
    AddressSpace& addresses_;
    Environment* environment_;
    const FunctionRunner& run_function_;
    std::array<uint64_t, 5> given_;
    Map* map_ = nullptr;
    uint64_t record_size_ = 0;
    Pc callback_ = 0;
    uint64_t callback_data_ = 0;
};

}  // namespace

uint64_t checked_call(const Helper& helper, Pc pc, std::span<const uint64_t, 5> arguments, AddressSpace& addresses,
                      Environment* environment, const FunctionRunner& run_function) {
    return Call(helper, arguments, addresses, environment, run_function).make(pc);
}

uint64_t lend_value(AddressSpace& addresses, const Map& map, const uint8_t* value) {
    const bool writable = map.kind().element == MapKind::Element::value && !is_read_only(map.spec());
    return addresses.lend({Loan::Kind::value, value, map.spec().value_size, writable, map.spec().lock_offset});
}

}  // namespace weir
