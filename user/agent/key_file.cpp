#include "user/agent/key_file.hpp"

#include <fmt/core.h>
#include <sodium.h>

#include <algorithm>

#include "user/agent/files.hpp"
#include "user/agent/limits.hpp"
#include "user/agent/tpm.hpp"
#include "user/capture/input.hpp"
#include "vm/base/digits.hpp"
#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"

namespace weir::agent {
namespace {

constexpr size_t max_former_keys = 255;
constexpr size_t max_key_file_size = 256 << 10;

template <class Buffer>
struct Wiped {
    ~Wiped() { sodium_memzero(value.data(), value.size()); }

    Buffer value;
};

/// Each line is a word and what goes with it. No error repeats any of them.
class KeyFileReader {
public:
    explicit KeyFileReader(std::string_view place) : place_(place) {}

    Keys read(std::string_view text) {
        if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
        if (text.starts_with("weir:")) throw Error(place_, "this is a public key", "name the file of the secret one");
        for (; !text.empty(); ++line_) read_line(take_until(text, "\n"));
        if (!current_ || !public_key_) fail("it lacks a key");
        if (current_->public_key() != *public_key_) fail("its secret key is not that of its public one");
        return {*current_, std::move(former_), std::move(tcti_)};
    }

private:
    static std::string_view take_until(std::string_view& text, std::string_view ends) {
        constexpr std::string_view blanks = " \t\r";
        std::string_view part = text.substr(0, text.find_first_of(ends));
        text.remove_prefix(std::min(part.size() + 1, text.size()));
        text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
        part.remove_prefix(std::min(part.find_first_not_of(blanks), part.size()));
        return part.substr(0, part.find_last_not_of(blanks) + 1);
    }

    [[noreturn]] void fail(std::string_view cause) const {
        throw Error(place_, fmt::format("it is no key file, or is damaged: {}", cause),
                    "name a file that weir-agent key made");
    }
    [[noreturn]] void fail_here() const { fail(fmt::format("line {} cannot be read", line_)); }

    void read_line(std::string_view rest) {
        if (rest.empty() || rest.starts_with('#')) return;
        const std::string_view word = take_until(rest, " \t");
        if (word == "public" && !public_key_) {
            public_key_ = PublicKey::from_text(rest);
            if (!public_key_) fail_here();
        } else if (word == "tpm" && !current_ && !tpm_) {
            tpm_.emplace(tcti_ = rest);
        } else if (word == "secret" && !current_) {
            current_ = key_in(rest);
        } else if (word == "former" && current_ && former_.size() < max_former_keys) {
            const Time retired = time_in(take_until(rest, " \t"));
            former_.push_back({key_in(rest), retired});
        } else {
            fail_here();
        }
    }

    Time time_in(std::string_view digits) const {
        const auto seconds = whole_number(digits);
        if (!seconds) fail_here();
        return Time(std::chrono::seconds(*seconds));
    }

    SecretKey key_in(std::string_view digits) {
        Wiped<Blob> bytes{Blob(digits.size() / 2)};
        Blob& stored = bytes.value;
        if (stored.empty() ||
            sodium_hex2bin(stored.data(), stored.size(), digits.data(), digits.size(), nullptr, nullptr, nullptr) != 0)
            fail_here();
        if (tpm_) return tpm_->unseal(stored);
        if (stored.size() != SecretKey::seed_size) fail_here();
        return SecretKey(SecretKey::Seed(stored));
    }

    std::string_view place_;
    size_t line_ = 1;
    std::optional<PublicKey> public_key_;
    std::string tcti_;
    std::optional<Tpm> tpm_;
    std::optional<SecretKey> current_;
    std::vector<Keys::Former> former_;
};

constexpr size_t store_nonce_size = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr size_t store_overhead = store_nonce_size + crypto_aead_xchacha20poly1305_ietf_ABYTES;

Wiped<Digest> store_key_of(const SecretKey& key) { return {hash("store", key.seed())}; }

std::optional<Blob> decrypt_with(const SecretKey& key, Bytes encrypted, Bytes context) {
    if (encrypted.size() < store_overhead) return std::nullopt;
    const Bytes body = encrypted.subspan(store_nonce_size);
    Blob plain(encrypted.size() - store_overhead);
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(plain.data(), nullptr, nullptr, body.data(), body.size(),
                                                   context.data(), context.size(), encrypted.data(),
                                                   store_key_of(key).value.data()) != 0)
        return std::nullopt;
    return plain;
}

}  // namespace

const SecretKey* Keys::find(const PublicKey& key) const {
    if (current.public_key() == key) return &current;
    const auto found = std::ranges::find(former, key, [](const Former& one) { return one.key.public_key(); });
    return found == former.end() ? nullptr : &found->key;
}

std::vector<SecretKey> Keys::in_use(Time time) const {
    std::vector<SecretKey> keys{current};
    // As long again is allowed for the new roster to reach every owner.
    for (const Former& one : former)
        if (time < one.retired + 2 * max_lifetime) keys.push_back(one.key);
    return keys;
}

Blob Keys::encrypt(Bytes plain, Bytes context) const {
    Blob encrypted(plain.size() + store_overhead);
    randombytes_buf(encrypted.data(), store_nonce_size);
    crypto_aead_xchacha20poly1305_ietf_encrypt(&encrypted[store_nonce_size], nullptr, plain.data(), plain.size(),
                                               context.data(), context.size(), nullptr, encrypted.data(),
                                               store_key_of(current).value.data());
    return encrypted;
}

std::optional<Blob> Keys::decrypt(Bytes encrypted, Bytes context) const {
    std::optional<Blob> plain = decrypt_with(current, encrypted, context);
    for (const Former& one : former)
        if (!plain) plain = decrypt_with(one.key, encrypted, context);
    return plain;
}

Keys rotated(Keys keys, Time time) {
    if (keys.former.size() == max_former_keys)
        throw Error("the key file", fmt::format("it has {} former keys, which is the limit", max_former_keys),
                    "delete its last lines, which hold the oldest");
    keys.former.insert(keys.former.begin(), {std::exchange(keys.current, SecretKey::generate()), time});
    return keys;
}

Keys parse_keys(std::string_view text, std::string_view place) { return KeyFileReader(place).read(text); }

std::string text_of(const Keys& keys) {
    std::string text;
    text.reserve(max_key_file_size);  // Growing would leave copies behind.
    text += "# A secret key of weir's. Give others only the public one.\n";
    text += fmt::format("public {}\n", keys.current.public_key().text());
    std::optional<Tpm> tpm;
    if (!keys.tpm.empty()) {
        tpm.emplace(keys.tpm);
        text += fmt::format("tpm {}\n", keys.tpm);
    }
    const auto add = [&](std::string_view heading, const SecretKey& key) {
        const Wiped<std::string> digits{tpm ? hex(tpm->seal(key)) : hex(key.seed())};
        text.append(heading).append(digits.value).append("\n");
    };
    add("secret ", keys.current);
    for (const auto& [key, retired] : keys.former)
        add(fmt::format("former {} ", std::chrono::system_clock::to_time_t(retired)), key);
    return text;
}

Keys read_key(const std::filesystem::path& path) {
    Input input(path);
    const Wiped<std::string> text{input.read_all(max_key_file_size)};
    if (input.is_file() && input.status().st_mode & (S_IRWXG | S_IRWXO))
        throw Error(path.string(), "other users can read or change this secret key",
                    fmt::format("run chmod 600 {}, and rotate it if they may have", path.string()));
    return parse_keys(text.value, path.string());
}

void write_key(const std::filesystem::path& path, const Keys& keys) {
    const Wiped<std::string> text{text_of(keys)};
    if (!create_whole(path, bytes_of(text.value), for_owner))
        throw Error(path.string(), "there is a file there already, and no key ever overwrites one");
}

void replace_key(const std::filesystem::path& path, const Keys& keys) {
    const Keys before = read_key(path);
    const auto is_kept = [&](const SecretKey& key) { return keys.find(key.public_key()) != nullptr; };
    if (!is_kept(before.current) || !std::ranges::all_of(before.former, is_kept, &Keys::Former::key))
        throw Error(path.string(), "it holds a key that would be lost");
    const Wiped<std::string> text{text_of(keys)};
    replace_whole(path, bytes_of(text.value), for_owner);
}

}  // namespace weir::agent
