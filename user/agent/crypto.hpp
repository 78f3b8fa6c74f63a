// Hashes, signatures and sealing, all by libsodium. One Ed25519 key does both: its X25519 form is what is sealed to.
#pragma once

#include <memory>

#include "user/agent/wire.hpp"

namespace weir::agent {

using Digest = std::array<uint8_t, 32>;
using Nonce = std::array<uint8_t, 16>;
using Signature = std::array<uint8_t, 64>;

/// BLAKE2b. Each use has its own `purpose`, so that no hash or signature can stand for another.
Digest hash(std::string_view purpose, Bytes bytes);
Nonce random_nonce();
std::string hex(Bytes bytes);
/// Enough of it for people to tell things apart.
inline std::string short_hex(const Digest& digest) { return hex(Bytes(digest).first(6)); }

struct PublicKey {
    std::array<uint8_t, 32> bytes{};
    WEIR_FIELDS(bytes)

    auto operator<=>(const PublicKey&) const = default;

    /// "weir:" and 64 hex digits.
    std::string text() const;
    /// Nothing, if the text is not that, or is no usable key.
    static std::optional<PublicKey> from_text(std::string_view text);

    /// A key can have genuine signatures and still be one to which nothing can be sealed.
    bool is_usable() const;
    bool has_signed(const Digest& digest, const Signature& signature) const;
    /// Only this key's holder can open it. It does not say who sealed it. Throws an `Error` if this is no usable key.
    Blob seal(Bytes plain) const;
};

/// Copies share the secret, which is kept out of swap and core dumps, and wiped with the last of them.
class SecretKey {
public:
    static constexpr size_t seed_size = 32;
    using Seed = std::span<const uint8_t, seed_size>;

    explicit SecretKey(Seed seed);
    static SecretKey generate();

    const PublicKey& public_key() const { return public_key_; }
    /// All that there is to store.
    Seed seed() const;

    Signature sign(const Digest& digest) const;
    /// Nothing, if it was sealed to another key or has been altered.
    std::optional<Blob> open(Bytes sealed) const;

private:
    struct Secrets;

    std::shared_ptr<Secrets> secrets_;
    PublicKey public_key_;
};

/// `Body` is a record with a static `purpose`. Nothing is checked until `is_genuine` is asked.
template <class Body>
struct Signed {
    Body body;
    PublicKey signer;
    Signature signature{};
    WEIR_FIELDS(body, signer, signature)

    /// Of what is said and who says it. A second signature by the same key leaves it the same.
    Digest digest() const { return hash(Body::purpose, encode(signer, body)); }
    bool is_genuine() const { return signer.has_signed(digest(), signature); }
    const Body* operator->() const { return &body; }
};

template <class Body>
Signed<Body> sign(Body body, const SecretKey& key) {
    Signed<Body> result{std::move(body), key.public_key()};
    result.signature = key.sign(result.digest());
    return result;
}

}  // namespace weir::agent
