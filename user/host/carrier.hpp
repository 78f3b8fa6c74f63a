// What takes letters from one mailbox to another. It is trusted with nothing: it may lose, repeat, delay or read them.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "user/agent/crypto.hpp"

namespace weir {
class Setting;
}

namespace weir::host {

using agent::Blob;

/// A mailbox belongs to a key, so a host that has changed its key reads two.
using Mailbox = agent::PublicKey;

struct CarrierSettings {
    std::string address;  ///< A spool's folder, or NATS URLs joined by commas.
    /// The rest is for NATS. First TLS: who signed the servers' certificates, and ours with its key.
    std::filesystem::path authority, certificate, certificate_key;
    std::filesystem::path credentials;  ///< A .creds file.
    std::string user;
    std::filesystem::path password_file;
    int replicas = 1;  ///< Of the streams, if they have yet to be made.
};

/// From an address alone, or a table. Paths count from `folder`.
CarrierSettings carrier_from(const Setting& setting, const std::filesystem::path& folder);

/// One thread may send and post while another receives. Each of those throws an `Error`, within a few seconds, if the
/// carrier cannot be reached, and may be tried again.
class Carrier {
public:
    using Take = std::function<void(Bytes letter)>;

    virtual ~Carrier() = default;

    /// A letter that is sent again with the same `id` need not arrive twice. At most `max_letter_size` bytes.
    virtual void send(const Mailbox& to, const agent::Digest& id, Bytes letter) = 0;
    /// Waits that long for a first letter, and passes on a few of those that are there. Each is removed when `take`
    /// returns. If that throws, the letter comes again later and the caller gets the exception. Returns how many.
    virtual size_t receive(agent::Duration wait, const Take& take) = 0;

    /// Puts up the one notice that anyone can read under that key, in place of any before it.
    virtual void post(const Mailbox& of, Bytes notice) = 0;
    virtual std::optional<Blob> notice_of(const Mailbox& of) = 0;
};

/// It receives from `mailboxes`. A broker that is down now is no error.
std::unique_ptr<Carrier> open_carrier(const CarrierSettings& settings, std::vector<Mailbox> mailboxes);

}  // namespace weir::host
