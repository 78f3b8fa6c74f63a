// key, roster, pack and inspect, as an owner types them.
#include "tests/support/test.hpp"
#include "tests/user/agent/fixture.hpp"
#include "user/agent/dossier.hpp"
#include "user/agent/files.hpp"
#include "user/host/custody/letter.hpp"

namespace weir::test {
namespace {

struct OwnerScript {
    const char* name;
    const char* script;
    int status;
    const char* output;  ///< Part of what it prints, on either stream.
};

constexpr OwnerScript owner_scripts[] = {
    {"a first key",
     "export WEIR_HOME=new/home; test $(weir-agent key) = $(weir-agent key) && stat -c %a new/home new/home/key", 0,
     "700\n600\n"},
    {"no key yet", "weir-agent pack count.toml --home none", 2, "make one with weir-agent key"},
    {"a key overwrites nothing", "chmod 600 count.toml; ! weir-agent key -o count.toml && weir-agent pack count.toml",
     0, "wrote"},
    {"a key's folder is missing", "weir-agent key -o etc/weir/key", 2, "there is no folder etc/weir; make it first"},
    {"an agent's folder is missing", "weir-agent pack count.toml -o out/a", 2, "there is no folder out;"},
    {"an empty flag is no default", "weir-agent key --home ''", 2, "--home"},
    {"enrolling", "weir-agent roster add d $(weir-agent key -o d.key) --label x,y && weir-agent roster | grep ^d", 0,
     "  x y\n"},
    {"enrolling at once",
     "for n in 1 2 3 4; do weir-agent roster add h$n $(weir-agent key -o $n.key) & done; wait; weir-agent roster show "
     "--json",
     0, "\"serial\":5,"},
    {"a secret is not repeated", "weir-agent roster add d \"$(cat a.key)\"", 2, "KEY: that is not a public key; give"},
    {"a rotation spares old agents",
     "weir-agent roster rotate a $(weir-agent key -o a.key --rotate) && weir-agent inspect sent --roster home/roster",
     0, "vouches for every host"},
    {"a revocation does not",
     "weir-agent roster rotate a $(weir-agent key -o a.key --rotate) --revoke && weir-agent inspect sent", 1,
     "revoked the key of a"},
    {"a removed host", "weir-agent roster remove a && weir-agent inspect sent --roster home/roster", 1,
     "does not vouch for a"},
    {"an owner's key is revoked",
     "k=$(weir-agent key); ! weir-agent roster revoke $k && weir-agent key --rotate && weir-agent roster sign && "
     "weir-agent roster revoke $k && weir-agent inspect sent",
     1, "revoked its owner's key"},
    {"a stranger's roster", "weir-agent pack count.toml --key a.key", 2, "which is not your key"},
    {"a fleet's roster",
     "echo \"roster.signed_by = '$(weir-agent key)'\" >home/fleet.toml; weir-agent pack count.toml --key a.key && "
     "weir-agent roster remove b --key a.key",
     2, "only the holder of"},
    {"packing", "weir-agent pack count.toml -q && weir-agent inspect count.agent --home none", 0,
     "totals: result; merges packets sum, bytes sum"},
    {"packing overwrites only agents", "weir-agent pack count.toml -o home/key", 2, "not a packed agent"},
    {"an unsafe program", "echo exit >count.o; weir-agent pack count.toml; test $? = 1 -a ! -e count.agent", 0,
     "count.o:1: rejected"},
    {"altered programs",
     "weir-agent pack count.toml -qo - | LC_ALL=C sed s/XDP_PASS/XDP_DROP/ | weir-agent inspect - --json", 1,
     "\"flaws\":[\"its programs are not those"},
    {"an altered manifest", "LC_ALL=C sed -i '1s/agent/Agent/' sent; weir-agent inspect sent", 1,
     "manifest was changed"},
    {"a travelling agent", "weir-agent inspect sent --home none", 0, "the owner: launched; on to a\nbound for  a\n"},
    {"a letter", "weir-agent inspect letter --key a.key --json", 0, "\"holds\":\"an agent\"},\"agent\":"},
    {"another's letter", "weir-agent inspect letter --key b.key", 2, "sealed to another key"},
    {"a returned agent needs no key", "env -u WEIR_HOME -u HOME weir-agent inspect returned", 0,
     "its results are sealed"},
    {"a forged receipt", "weir-agent inspect forged --home none", 1, "FLAW"},
    {"no agent", "weir-agent inspect count.toml", 2, "count.toml: "},
};

void write_journey(const Fleet& fleet, const Scratch& scratch) {
    static const agent::Bundle packed = fleet.pack("itinerary = ['a', 'b']");
    const agent::Bundle sent = agent::launch(packed, fleet.owner);
    const agent::Blob bytes = agent::Bundle::format.write(sent);
    agent::replace_whole(scratch / "sent", bytes);
    agent::replace_whole(
        scratch / "letter",
        host::seal_letter({fleet.key_of("a").public_key(), host::Transfer{.bundle = bytes}}, fleet.owner));
    agent::Dossier dossier{sent};
    agent::replace_whole(scratch / "returned", agent::Dossier::format.write(dossier));
    dossier.receipts.push_back(
        {agent::sign(agent::Entry{sent.journey(), {sent.last_entry().digest()}, sent.to}, fleet.key_of("a"))});
    ++dossier.receipts.back().entry.body.spent;
    agent::replace_whole(scratch / "forged", agent::Dossier::format.write(dossier));
}

void run_owner_script(const OwnerScript& row) {
    static const Fleet fleet;
    const Scratch scratch;
    fleet.write_to(scratch);
    write_journey(fleet, scratch);
    scratch.write("count.o", program_bytes(counter_source));
    scratch.write("count.toml", "program = 'count.o'\nitinerary = ['a', 'b']\nstay = '1s'\n");
    const Finished finished = scratch.run(fmt::format("export WEIR_HOME=home; exec 2>&1; {}", row.script));
    expect_contains(finished.out, row.output);
    expect_equal(finished.status, row.status, "the status, after\n" + finished.out);
}

const Suite bundles_suite("agent bundle commands", [] { return rows(owner_scripts, run_owner_script); });

}  // namespace
}  // namespace weir::test
