// What lets an attachment outlive its command: a folder in a BPF file system that holds each of its objects.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "user/attach/anchor.hpp"

namespace weir::attach {

class Pins {
public:
    explicit Pins(std::filesystem::path root) : root_(std::move(root)) {}

    /// Throws an `Error` unless the root is in a BPF file system.
    void check() const;
    void add(const Tenant& tenant, const Anchor& anchor, std::span<const int> maps) const;
    void remove(const Lease& lease) const;
    /// Removes the folders of `network` whose description is not `in_use`, and those of other network namespaces whose
    /// link has lost its hook, as it does when the namespace ends.
    void remove_stale(uint64_t network, const std::function<bool(uint32_t description)>& in_use) const;

private:
    struct Folder {
        std::filesystem::path path;
        uint64_t network = 0;
        uint32_t description = 0;
    };

    bool is_usable() const;
    std::filesystem::path folder(uint64_t network, uint32_t description) const;
    std::vector<Folder> folders() const;

    std::filesystem::path root_;
};

}  // namespace weir::attach
