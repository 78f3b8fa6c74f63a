// Secret keys at rest. docs/keys.md describes the file.
#pragma once

#include <filesystem>

#include "user/agent/crypto.hpp"

namespace weir::agent {

/// All that one key file holds.
struct Keys {
    struct Former {
        SecretKey key;
        Time retired;
    };

    SecretKey current;
    std::vector<Former> former;  ///< From the latest back.
    std::string tpm;             ///< The TCTI of the TPM in which the file is sealed, or nothing.

    /// Null if it is neither the current key nor a former one.
    const SecretKey* find(const PublicKey& key) const;
    /// The current key first.
    std::vector<SecretKey> all() const { return in_use(Time()); }
    /// The current key, and then each former one that a journey under way can still name.
    std::vector<SecretKey> in_use(Time time = now()) const;

    /// For what is kept on disk, under a key that is derived from the current one. `context` says where it belongs, so
    /// that one record cannot be put in another's place.
    Blob encrypt(Bytes plain, Bytes context) const;
    /// Takes what a former key encrypted too. Nothing, if it is another's, is out of its place, or has been altered.
    std::optional<Blob> decrypt(Bytes encrypted, Bytes context) const;
};

/// Throws an `Error` if others can read the file, or if it is sealed and its TPM will not open it.
Keys read_key(const std::filesystem::path& path);
/// Throws an `Error` if there is a file there already.
void write_key(const std::filesystem::path& path, const Keys& keys);
/// Throws an `Error` unless `keys` still has every key of the file that it replaces.
void replace_key(const std::filesystem::path& path, const Keys& keys);

/// With a new current key.
Keys rotated(Keys keys, Time time = now());

/// A key file's text. `place` is for errors.
Keys parse_keys(std::string_view text, std::string_view place);
std::string text_of(const Keys& keys);

}  // namespace weir::agent
