#include "user/agent/crypto.hpp"

#include "tests/support/test.hpp"

namespace weir::test {
namespace {

template <int kind>
struct Remark {
    static constexpr std::string_view purpose = kind == 0 ? "one" : "other";
    std::string text;
    WEIR_FIELDS(text)
};

void a_signature_binds_words_signer_and_purpose() {
    const auto key = agent::SecretKey::generate();
    const auto said = agent::sign(Remark<0>{"yes"}, key);
    expect(said.is_genuine(), "it to check");
    auto reworded = said, reassigned = said;
    reworded.body.text = "no";
    reassigned.signer = agent::SecretKey::generate().public_key();
    const auto repurposed = agent::decode<agent::Signed<Remark<1>>>(agent::encode(said), "test");
    expect(!reworded.is_genuine() && !reassigned.is_genuine() && !repurposed.is_genuine(), "no change to pass");
}

void only_its_holder_opens_a_seal() {
    const auto key = agent::SecretKey::generate();
    const agent::Blob plain{1, 2, 3}, sealed = key.public_key().seal(plain);
    expect(agent::SecretKey(key.seed()).open(sealed) == plain, "the same seed to open it");
    expect(!agent::SecretKey::generate().open(sealed), "no other to");
    for (size_t index = 0; index < sealed.size(); ++index) {
        agent::Blob altered = sealed;
        altered[index] ^= 1;
        expect(!key.open(altered) && !key.open(Bytes(sealed).first(index)), "any damage to show");
    }
}

void keys_are_text() {
    const agent::PublicKey key = agent::SecretKey::generate().public_key();
    expect(agent::PublicKey::from_text(key.text()) == key, "the key back");
    for (const std::string& text : {key.text().substr(1), key.text() + "0", key.text().substr(0, 68) + "g",
                                    agent::PublicKey{}.text(), agent::PublicKey{{1}}.text()})
        expect(!agent::PublicKey::from_text(text), text + " to be refused");
    expect_error([] { agent::PublicKey{}.seal({}); }, "nothing can be sealed");
}

const Suite crypto_suite("user/agent/crypto", [] {
    return Cases{{"a signature binds words, signer and purpose", a_signature_binds_words_signer_and_purpose},
                 {"only its holder opens a seal", only_its_holder_opens_a_seal},
                 {"keys are text", keys_are_text}};
});

}  // namespace
}  // namespace weir::test
