#include "user/host/carrier.hpp"

#include "user/host/nats.hpp"
#include "user/host/spool.hpp"
#include "user/policy/setting.hpp"

namespace weir::host {
namespace {

bool is_url(std::string_view address) { return address.find("://") != std::string_view::npos; }

std::string address_from(const Setting& setting, const std::filesystem::path& folder) {
    const std::string address = setting.text();
    if (address.empty()) setting.fail("the carrier's address is empty", "give a folder, or tls://HOST:4222");
    return is_url(address) ? address : (folder / address).string();
}

}  // namespace

CarrierSettings carrier_from(const Setting& setting, const std::filesystem::path& folder) {
    if (!setting.is_table()) return {address_from(setting, folder)};
    setting.allow_only(
        {"address", "authority", "certificate", "certificate_key", "credentials", "user", "password_file", "replicas"});
    CarrierSettings settings{address_from(setting.require("address"), folder)};
    if (!is_url(settings.address)) setting.allow_only({"address"});
    const auto file = [&](std::string_view key) { return folder / setting.require(key).text(); };
    if (setting.find("authority")) settings.authority = file("authority");
    if (setting.find("certificate") || setting.find("certificate_key")) {
        settings.certificate = file("certificate");
        settings.certificate_key = file("certificate_key");
    }
    if (setting.find("credentials")) settings.credentials = file("credentials");
    if (setting.find("user") || setting.find("password_file")) {
        settings.user = setting.require("user").text();
        settings.password_file = file("password_file");
    }
    if (const auto replicas = setting.find("replicas")) {
        if (replicas->count() < 1 || replicas->count() > 5) replicas->fail("JetStream keeps from 1 to 5 replicas");
        settings.replicas = static_cast<int>(replicas->count());
    }
    return settings;
}

std::unique_ptr<Carrier> open_carrier(const CarrierSettings& settings, std::vector<Mailbox> mailboxes) {
    return is_url(settings.address) ? open_nats(settings, std::move(mailboxes))
                                    : open_spool(settings.address, std::move(mailboxes));
}

}  // namespace weir::host
