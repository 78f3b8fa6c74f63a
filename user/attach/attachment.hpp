// Running verified programs at a hook of the kernel.
#pragma once

#include "user/attach/description.hpp"
#include "user/attach/registry.hpp"
#include "user/hook/kernel_maps.hpp"
#include "user/hook/kernel_program.hpp"

namespace weir {

/// What is to be loaded.
struct ProgramSet {
    /// The first stands at the hook, and the rest are for its tail calls. They share their specs.
    std::vector<Verified> programs;
    /// What the maps start with. It may lack the last of them, which then start empty.
    std::shared_ptr<const MapStore> contents;
    std::shared_ptr<const Types> types;                        ///< May be null.
    std::vector<std::vector<Object::FunctionType>> functions;  ///< For each program, or empty.
    std::string licence = "Dual BSD/GPL";
    std::string source;            ///< Where it came from, for `weir list`.
    bool takes_fragments = false;  ///< At XDP, it copes with packets that go on past `data_end`.
    Oversight oversight;
    std::string name;  ///< If a rewrite may have renamed the first program.

    const std::string& own_name() const { return name.empty() ? programs.front().program().name : name; }
};

struct AttachOptions {
    static constexpr uint32_t usual_priority = 50;

    HookPlace place;
    std::string name;                  ///< The programs' own, if this is empty.
    std::optional<uint32_t> priority;  ///< At a shared hook, the lowest runs first.
    std::optional<std::chrono::nanoseconds> lifetime;
    bool detach = false;  ///< Pin it, so that it outlives the `Attachment` and the process.
    /// Count verdicts, for a few nanoseconds a packet. Unless this is set, that is done if it is not detached.
    std::optional<bool> counts;
    /// Take the place of the attachment there that has `name` as its name or id. Its terms hold unless they are given
    /// here, and a detached one stays so.
    bool replace = false;
    std::filesystem::path pins = attach::usual_pins;

    /// It is a tracer: two programs, and a last map for the `Outcome`. See dispatcher.hpp.
    bool traces = false;
    std::function<Descriptor(const MapSpec&)> existing_map = MapOptions().existing;
};

/// Programs at a hook. Unless they are detached they leave it when this ends, or when the process does in any way.
class Attachment {
public:
    enum class State : uint8_t { running, expired, replaced, removed, lost_its_hook };

    /// They are live when this returns. If it throws an `Error`, nothing has changed, except that kept maps may have
    /// some of the entries that were given for them.
    Attachment(const ProgramSet& programs, const AttachOptions& options);
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment();

    uint32_t id() const { return tenant_.id; }
    const attach::Lease& lease() const { return tenant_.lease; }
    bool is_detached() const { return lease().owner == 0; }
    const attach::Description& description() const { return description_; }
    uint64_t code_hash() const { return code_hash_; }
    /// These can be read and written while the programs run, and afterwards.
    const KernelMaps& maps() const { return *maps_; }
    /// The names of those that were taken over from a replaced attachment.
    const std::vector<std::string>& kept_maps() const { return kept_maps_; }
    /// And of those that would have been, but that may hold what the new programs are not to have.
    const std::vector<std::string>& renewed_maps() const { return renewed_maps_; }
    Tally verdicts() const { return tenant_.verdicts(); }

    /// Other commands and the kernel can end it too. Asking takes a few system calls.
    State state() const;
    /// Takes it off the hook, unless it has been replaced.
    void end();

private:
    void load(const ProgramSet& programs, const AttachOptions& options, const attach::Lease& lease,
              const attach::Tenant* replaced);
    Descriptor inherited_map(MapIndex index, const attach::Description& old);
    void take_hook(const attach::Registry& registry, const HookPlace& place);

    std::filesystem::path pins_;
    attach::Description description_;
    uint64_t code_hash_ = 0;
    std::optional<KernelMaps> maps_;
    std::vector<std::string> kept_maps_;
    std::vector<std::string> renewed_maps_;
    std::vector<KernelProgram> programs_;
    attach::Tenant tenant_;
    std::optional<attach::Anchor> anchor_;  ///< Empty once it has ended.
};

}  // namespace weir
