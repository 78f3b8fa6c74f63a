#include "user/domain/bill.hpp"

#include <nlohmann/json.hpp>

#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using BillJson = nlohmann::ordered_json;

std::string_view state_of(const BillLine& line) {
    return line.has_ended ? "ended" : line.instructions.left == 0 ? "spent" : "active";
}

std::string amount_text(uint64_t amount) {
    return amount == DomainTree::unlimited ? "unlimited" : std::to_string(amount);
}

BillJson amount_json(uint64_t amount) { return amount == DomainTree::unlimited ? BillJson() : BillJson(amount); }

void add_cells(TableRow& row, const BillLine::Usage& usage) {
    row.insert(row.end(), {std::to_string(usage.used), usage.limit ? amount_text(*usage.limit) : "shared",
                           amount_text(usage.left)});
}

BillJson usage_json(const BillLine::Usage& usage) {
    return {{"used", usage.used},
            {"shared", !usage.limit},
            {"limit", amount_json(usage.limit.value_or(DomainTree::unlimited))},
            {"left", amount_json(usage.left)}};
}

}  // namespace

Bill bill_of(const DomainTree& tree, DomainTree::Id id) {
    Bill bill;
    for (const DomainTree::Id member : tree.subtree(id)) {
        const auto usage = [&](Resource resource) {
            return BillLine::Usage{tree.used(member, resource), tree.limit(member, resource),
                                   tree.left(member, resource)};
        };
        bill.push_back({member, tree.name(member), tree.has_ended(member), usage(Resource::instructions),
                        usage(Resource::memory)});
    }
    return bill;
}

std::string as_text(const Bill& bill) {
    std::vector<TableRow> rows{{"domain", "state", "instructions", "of", "left", "bytes", "of", "left", "skipped"}};
    for (const BillLine& line : bill) {
        TableRow& row = rows.emplace_back(TableRow{printable(line.domain), std::string(state_of(line))});
        add_cells(row, line.instructions);
        add_cells(row, line.memory);
        row.push_back(std::to_string(line.skipped));
    }
    return as_table(rows);
}

BillJson to_json(const Bill& bill) {
    BillJson lines = BillJson::array();
    for (const BillLine& line : bill)
        lines.push_back({{"domain", line.domain},
                         {"state", state_of(line)},
                         {"instructions", usage_json(line.instructions)},
                         {"memory", usage_json(line.memory)},
                         {"skipped", line.skipped}});
    return lines;
}

}  // namespace weir
