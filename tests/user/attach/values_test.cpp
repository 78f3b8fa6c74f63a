// What `weir maps` does with types: keeping them without their object, writing JSON, and setting fields.
#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/clang.hpp"
#include "tests/support/test.hpp"
#include "user/object/assignments.hpp"
#include "user/object/bare_types.hpp"
#include "user/object/json_writer.hpp"
#include "user/object/object.hpp"

namespace weir::test {
namespace {

const Object& every_kind_of_field() {
    static const Object object = read_object(bytes_of(compile_bpf(R"(
        #include "weir.h"
        enum colour { red, green, blue };
        struct {
            __u8 small; __s16 negative; __be16 port; __be32 address; __u64 large; bool flag; enum colour colour;
            unsigned low : 3; int high : 5; enum colour shade : 2; unsigned : 4;
            char name[6]; __u16 grid[2][2]; struct in6_addr six; void* pointer; float ratio; __int128 huge;
            union { __u32 word; __u8 bytes[4]; };
            struct { struct {} nothing; __u8 none[0]; __u16 inner; } nested;
        } all;
        __u32 other;
        SEC("xdp") int program(void* context) { return all.small + other; })")),
                                             "program.o");
    return object;
}

void writes_what_to_json_gives() {
    const Object& object = every_kind_of_field();
    const auto bare = types_from_btf(object.types->btf(), *object.maps, "bare");
    std::mt19937 random(1);
    for (const Types* types : {object.types.get(), static_cast<const Types*>(nullptr)}) {
        const ValueFormat format = value_format(types, object.maps->front());
        const JsonWriter writer(value_format(types ? bare.get() : nullptr, object.maps->front()));
        std::vector<uint8_t> value(format.size);
        for (int round = 0; round < 200; ++round) {
            for (uint8_t& byte : value) byte = round % 2 == 0 ? random() : random() % 8 == 0;
            std::string text;
            writer.append(text, value);
            expect_equal(text, format.to_json(value).dump());
        }
    }
}

void sets_only_the_named_fields() {
    const Object& object = every_kind_of_field();
    const ValueFormat format = value_format(object.types.get(), object.maps->front());
    std::vector<uint8_t> value(format.size, 1);
    nlohmann::ordered_json expected = format.to_json(value);
    expected["all"].update(
        {{"port", 80}, {"high", -3}, {"shade", "blue"}, {"name", "a=b"}, {"word", 2}, {"bytes", {2, 0, 0, 0}}});
    expected["all"]["nested"]["inner"] = 9;
    const std::string words[] = {"all.port=80",  "all.high=-3", "all.shade=blue",
                                 "all.name=a=b", "all.word=2",  "all.nested.inner=9"};
    assign(format, words, value);
    expect_equal(format.to_json(value).dump(), expected.dump());
    expect_error([&] { assign(format, std::array<std::string, 1>{"all.low=8"}, value); }, "it has 3 bits");
}

const Suite values("attach: values", [] {
    return Cases{{"the quick writer agrees with to_json", writes_what_to_json_gives},
                 {"only the named fields are set", sets_only_the_named_fields}};
});

}  // namespace
}  // namespace weir::test
