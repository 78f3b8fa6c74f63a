#include "user/host/carrier.hpp"

#include <fmt/ranges.h>
#include <sodium.h>

#include <ranges>
#include <thread>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "tools/process/broker.hpp"
#include "tools/traffic/random.hpp"
#include "user/agent/limits.hpp"
#include "user/host/chunks.hpp"
#include "user/policy/setting.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

using Texts = std::multiset<std::string>;

host::Mailbox new_mailbox() { return agent::SecretKey::generate().public_key(); }

void mail(host::Carrier& carrier, const host::Mailbox& to, std::string_view text) {
    carrier.send(to, agent::hash("test", bytes_of(text)), bytes_of(text));
}

/// The first `count`, unless a minute passes. A broker that has just been killed gives errors first.
Texts next_letters(host::Carrier& carrier, size_t count) {
    Texts texts;
    for (const auto end = agent::now() + std::chrono::minutes(1); texts.size() < count && agent::now() < end;) try {
            carrier.receive(agent::Duration(100), [&](Bytes letter) { texts.emplace(letter.begin(), letter.end()); });
        } catch (const Error&) {
            std::this_thread::sleep_for(agent::Duration(20));
        }
    return texts;
}

size_t letters_left(host::Carrier& carrier) {
    return carrier.receive({}, [](Bytes) {});
}

std::string noise_of_size(size_t size) {
    std::string text(size, 0);
    for (traffic::Random random(size); char& byte : text) byte = static_cast<char>(random.below(256));
    return text;
}

void keeps_a_carriers_promises(const host::CarrierSettings& settings) {
    const host::Mailbox current = new_mailbox(), former = new_mailbox(), other = new_mailbox();
    const auto sender = host::open_carrier(settings, {});
    const std::string large = noise_of_size(3 * host::Chunk::max_bytes + 1);
    mail(*sender, current, "before it was there");
    mail(*sender, former, "to its old key");
    mail(*sender, other, "to another");
    mail(*sender, current, large);

    auto receiver = host::open_carrier(settings, {current, former});
    expect(next_letters(*receiver, 3) == Texts{"before it was there", "to its old key", large}, "its own letters");
    expect_equal(letters_left(*receiver), 0u);

    mail(*sender, current, "kept");
    const auto fail_to_take = [&] {
        for (int tries = 0; tries < 100; ++tries)
            receiver->receive(agent::Duration(100), [](Bytes) { throw Error("the disk", "is full"); });
    };
    expect_error(fail_to_take, "is full");
    expect(next_letters(*receiver, 1) == Texts{"kept"}, "a letter that was not taken to come again");

    expect(!sender->notice_of(current), "no notice yet");
    for (const std::string_view notice : {"old", "new"}) receiver->post(current, bytes_of(notice));
    expect(sender->notice_of(current) == host::Blob{'n', 'e', 'w'}, "the latest notice");
}

void a_spool_carries() {
    const Scratch scratch;
    keeps_a_carriers_promises({scratch / "spool"});
}

void a_spool_touches_only_letters() {
    const Scratch scratch;
    const host::Mailbox own = new_mailbox(), other = new_mailbox();
    const auto carrier = host::open_carrier({scratch / "spool"}, {own});
    const auto script = fmt::format(R"(mkdir -m 775 spool private; echo secret >private/file; cd spool
        ln -s ../private {}; mkdir {}; cd $_; name=$(printf %063d 0); echo >notes
        ln -s ../../private/file ${{name}}1; mkfifo ${{name}}2
        truncate -s {} ${{name}}3; touch -d yesterday .draft-1)",
                                    agent::hex(other.bytes), agent::hex(own.bytes), agent::max_letter_size + 1);
    expect_equal(scratch.run(script).err, "");
    mail(*carrier, own, "real");
    expect_equal(next_letters(*carrier, 1), Texts{"real"});
    expect_equal(scratch.run("ls -A spool/" + agent::hex(own.bytes) + " | tr -d 0").out, "1\n2\nnotes\n");
    expect_error([&] { mail(*carrier, other, "astray"); }, agent::hex(other.bytes));
    expect_equal(scratch.run("ls private").out, "file\n");

    const host::Mailbox third = new_mailbox();
    mail(*carrier, third, "shared");
    expect_equal(scratch.run("stat -c %a spool/" + agent::hex(third.bytes)).out, "775\n");
}

void a_broker_carries_and_may_die() {
    const Scratch scratch;
    process::Broker broker(scratch / "broker");
    const host::CarrierSettings settings{"nats://127.0.0.1:1, " + broker.address()};
    keeps_a_carriers_promises(settings);

    const host::Mailbox own = new_mailbox();
    const auto carrier = host::open_carrier(settings, {own});
    expect_equal(letters_left(*carrier), 0u);
    broker.kill();
    expect_error([&] { mail(*carrier, own, "lost"); }, broker.address());
    std::filesystem::remove_all(scratch / "broker/jetstream");
    broker.start();
    mail(*carrier, own, "afterwards");
    expect_equal(next_letters(*carrier, 1), Texts{"afterwards"});
}

host::CarrierSettings carrier_in(std::string_view text, const std::filesystem::path& folder = "/etc") {
    return host::carrier_from(Setting::parse(text, "host.toml").require("carrier"), folder);
}

void a_broker_and_its_clients_prove_themselves() {
    const Scratch scratch;
    const Finished made = scratch.run(R"(set -e
        make() { openssl req -x509 -newkey ed25519 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem "${@:2}"; }
        make authority; make stranger
        for name in localhost client; do make $name -CA authority.pem -CAkey authority.key; done
        printf 'sesame\r\n' >password; echo wrong >guess)");
    expect_equal(made.status, 0, made.err);
    const process::Broker broker(scratch / "broker", fmt::format(R"(authorization {{ user: web1, password: sesame }}
        tls {{ cert_file: "{0}localhost.pem", key_file: "{0}localhost.key"
              ca_file: "{0}authority.pem", verify: true }})",
                                                                 (scratch / "").string()));
    const auto send_with = [&](std::string_view server, std::string_view authority, std::string_view certificate,
                               std::string_view password) {
        const auto text = fmt::format(
            "[carrier]\naddress = '{0}'\nauthority = '{1}.pem'\ncertificate = '{2}.pem'\n"
            "certificate_key = '{2}.key'\nuser = 'web1'\npassword_file = '{3}'",
            broker.address(server), authority, certificate, password);
        mail(*host::open_carrier(carrier_in(text, scratch / ""), {}), new_mailbox(), "hello");
    };
    send_with("tls://localhost", "authority", "client", "password");
    expect_error([&] { send_with("tls://localhost", "stranger", "client", "password"); }, "certificate");
    expect_error([&] { send_with("tls://127.0.0.1", "authority", "client", "password"); }, "mismatch");
    expect_error([&] { send_with("tls://localhost", "authority", "stranger", "password"); }, "tls://localhost");
    expect_error([&] { send_with("tls://localhost", "authority", "client", "guess"); }, "Authorization");
    expect_error([&] { send_with("tls://localhost", "missing", "client", "password"); }, "missing.pem");

    const process::Broker plain(scratch / "plain");
    const host::CarrierSettings careless{
        .address = plain.address(), .user = "a", .password_file = scratch / "password"};
    expect_error([&] { mail(*host::open_carrier(careless, {}), new_mailbox(), "hello"); }, "Secure");
}

/// An operator, an account or a user, as NATS names them.
class NatsIdentity {
public:
    /// `kind` is the letter that starts its name.
    explicit NatsIdentity(char kind) : kind_((kind - 'A') << 3) {}

    std::string name() const { return encoded({kind_}, key_.public_key().bytes); }
    std::string seed() const {
        return encoded({static_cast<uint8_t>(('S' - 'A') << 3 | kind_ >> 5), static_cast<uint8_t>(kind_ << 3)},
                       key_.seed());
    }

    std::string token_for(const NatsIdentity& subject, std::string_view claims) const {
        const std::string body =
            fmt::format(R"({{"iss":"{}","sub":"{}","nats":{{{},"version":2}}}})", name(), subject.name(), claims);
        const std::string text =
            base64(bytes_of(R"({"typ":"JWT","alg":"ed25519-nkey"})")) + '.' + base64(bytes_of(body));
        agent::Signature signature;
        const agent::Blob secret = joined({key_.seed().begin(), key_.seed().end()}, key_.public_key().bytes);
        crypto_sign_detached(signature.data(), nullptr, bytes_of(text).data(), text.size(), secret.data());
        return text + '.' + base64(signature);
    }

private:
    static agent::Blob joined(agent::Blob start, Bytes rest) {
        start.insert(start.end(), rest.begin(), rest.end());
        return start;
    }

    static std::string base64(Bytes bytes) {
        std::string text(2 * bytes.size(), 0);
        return sodium_bin2base64(text.data(), text.size(), bytes.data(), bytes.size(),
                                 sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    }

    /// Base 32, with a CRC-16.
    static std::string encoded(agent::Blob prefix, Bytes key) {
        agent::Blob bytes = joined(std::move(prefix), key);
        uint16_t crc = 0;
        for (const uint8_t byte : bytes)
            for (int bit = 7; bit >= 0; --bit) crc = crc << 1 ^ ((crc >> 15 ^ byte >> bit) & 1 ? 0x1021 : 0);
        bytes.insert(bytes.end(), {static_cast<uint8_t>(crc), static_cast<uint8_t>(crc >> 8), 0});
        std::string text;
        for (size_t bit = 0; bit < 8 * (bytes.size() - 1); bit += 5)
            text +=
                "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[load_big_endian<uint16_t>(&bytes[bit / 8]) >> (11 - bit % 8) & 31];
        return text;
    }

    agent::SecretKey key_ = agent::SecretKey::generate();
    uint8_t kind_;
};

void a_client_logs_in_with_credentials() {
    const NatsIdentity boss('O'), system('A'), account('A'), user('U'), other('U');
    const Scratch scratch;
    scratch.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out certificate");
    const std::string unlimited = R"("subs":-1,"data":-1,"payload":-1)";
    const std::string terms = R"("type":"account","limits":{"conn":-1,"disk_storage":-1,)" + unlimited + '}';
    const process::Broker broker(
        scratch / "broker",
        fmt::format(R"(tls {{ cert_file: "{0}certificate", key_file: "{0}key" }}
        operator: "{1}", resolver: MEMORY, system_account: {2}, resolver_preload: {{ {2}: "{3}", {4}: "{5}" }})",
                    (scratch / "").string(), boss.token_for(boss, R"("type":"operator")"), system.name(),
                    boss.token_for(system, R"("type":"account")"), account.name(), boss.token_for(account, terms)));
    const auto send_with = [&](std::string_view seed) {
        scratch.write("creds",
                      fmt::format("-----BEGIN NATS USER JWT-----\r\n{}\r\n------END NATS USER JWT------\r\n\r\n"
                                  "-----BEGIN USER NKEY SEED-----\r\n{}\r\n------END USER NKEY SEED------\r\n",
                                  account.token_for(user, R"("type":"user",)" + unlimited), seed));
        const host::CarrierSettings settings{.address = broker.address("tls://localhost"),
                                             .authority = scratch / "certificate",
                                             .credentials = scratch / "creds"};
        mail(*host::open_carrier(settings, {}), new_mailbox(), "hello");
    };
    send_with(user.seed());
    expect_error([&] { send_with(other.seed()); }, "Authorization");
    expect_error([&] { send_with(""); }, "creds: it lacks a user's JWT or seed");
}

void carriers_are_read_from_settings() {
    expect_equal(carrier_in("carrier = 'spool'").address, "/etc/spool");
    expect_equal(carrier_in("carrier = { address = 'tls://a:1', replicas = 3 }").replicas, 3);
    expect_error([] { carrier_in("carrier = ''"); }, "is empty");
    expect_error([] { carrier_in("carrier = { address = 'spool', user = 'a' }"); }, "user");
    expect_error([] { carrier_in("carrier = { address = 'tls://a', certificate = 'a' }"); }, "certificate_key");
    expect_error([] { carrier_in("carrier = { address = 'tls://a', replicas = 0 }"); }, "from 1 to 5");
    expect_error([] { host::open_carrier({"nats://me:sesame@127.0.0.1"}, {}); }, "password_file");
}

void chunks_are_joined_in_any_order() {
    const std::string letters[] = {noise_of_size(2 * host::Chunk::max_bytes), noise_of_size(1'300'000), ""};
    std::vector<host::Blob> chunks{{1, 2, 3}};
    for (const std::string& letter : letters)
        host::send_in_chunks(bytes_of(letter), [&](Bytes chunk) { chunks.emplace_back(chunk.begin(), chunk.end()); });
    chunks.push_back(chunks[3]);
    std::swap(chunks[2], chunks[4]);
    host::Reassembly reassembly;
    Texts joined;
    for (const host::Blob& chunk : chunks | std::views::reverse)
        if (const auto letter = reassembly.add(chunk)) joined.emplace(letter->begin(), letter->end());
    expect(joined == Texts(std::begin(letters), std::end(letters)), "each letter, once");
}

void unfinished_letters_are_forgotten() {
    host::Reassembly reassembly;
    const auto add = [&](const agent::Nonce& letter, uint16_t index) {
        return reassembly.add(agent::encode(host::Chunk{letter, index, 2, {7}}));
    };
    const agent::Nonce early = agent::random_nonce(), late = agent::random_nonce();
    add(early, 0);
    for (int count = 0; count < 1000; ++count) add(agent::random_nonce(), 0);
    add(late, 0);
    expect(!add(early, 1) && add(late, 1), "only the recent one to be held");
}

const Suite carrier_suite("user/host/carrier", [] {
    return Cases{{"a spool carries", a_spool_carries},
                 {"a spool touches only letters", a_spool_touches_only_letters},
                 {"a broker carries, and may die", a_broker_carries_and_may_die},
                 {"a broker and its clients prove themselves", a_broker_and_its_clients_prove_themselves},
                 {"a client logs in with credentials", a_client_logs_in_with_credentials},
                 {"carriers are read from settings", carriers_are_read_from_settings},
                 {"chunks are joined in any order", chunks_are_joined_in_any_order},
                 {"unfinished letters are forgotten", unfinished_letters_are_forgotten}};
});

}  // namespace
}  // namespace weir::test
