#include "user/attach/pins.hpp"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <charconv>

#include "user/attach/kernel_objects.hpp"
#include "vm/base/error.hpp"

namespace weir::attach {
namespace {

constexpr std::string_view pin_prefix = "weir-";

/// What cannot be removed now holds nothing that runs, and the next command tries again.
void remove_pin_folder(const std::filesystem::path& folder) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
}

bool has_lost_its_hook(const std::filesystem::path& folder) {
    const Descriptor link(bpf_obj_get((folder / "link").c_str()));
    return link && !is_attached(link.get());
}

}  // namespace

bool Pins::is_usable() const {
    struct statfs system{};
    return statfs(root_.c_str(), &system) == 0 && system.f_type == BPF_FS_MAGIC;
}

void Pins::check() const {
    if (is_usable()) return;
    throw Error(root_.string(), "it is not in a BPF file system, which a detached program needs",
                fmt::format("run mount -t bpf bpf {}, or name another in WEIR_PINS", root_.string()));
}

std::filesystem::path Pins::folder(uint64_t network, uint32_t description) const {
    return root_ / fmt::format("{}{}-{}", pin_prefix, network, description);
}

void Pins::add(const Tenant& tenant, const Anchor& anchor, std::span<const int> maps) const {
    const std::filesystem::path path = folder(tenant.lease.network, tenant.lease.description);
    if (mkdir(path.c_str(), S_IRWXU) != 0) throw system_error(path.string());
    const auto pin = [&](int object, const std::string& name) {
        if (const int result = object >= 0 ? bpf_obj_pin(object, (path / name).c_str()) : 0; result < 0)
            throw system_error((path / name).string(), -result);
    };
    for (size_t i = 0; i < maps.size(); ++i) pin(maps[i], fmt::format("map{}", i));
    pin(tenant.lease_map.get(), "lease");
    pin(tenant.beacon.get(), "beacon");
    pin(tenant.description.get(), "about");
    pin(tenant.counters.get(), "verdicts");
    pin(tenant.slot.get(), "slot");
    pin(anchor.descriptor().get(), "link");
}

void Pins::remove(const Lease& lease) const {
    if (is_usable()) remove_pin_folder(folder(lease.network, lease.description));
}

std::vector<Pins::Folder> Pins::folders() const {
    if (!is_usable()) return {};
    std::vector<Folder> all;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(root_, unreadable)) {
        Folder one{entry.path()};
        const std::string name = one.path.filename();
        if (!name.starts_with(pin_prefix)) continue;
        std::from_chars(&name[pin_prefix.size()], &name[name.size()], one.network);
        std::from_chars(&name[name.rfind('-') + 1], &name[name.size()], one.description);
        if (one.path == folder(one.network, one.description)) all.push_back(std::move(one));
    }
    return all;
}

void Pins::remove_stale(uint64_t network, const std::function<bool(uint32_t)>& in_use) const {
    for (const Folder& one : folders())
        if (one.network == network ? !in_use(one.description) : has_lost_its_hook(one.path))
            remove_pin_folder(one.path);
}

}  // namespace weir::attach
