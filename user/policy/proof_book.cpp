// A book is its magic number and a count, and then each certificate after its key. The numbers are 64 bits long.

#include "user/policy/proof_book.hpp"

#include <fmt/core.h>

#include <utility>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr uint64_t book_magic = 0x31'4b'4f'42'52'49'45'57;  // "WEIRBOK1"

/// FNV-1a. It only picks the certificate to try, so a collision can cause a refusal and nothing worse.
uint64_t claim_key(const Program& program, const Constraints& constraints) {
    uint64_t hash = 0xcbf29ce484222325;
    const auto mix = [&](uint64_t word) { hash = (hash ^ word) * 0x100000001b3; };
    for (const uint8_t byte :
         std::span(reinterpret_cast<const uint8_t*>(program.slots.data()), program.slots.size() * sizeof(Slot)))
        mix(byte);
    mix(program.hook->bit);
    mix(constraints.verdicts);
    mix(constraints.prices_helpers);
    return hash;
}

}  // namespace

ProofBook ProofBook::read(Bytes bytes, std::string_view file) {
    const auto take_number = [&] {
        if (bytes.size() < sizeof(uint64_t)) throw Error(file, "the certificate is cut short");
        return load<uint64_t>(std::exchange(bytes, bytes.subspan(sizeof(uint64_t))).data());
    };
    if (bytes.size() > max_size) throw Error(file, fmt::format("is over the limit of {} bytes", max_size));
    if (take_number() != book_magic)
        throw Error(file, "it is not a certificate", "make one with weir verify --certify");
    ProofBook book;
    for (uint64_t left = take_number(); left > 0; --left) {
        const uint64_t key = take_number();
        book.certificates_[key] = take_certificate(bytes, file);
    }
    if (!bytes.empty()) throw Error(file, "something follows the certificate's end");
    return book;
}

std::vector<uint8_t> ProofBook::bytes() const {
    std::vector<uint8_t> all;
    const auto put_number = [&](uint64_t number) {
        all.resize(all.size() + sizeof number);
        store(&all[all.size() - sizeof number], number);
    };
    put_number(book_magic);
    put_number(certificates_.size());
    for (const auto& [key, certificate] : certificates_) {
        put_number(key);
        const std::vector<uint8_t> one = bytes_of(certificate);
        all.insert(all.end(), one.begin(), one.end());
    }
    return all;
}

Prover ProofBook::recorder() {
    return [this](Program program, const Constraints& constraints) -> Judgement {
        if (const uint64_t key = claim_key(program, constraints); !certificates_.contains(key)) {
            auto found = certify(program, constraints);
            if (auto* refusal = std::get_if<Refusal>(&found)) return std::move(*refusal);
            certificates_[key] = std::get<Certificate>(std::move(found));
        }
        return replayer()(std::move(program), constraints);
    };
}

Prover ProofBook::replayer() const {
    return [this](Program program, const Constraints& constraints) -> Judgement {
        const auto found = certificates_.find(claim_key(program, constraints));
        if (found == certificates_.end())
            return Refusal{program.origin(0), "the certificate is for another program, policy or release of weir",
                           "certify it again"};
        return check(std::move(program), found->second, constraints);
    };
}

}  // namespace weir
