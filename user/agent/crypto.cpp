#include "user/agent/crypto.hpp"

#include <sodium.h>

#include <new>

#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

constexpr std::string_view key_prefix = "weir:";

/// It picks the CPU's fastest code too, so it is done before anything can hash.
[[maybe_unused]] const int sodium_is_ready = sodium_init();

using BoxKey = std::array<uint8_t, crypto_box_PUBLICKEYBYTES>;

/// libsodium refuses points of small order, and those outside the main subgroup.
std::optional<BoxKey> box_key_of(const PublicKey& key) {
    BoxKey box;
    if (crypto_sign_ed25519_pk_to_curve25519(box.data(), key.bytes.data()) != 0) return std::nullopt;
    return box;
}

}  // namespace

Digest hash(std::string_view purpose, Bytes bytes) {
    const Blob heading = encode(std::string("weir"), std::string(purpose));
    crypto_generichash_state state;
    Digest digest;
    crypto_generichash_init(&state, nullptr, 0, digest.size());
    for (const Bytes part : {Bytes(heading), bytes}) crypto_generichash_update(&state, part.data(), part.size());
    crypto_generichash_final(&state, digest.data(), digest.size());
    return digest;
}

Nonce random_nonce() {
    Nonce nonce;
    randombytes_buf(nonce.data(), nonce.size());
    return nonce;
}

std::string hex(Bytes bytes) {
    std::string text(2 * bytes.size(), 0);
    sodium_bin2hex(text.data(), text.size() + 1, bytes.data(), bytes.size());
    return text;
}

std::string PublicKey::text() const { return std::string(key_prefix) + hex(bytes); }

std::optional<PublicKey> PublicKey::from_text(std::string_view text) {
    PublicKey key;
    if (!text.starts_with(key_prefix) || text.size() != key_prefix.size() + 2 * key.bytes.size()) return std::nullopt;
    text.remove_prefix(key_prefix.size());
    if (sodium_hex2bin(key.bytes.data(), key.bytes.size(), text.data(), text.size(), nullptr, nullptr, nullptr) != 0)
        return std::nullopt;
    return key.is_usable() ? std::optional(key) : std::nullopt;
}

bool PublicKey::is_usable() const { return box_key_of(*this).has_value(); }

bool PublicKey::has_signed(const Digest& digest, const Signature& signature) const {
    return crypto_sign_verify_detached(signature.data(), digest.data(), digest.size(), bytes.data()) == 0;
}

Blob PublicKey::seal(Bytes plain) const {
    const auto box = box_key_of(*this);
    Blob sealed(plain.size() + crypto_box_SEALBYTES);
    if (!box || crypto_box_seal(sealed.data(), plain.data(), plain.size(), box->data()) != 0)
        throw Error(text(), "nothing can be sealed to this key");
    return sealed;
}

struct SecretKey::Secrets {
    uint8_t signing[crypto_sign_SECRETKEYBYTES];  ///< It starts with the seed.
    uint8_t opening[crypto_box_SECRETKEYBYTES];
    BoxKey box;
};

SecretKey::SecretKey(Seed seed) : secrets_(static_cast<Secrets*>(sodium_malloc(sizeof(Secrets))), sodium_free) {
    if (!secrets_) throw std::bad_alloc();
    crypto_sign_seed_keypair(public_key_.bytes.data(), secrets_->signing, seed.data());
    crypto_sign_ed25519_sk_to_curve25519(secrets_->opening, secrets_->signing);
    secrets_->box = box_key_of(public_key_).value();
}

SecretKey SecretKey::generate() {
    std::array<uint8_t, seed_size> seed;
    randombytes_buf(seed.data(), seed.size());
    SecretKey key(seed);
    sodium_memzero(seed.data(), seed.size());
    return key;
}

SecretKey::Seed SecretKey::seed() const { return Seed(secrets_->signing, seed_size); }

Signature SecretKey::sign(const Digest& digest) const {
    Signature signature;
    crypto_sign_detached(signature.data(), nullptr, digest.data(), digest.size(), secrets_->signing);
    return signature;
}

std::optional<Blob> SecretKey::open(Bytes sealed) const {
    if (sealed.size() < crypto_box_SEALBYTES) return std::nullopt;
    Blob plain(sealed.size() - crypto_box_SEALBYTES);
    if (crypto_box_seal_open(plain.data(), sealed.data(), sealed.size(), secrets_->box.data(), secrets_->opening) != 0)
        return std::nullopt;
    return plain;
}

}  // namespace weir::agent
