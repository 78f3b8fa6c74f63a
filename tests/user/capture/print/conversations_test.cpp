#include "user/capture/print/conversations.hpp"

#include "tests/support/test.hpp"
#include "user/capture/print/address.hpp"

namespace weir::test {
namespace {

constexpr uint16_t table_limit = 256;
using Table = print::Conversations<print::Ipv4Address, table_limit>;
constexpr Table::Endpoint server{{10, 0, 0, 1}, 443};

/// Zero if the conversation is new, and otherwise its port.
uint32_t origin(Table& table, uint16_t port) {
    const print::Origins origins = table.origins({{10, 0, 0, 2}, port}, server, {port, 1}, false);
    return origins.are_new ? 0 : origins.sequence;
}

void directions_share_origins() {
    for (const Table::Endpoint client : {Table::Endpoint{{10, 0, 0, 2}, 443}, Table::Endpoint{server.address, 80}}) {
        Table table;
        table.origins(client, server, {100, 200}, false);
        const print::Origins reply = table.origins(server, client, {7, 7}, false);
        expect_equal(reply.sequence, 200U);
        expect_equal(reply.acknowledgement, 100U);
        expect(table.origins(server, client, {300, 400}, true).are_new, "a restart to set new origins");
        expect_equal(table.origins(client, server, {7, 7}, false).sequence, 400U);
    }
}

void the_latest_survive() {
    Table table;
    for (uint16_t port = 1; port <= 10 * table_limit; ++port) {
        expect_equal(origin(table, port), 0U, "a new conversation's origin");
        Table copy = table;
        const uint16_t oldest = std::max(port - table_limit + 1, 1);
        expect_equal(origin(copy, oldest), oldest);
    }
}

void the_idle_are_forgotten_first() {
    Table table;
    origin(table, 1);
    for (uint16_t port = 2; port <= 10 * table_limit; ++port) {
        origin(table, port);
        if (port % 100 == 0) expect_equal(origin(table, 1), 1U, "a busy conversation's origin");
    }
    expect_equal(origin(table, 8 * table_limit - 1), 0U, "an idle conversation's origin");
}

const Suite conversations_suite("print conversations", [] {
    return Cases{
        {"directions share origins", directions_share_origins},
        {"the latest survive", the_latest_survive},
        {"the idle are forgotten first", the_idle_are_forgotten_first},
    };
});

}  // namespace
}  // namespace weir::test
