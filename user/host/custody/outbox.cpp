#include "user/host/custody/outbox.hpp"

#include <algorithm>

namespace weir::host::outbox {
namespace {

struct Unthanked {
    Digest id{};
    JourneyId journey{};
    PublicKey sender, recipient;
    Store::ParcelId parcel = 0;
    uint32_t tries = 0;  ///< 0 once the recipient has asked for it.
    WEIR_FIELDS(id, journey, sender, recipient, parcel, tries)
};

void resend(Step& step, const Unthanked& mail) {
    const auto content = step.store.unwrap(mail.journey, mail.parcel);
    if (!content) {
        step.store.run("DELETE FROM outbox WHERE id = ?", mail.id);
        return step.log("damaged", mail.journey);
    }
    step.bytes_read += content->size();
    step.send(mail.sender, mail.recipient, agent::decode_own<Letter::Content>(*content, step.store.name()),
              mail.tries == 0 ? fresh_id() : mail.id);
    step.store.run("UPDATE outbox SET tries = tries + 1, asked = ?, due = ? WHERE id = ?", step.now,
                   step.now + back_off(mail.tries + 1), mail.id);
}

}  // namespace

Duration back_off(uint32_t tries) {
    constexpr Duration first = std::chrono::seconds(5), longest = std::chrono::hours(6);
    return std::min(first * (1 << 2 * (std::clamp(tries, 1U, 8U) - 1)), longest);
}

void post(Step& step, Mail mail) {
    const Digest id = SignedLetter{mail.letter, mail.from}.digest();
    if (step.store.number("SELECT 1 FROM outbox WHERE id = ?", id)) return;
    const Blob content = agent::encode(mail.letter.content);
    step.store.run(
        "INSERT INTO outbox (id, journey, kind, sender, recipient, size, parcel, until, due, asked)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        id, mail.journey, mail.kind, mail.from, mail.letter.recipient, content.size(),
        step.store.wrap(mail.journey, content), mail.until, step.now + back_off(1), step.now);
    step.send(mail.from, mail.letter.recipient, std::move(mail.letter.content), id);
}

void post_receipt(Step& step, const agent::Signed<agent::Charter>& charter, agent::Link receipt) {
    post(step, {Kind::receipt,
                receipt.entry->journey,
                receipt.entry.signer,
                {charter.signer, std::move(receipt)},
                charter->expires + kept_after_expiry});
}

void thank(Step& step, const SignedLetter& letter) { step.answer(letter, Thanks{letter.digest()}); }

void hear(Step& step, const PublicKey& sender, const Thanks& thanks) {
    step.store.run("DELETE FROM outbox WHERE id = ? AND recipient = ?", thanks.letter, sender);
}

void resend_due(Step& step) {
    for (const Unthanked& mail : step.store.rows<Unthanked>(
             "SELECT id, journey, sender, recipient, parcel, tries FROM outbox WHERE due <= ? ORDER BY due LIMIT ?",
             step.now, Step::max_rows))
        if (!step.is_full() && !step.attempt(mail.journey, [&] { resend(step, mail); }))
            step.store.run("UPDATE outbox SET due = ? WHERE id = ?", step.now + Step::retry_interval, mail.id);
}

void prompt(Step& step, const JourneyId& journey, const PublicKey& recipient) {
    if (step.store.run("UPDATE outbox SET tries = 0, due = asked + ? WHERE journey = ? AND recipient = ?",
                       least_between_prompts, journey, recipient))
        resend_due(step);
}

}  // namespace weir::host::outbox
