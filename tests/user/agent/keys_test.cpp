// Key files, sealed keys and rosters.
#include <sys/stat.h>

#include <thread>

#include "tests/support/test.hpp"
#include "tests/user/agent/fixture.hpp"
#include "tools/process/child.hpp"
#include "user/agent/limits.hpp"

namespace weir::test {
namespace {

agent::PublicKey some_public_key() { return agent::SecretKey::generate().public_key(); }

void keeps_former_keys() {
    const Scratch scratch;
    const agent::Keys first{agent::SecretKey::generate()};
    agent::write_key(scratch / "key", first);
    expect_error([&] { agent::write_key(scratch / "key", first); }, "no key ever overwrites");
    expect_error([&] { agent::replace_key(scratch / "key", {agent::SecretKey::generate()}); }, "would be lost");
    agent::replace_key(scratch / "key", agent::rotated(first));
    expect_equal(scratch.run("ls -A | grep -Ec '^.[0-9a-f]{32}'; stat -c %a key").out, "0\n600\n",
                 "drafts left, and the mode");

    const agent::Keys later = agent::read_key(scratch / "key");
    expect(later.current.public_key() != first.current.public_key(), "a new key");
    expect(later.find(first.current.public_key()) && !later.find(some_public_key()), "the former key, and no other");
    expect_equal(later.in_use(agent::now() + agent::max_lifetime).size(), 2U);
    expect_equal(later.in_use(agent::now() + 3 * agent::max_lifetime).size(), 1U);
}

void refuses_exposed_keys() {
    const Scratch scratch;
    agent::write_key(scratch / "key", {agent::SecretKey::generate()});
    for (const mode_t mode : {0640, 0604, 0620}) {
        chmod((scratch / "key").c_str(), mode);
        expect_error([&] { agent::read_key(scratch / "key"); }, "chmod 600");
    }
}

void rotation_keeps_the_file_its_users() {
    require_root("to give a file away");
    const Scratch scratch;
    const agent::Keys keys{agent::SecretKey::generate()};
    agent::write_key(scratch / "key", keys);
    scratch.run("chown 1234:5678 key");
    agent::replace_key(scratch / "key", agent::rotated(keys));
    expect_equal(scratch.run("stat -c '%u %g %a' key").out, "1234 5678 600\n");
}

void reads_keys_as_saved() {
    const agent::Keys keys = agent::rotated({agent::SecretKey::generate()});
    const std::string text = agent::text_of(keys);
    std::string resaved = "\ufeff";
    for (const char letter : text) resaved += letter == '\n' ? " \r\n\r\n  " : std::string(1, letter);
    expect_equal(agent::text_of(agent::parse_keys(resaved, "key")), text);

    std::string mistyped = text;
    char& digit = mistyped[text.find("\nsecret ") + 10];
    digit = digit == '0' ? '1' : '0';
    expect_error([&] { agent::parse_keys(mistyped, "key"); }, "is not that of its public one");
    expect_error([&] { agent::parse_keys(text.substr(0, text.size() - 3), "key"); }, "line 4");
    expect_error([&] { agent::parse_keys(keys.current.public_key().text(), "key"); }, "this is a public key");
    expect_error([&] { agent::parse_keys("tpm cmd:true\n", "key"); }, "no way to reach one");
}

void encrypts_a_store() {
    const agent::Keys keys{agent::SecretKey::generate()}, later = agent::rotated(keys);
    const Bytes plain = bytes_of("an agent"), place = bytes_of("row 1");
    agent::Blob stored = keys.encrypt(plain, place);
    expect(stored != keys.encrypt(plain, place), "a fresh nonce");
    expect(later.decrypt(stored, place) == agent::Blob(plain.begin(), plain.end()), "it to survive a rotation");
    expect(keys.decrypt(keys.encrypt({}, {}), {}) == agent::Blob(), "an empty record");
    expect(!keys.decrypt(later.encrypt(plain, place), place), "a stolen former key to open nothing new");
    expect(!keys.decrypt(stored, bytes_of("row 2")) && !keys.decrypt({}, place), "a record to keep its place");
    stored.back() ^= 1;
    expect(!keys.decrypt(stored, place), "a change to show");
}

/// Each `state` is another chip, and all of them answer at the same socket in turn.
class SoftwareTpm {
public:
    SoftwareTpm(const Scratch& scratch, std::string_view state) : socket_(scratch / "tpm") {
        std::filesystem::create_directory(scratch / state);
        for (const std::string& stale : {socket_, socket_ + ".ctrl"}) std::filesystem::remove(stale);
        child_.emplace(
            process::Command{{"swtpm", "socket", "--tpm2", "--tpmstate", "dir=" + (scratch / state).string(),
                              "--server", "type=unixio,path=" + socket_, "--ctrl",
                              "type=unixio,path=" + socket_ + ".ctrl", "--flags", "not-need-init,startup-clear"},
                             scratch / "tpm.out",
                             scratch / "tpm.err"});
        const auto listens = [&] {
            const std::string sockets = read_file("/proc/net/unix");
            return sockets.find(socket_ + "\n") != sockets.npos && sockets.find(socket_ + ".ctrl\n") != sockets.npos;
        };
        for (int tries = 0; tries < 3000 && !listens(); ++tries)
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }

    std::string tcti() const { return "swtpm:path=" + socket_; }

private:
    std::string socket_;
    std::optional<process::Child> child_;
};

void seals_keys_in_a_tpm() {
    const Scratch scratch;
    agent::Keys keys = agent::rotated({agent::SecretKey::generate()});
    {
        const SoftwareTpm tpm(scratch, "first");
        keys.tpm = tpm.tcti();
        agent::write_key(scratch / "key", keys);
    }
    for (const agent::SecretKey& key : keys.in_use())
        expect(scratch.read("key").find(agent::hex(key.seed())) == std::string::npos, "no seed in the file");
    expect_error([&] { agent::read_key(scratch / "key"); }, "cannot be reached");
    {
        const SoftwareTpm thief(scratch, "second");
        expect_error([&] { agent::read_key(scratch / "key"); }, "only the TPM that sealed it");
    }
    const SoftwareTpm restarted(scratch, "first");
    for (int time = 0; time < 4; ++time) {  // More often than it has room for objects.
        const agent::Keys opened = agent::read_key(scratch / "key");
        expect(opened.current.public_key() == keys.current.public_key() && opened.find(keys.former[0].key.public_key()),
               "both keys");
    }
    constexpr const char* script = R"sh(set -e
        weir-agent key -o plain >/dev/null
        weir-agent key -o plain --tpm {0} 2>&1 | grep -c 'add --rotate'
        test "$(weir-agent key -o plain --tpm {0} --rotate)" = "$(weir-agent key -o plain)"
        grep -Ec '^(secret|former) .{{200}}' plain)sh";
    const Finished made = scratch.run(fmt::format(script, restarted.tcti()));
    expect_equal(made.out, "1\n2\n", made.err);
}

void rotates_and_revokes() {
    const agent::PublicKey first = some_public_key(), second = some_public_key(), third = some_public_key();
    agent::Roster roster;
    roster.add("a", first, {"web"});
    expect_error([&] { roster.add("b", first); }, "a has that key");
    expect_error([&] { roster.add("a", second); }, "has that host already");
    expect_error([&] { roster.add("../b", second); }, "cannot be a name");
    expect_error([&] { roster.add("b", second, {"label:web"}); }, "cannot be a name");
    roster.rotate("a", second);
    roster.rotate("a", third);
    expect_error([&] { roster.rotate("a", first); }, "or once had");
    expect(roster.vouches_for({"a", first}) && !roster.vouches_for({"b", first}), "a former key to stay its host's");

    agent::Roster stolen_now = roster;
    roster.revoke(second);
    expect(roster.has_revoked(first) && !roster.vouches_for({"a", second}), "the keys of that file to go");
    expect(roster.vouches_for({"a", third}), "the later key to stay");
    expect_error([&] { roster.add("b", second); }, "has been revoked");
    stolen_now.revoke(third);
    expect(stolen_now.hosts.empty() && stolen_now.revoked.size() == 3, "the host to go with all its keys");
}

void checks_a_roster() {
    const Fleet fleet;
    const agent::PublicKey signer = fleet.owner.public_key();
    const agent::Blob bytes = agent::Roster::format.write(fleet.roster);
    expect_equal(agent::issue(agent::parse_roster(bytes, "roster", signer).body, fleet.owner)->serial, 2U);
    expect_error([&] { agent::parse_roster(bytes, "roster", some_public_key()); }, "and not by");
    for (size_t place = 0; place < bytes.size(); ++place) {
        agent::Blob changed = bytes;
        changed[place] ^= 1;
        expect_error([&] { agent::parse_roster(changed, "roster", signer); }, "roster: ");
    }
    agent::Roster twice = fleet.roster.body;
    twice.hosts["b"].former.push_back(twice.hosts["a"].key);
    expect_error([&] { agent::write_roster(Scratch() / "roster", agent::issue(twice, fleet.owner)); }, "listed twice");
}

const Suite key_suite("agent keys", [] {
    return Cases{{"a rotation keeps the former key", keeps_former_keys},
                 {"a key that others can use is refused", refuses_exposed_keys},
                 {"a key file survives an editor, and damage shows", reads_keys_as_saved},
                 {"root rotates a key for another user", rotation_keeps_the_file_its_users},
                 {"a store is encrypted under the key", encrypts_a_store},
                 {"only its own TPM opens a sealed key", seals_keys_in_a_tpm},
                 {"a roster rotates and revokes", rotates_and_revokes},
                 {"any change to a roster shows", checks_a_roster}};
});

}  // namespace
}  // namespace weir::test
