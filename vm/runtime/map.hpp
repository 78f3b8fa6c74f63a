// The contents of maps in userland. One thread at a time may use them, and the host only between packets.
#pragma once

#include <functional>
#include <memory>

#include "vm/base/bytes.hpp"
#include "vm/program/program.hpp"

namespace weir {

/// An `int` here is 0 or the kernel's negative error code, and flags are the kernel's too.
class Map {
public:
    using Visitor = std::function<void(Bytes key, Bytes value)>;
    using Lookup = uint8_t* (*)(Map& map, const uint8_t* key);

    Map(const MapSpec& spec, Lookup look_up) : spec_(spec), kind_(*map_kind(spec.type)), lookup_(look_up) {}
    virtual ~Map() = default;

    const MapSpec& spec() const { return spec_; }
    const MapKind& kind() const { return kind_; }

    // For the host. Bytes of the wrong size are an `Error`. A queue's key is empty: these peek, push and pop.

    /// Valid until the map next changes. It does not count as a use of an LRU entry.
    std::optional<Bytes> get(Bytes key);
    int set(Bytes key, Bytes value, uint64_t flags = 0);
    int erase(Bytes key);
    /// An array is visited whole, and a queue or a stack in the order that it would pop. `visit` must not change it.
    virtual void for_each(const Visitor& visit) = 0;

    // For helpers, whose arguments are known to have the right sizes.

    /// A value never moves. If its entry is deleted, its memory stays valid, but a later entry may take it over.
    uint8_t* lookup(const uint8_t* key) { return lookup_(*this, key); }
    virtual int update(const uint8_t* key, const uint8_t* value, uint64_t flags) = 0;
    virtual int remove(const uint8_t* key) = 0;

    // For the JIT, which binds a call to its map.

    /// Specialised for this map's kind and the size of its keys.
    Lookup lookup_function() const { return lookup_; }
    /// A plain array's values, `value_stride` apart. Null for any other map.
    virtual uint8_t* values() { return nullptr; }
    size_t value_stride() const { return padded(spec_.value_size); }

    static constexpr size_t padded(size_t size) { return (size + 7) / 8 * 8; }

protected:
    /// Whether an update of a table may have these flags.
    bool allows(uint64_t flags) const;
    /// Leaves the value's spin lock open.
    void copy_value(uint8_t* to, const uint8_t* from) const;

private:
    virtual const uint8_t* peek(const uint8_t* key) { return lookup(key); }

    const MapSpec& spec_;
    const MapKind& kind_;
    Lookup lookup_;
};

/// All the maps of one object, which its programs share.
class MapStore {
public:
    static constexpr uint64_t default_memory_limit = uint64_t{4} << 30;

    struct Member {
        std::vector<uint8_t> key;
        std::string name;
    };

    /// Gives another store's map, to be used in place of a new one, or else null. It must be laid out as the spec says,
    /// and be a table, a queue or global data.
    using Lender = std::function<std::shared_ptr<Map>(const MapSpec&)>;

    /// Makes the maps, with their initial data and members. Throws an `Error` if the kernel would refuse one, or if
    /// their `memory_bytes` add up to more than the limit. Memory is touched only as it is used.
    explicit MapStore(std::shared_ptr<const Maps> specs, uint64_t memory_limit = default_memory_limit,
                      const Lender& lender = {});
    ~MapStore();

    const Maps& specs() const { return *specs_; }
    /// Null for a template, or for what does not exist.
    Map* at(MapIndex index) const { return index < maps_.size() ? maps_[index].get() : nullptr; }
    Map* named(std::string_view name) const;
    MapIndex index_of(const Map& map) const;

    /// Puts a program in a program array, or a map in a map of maps. Throws an `Error` if it does not fit there.
    void set_member(Map& outer, Bytes key, std::string_view name);
    std::vector<Member> members(Map& outer) const;
    /// A program array's values index this, as those of a map of maps index `specs`.
    const std::vector<std::string>& program_names() const { return program_names_; }

private:
    std::shared_ptr<const Maps> specs_;
    std::vector<std::shared_ptr<Map>> maps_;
    std::vector<std::string> program_names_;
};

/// For a `Lender`. It keeps `owner` alive, and is null if that has no such map.
inline std::shared_ptr<Map> lend(const std::shared_ptr<MapStore>& owner, std::string_view name) {
    Map* const map = owner->named(name);
    return map ? std::shared_ptr<Map>(owner, map) : nullptr;
}

}  // namespace weir
