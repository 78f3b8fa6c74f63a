#include "user/host/custody/letter.hpp"

#include "user/agent/limits.hpp"
#include "vm/base/error.hpp"

namespace weir::host {

Ticket ticket_for(const Digest& entry, const agent::Leg& to) { return agent::hash("ticket", agent::encode(entry, to)); }

Blob seal_letter(Letter letter, const agent::SecretKey& sender) {
    const PublicKey recipient = letter.recipient;
    return Letter::format.write(recipient.seal(agent::encode(agent::sign(std::move(letter), sender))));
}

std::optional<SignedLetter> open_letter(Bytes sealed, std::span<const agent::SecretKey> keys) try {
    if (sealed.size() > agent::max_letter_size) return std::nullopt;
    const Blob box = Letter::format.read<Blob>(sealed, "a letter");
    for (const agent::SecretKey& key : keys) {
        const auto plain = key.open(box);
        if (!plain) continue;
        auto letter = agent::decode<SignedLetter>(*plain, "a letter");
        if (letter->recipient == key.public_key() && letter.is_genuine()) return letter;
    }
    return std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace weir::host
