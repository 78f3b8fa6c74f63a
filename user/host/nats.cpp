// A connection that fails in any way is dropped, and the next call makes another, to whichever server answers. That
// one path covers a dead server, a new leader and a lost stream, and nothing waits in a buffer while it looks sent.

#include "user/host/nats.hpp"

#include <nats/nats.h>

#include <cstring>
#include <deque>
#include <mutex>
#include <sstream>

#include "user/agent/limits.hpp"
#include "user/capture/input.hpp"
#include "user/host/chunks.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

template <class Object, void (*destroy)(Object*)>
using NatsHandle = std::unique_ptr<Object, std::integral_constant<void (*)(Object*), destroy>>;
using NatsOptions = NatsHandle<natsOptions, natsOptions_Destroy>;
using NatsMessage = NatsHandle<natsMsg, natsMsg_Destroy>;

constexpr agent::Duration broker_timeout = std::chrono::seconds(2);

struct BrokerStream {
    const char* name;
    std::string_view prefix;
    jsRetentionPolicy retention;
    int64_t max_for_each;
    std::chrono::nanoseconds max_age;

    std::string subject(const Mailbox& mailbox) const { return std::string(prefix) + agent::hex(mailbox.bytes); }
};
constexpr BrokerStream mail_stream{"WEIR_MAIL", "weir.mail.", js_WorkQueuePolicy, 100'000, agent::max_lifetime};
constexpr BrokerStream notice_stream{"WEIR_NOTICES", "weir.notice.", js_LimitsPolicy, 1, {}};

void check_nats(natsStatus status, std::string_view place) {
    if (status == NATS_OK) return;
    natsStatus last = NATS_OK;
    const std::string_view detail = nats_GetLastError(&last);
    // It starts with the place in the library's source.
    const size_t start = detail.find("): ");
    throw Error(place, last == status && start != detail.npos ? detail.substr(start + 3) : natsStatus_GetText(status));
}

Bytes bytes_in(const natsMsg* message) {
    return bytes_of(std::string_view(natsMsg_GetData(message), natsMsg_GetDataLength(message)));
}

struct Credentials {
    std::string token, seed;
};

/// The library's own reader takes a carriage return for part of the seed, and an empty file for a login.
Credentials credentials_in(const std::filesystem::path& path) {
    constexpr size_t max_size = 1 << 20, seed_size = 58;
    Credentials found;
    std::istringstream words(Input(path).read_all(max_size));
    for (std::string word; words >> word;) {
        if (word.starts_with("eyJ")) found.token = word;
        if (word.starts_with("SU") && word.size() == seed_size) found.seed = word;
    }
    if (found.token.empty() || found.seed.empty())
        throw Error(path.string(), "it lacks a user's JWT or seed", "give a .creds file, as nsc writes them");
    return found;
}

/// The file is read for each connection, so it can be renewed while a host runs.
void set_credentials(natsOptions* options, const std::filesystem::path& path) {
    static constexpr auto with = [](void* file, char** cause, const auto& use) {
        try {
            return use(credentials_in(static_cast<const char*>(file)));
        } catch (const std::exception& error) {
            *cause = strdup(error.what());
            return NATS_ERR;
        }
    };
    const auto give_token = [](char** token, char** cause, void* file) {
        return with(file, cause, [&](const Credentials& own) {
            *token = strdup(own.token.c_str());
            return NATS_OK;
        });
    };
    const auto sign = [](char** cause, unsigned char** signature, int* size, const char* nonce, void* file) {
        return with(file, cause,
                    [&](const Credentials& own) { return nats_Sign(own.seed.c_str(), nonce, signature, size); });
    };
    credentials_in(path);
    void* const file = const_cast<char*>(path.c_str());
    check_nats(natsOptions_SetUserCredentialsCallbacks(options, give_token, file, sign, file), path.string());
}

void set_identity(natsOptions* options, const CarrierSettings& settings) {
    if (!settings.authority.empty())
        check_nats(natsOptions_LoadCATrustedCertificates(options, settings.authority.c_str()),
                   settings.authority.string());
    if (!settings.certificate.empty())
        check_nats(
            natsOptions_LoadCertificatesChain(options, settings.certificate.c_str(), settings.certificate_key.c_str()),
            settings.certificate.string());
    if (!settings.credentials.empty()) set_credentials(options, settings.credentials);
    if (!settings.user.empty()) {
        std::string password = Input(settings.password_file).read_all(4096);
        password.erase(password.find_last_not_of("\r\n") + 1);
        natsOptions_SetUserInfo(options, settings.user.c_str(), password.c_str());
    }
}

/// They borrow the settings.
NatsOptions options_for(const CarrierSettings& settings) {
    if (settings.address.find('@') != std::string::npos)
        throw Error("the carrier's address", "it holds a password, which would show in logs",
                    "give user and password_file instead");
    natsOptions* made = nullptr;
    check_nats(natsOptions_Create(&made), settings.address);
    NatsOptions options(made);
    std::string list = settings.address;
    std::vector<const char*> servers;
    for (char* rest = list.data(); const char* server = strtok_r(rest, ", ", &rest);) servers.push_back(server);
    check_nats(natsOptions_SetServers(made, servers.data(), static_cast<int>(servers.size())), settings.address);
    natsOptions_SetAllowReconnect(made, false);
    natsOptions_SetSendAsap(made, true);
    natsOptions_SetTimeout(made, broker_timeout.count());
    natsOptions_SetWriteDeadline(made, broker_timeout.count());
    natsOptions_SetPingInterval(made, broker_timeout.count());
    natsOptions_SetErrorHandler(made, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
    // No credential is ever shown to a server that has not proven who it is.
    if (settings.address.find("tls://") != std::string::npos || !settings.authority.empty() ||
        !settings.certificate.empty() || !settings.credentials.empty() || !settings.user.empty())
        check_nats(natsOptions_SetSecure(made, true), settings.address);
    set_identity(made, settings);
    return options;
}

class BrokerConnection {
public:
    BrokerConnection(const CarrierSettings& settings, natsOptions* options) : settings_(settings) {
        natsConnection* connection = nullptr;
        check(natsConnection_Connect(&connection, options));
        connection_.reset(connection);
        jsOptions waits{.Wait = broker_timeout.count()};
        jsCtx* context = nullptr;
        check(natsConnection_JetStream(&context, connection, &waits));
        context_.reset(context);
    }

    void publish(const BrokerStream& stream, const Mailbox& mailbox, Bytes bytes) {
        ensure(stream);
        check(js_Publish(nullptr, context_.get(), stream.subject(mailbox).c_str(), bytes.data(),
                         static_cast<int>(bytes.size()), nullptr, nullptr));
    }

    std::optional<Blob> latest(const BrokerStream& stream, const Mailbox& mailbox) {
        ensure(stream);
        natsMsg* found = nullptr;
        const natsStatus status =
            js_GetLastMsg(&found, context_.get(), stream.name, stream.subject(mailbox).c_str(), nullptr, nullptr);
        if (status == NATS_NOT_FOUND) return std::nullopt;
        check(status);
        const NatsMessage message(found);
        const Bytes bytes = bytes_in(found);
        return Blob(bytes.begin(), bytes.end());
    }

    /// Each message is acknowledged once `take` has returned.
    void fetch(const Mailbox& mailbox, agent::Duration wait, const Carrier::Take& take) {
        constexpr int max_batch = 32;
        natsMsgList list{};
        const natsStatus status =
            natsSubscription_Fetch(&list, subscription_to(mailbox), max_batch, wait.count(), nullptr);
        const NatsHandle<natsMsgList, natsMsgList_Destroy> messages(&list);
        if (status != NATS_TIMEOUT) check(status);
        for (natsMsg* message : std::span(list.Msgs, list.Count)) {
            take(bytes_in(message));
            check(natsMsg_Ack(message, nullptr));
        }
    }

private:
    void check(natsStatus status) const { check_nats(status, settings_.address); }

    /// An operator may have made it, with other limits.
    void ensure(const BrokerStream& stream) {
        if (known_streams_.contains(&stream)) return;
        jsStreamInfo* info = nullptr;
        natsStatus status = js_GetStreamInfo(&info, context_.get(), stream.name, nullptr, nullptr);
        jsStreamInfo_Destroy(info);
        if (status == NATS_NOT_FOUND) {
            const std::string wildcard = std::string(stream.prefix) + '*';
            const char* subjects[] = {wildcard.c_str()};
            jsStreamConfig config;
            jsStreamConfig_Init(&config);
            config.Name = stream.name;
            config.Subjects = subjects;
            config.SubjectsLen = 1;
            config.Retention = stream.retention;
            config.MaxAge = stream.max_age.count();
            config.MaxMsgsPerSubject = stream.max_for_each;
            config.Replicas = settings_.replicas;
            status = js_AddStream(nullptr, context_.get(), &config, nullptr, nullptr);
        }
        check(status);
        known_streams_.insert(&stream);
    }

    natsSubscription* subscription_to(const Mailbox& mailbox) {
        auto& subscription = subscriptions_[mailbox];
        if (subscription) return subscription.get();
        ensure(mail_stream);
        const std::string name = agent::hex(mailbox.bytes), subject = mail_stream.subject(mailbox);
        jsConsumerConfig config;
        jsConsumerConfig_Init(&config);
        config.Durable = name.c_str();
        config.FilterSubject = subject.c_str();
        config.AckPolicy = js_AckExplicit;
        config.AckWait = std::chrono::nanoseconds(2 * broker_timeout).count();
        jsConsumerInfo* info = nullptr;
        natsStatus status = js_GetConsumerInfo(&info, context_.get(), mail_stream.name, name.c_str(), nullptr, nullptr);
        jsConsumerInfo_Destroy(info);
        // The library would delete a consumer that it had made itself.
        if (status == NATS_NOT_FOUND)
            status = js_AddConsumer(nullptr, context_.get(), mail_stream.name, &config, nullptr, nullptr);
        check(status);
        jsSubOptions binding;
        jsSubOptions_Init(&binding);
        binding.Stream = mail_stream.name;
        binding.Consumer = name.c_str();
        natsSubscription* made = nullptr;
        check(js_PullSubscribe(&made, context_.get(), subject.c_str(), name.c_str(), nullptr, &binding, nullptr));
        subscription.reset(made);
        return made;
    }

    const CarrierSettings& settings_;
    NatsHandle<natsConnection, natsConnection_Destroy> connection_;
    NatsHandle<jsCtx, jsCtx_Destroy> context_;
    std::set<const BrokerStream*> known_streams_;
    std::map<Mailbox, NatsHandle<natsSubscription, natsSubscription_Destroy>> subscriptions_;
};

class Nats final : public Carrier {
public:
    Nats(CarrierSettings settings, std::vector<Mailbox> mailboxes)
        : settings_(std::move(settings)), options_(options_for(settings_)), mailboxes_(std::move(mailboxes)) {}

    void send(const Mailbox& to, const agent::Digest&, Bytes letter) override {
        use(outgoing_, [&](BrokerConnection& broker) {
            send_in_chunks(letter, [&](Bytes chunk) { broker.publish(mail_stream, to, chunk); });
        });
    }

    size_t receive(agent::Duration wait, const Take& take) override {
        size_t taken = 0;
        const auto hand_over = [&] {
            for (; !whole_.empty(); whole_.pop_front(), ++taken) take(whole_.front());
        };
        const auto on_chunk = [&](Bytes chunk) {
            if (auto letter = reassembly_.add(chunk)) whole_.push_back(*std::move(letter));
            hand_over();
        };
        hand_over();
        // What a server sends after a wait is over has to be sent again, so no wait is very short.
        constexpr agent::Duration min_wait{50};
        const agent::Duration share =
            std::max<agent::Duration>(wait / std::max<size_t>(mailboxes_.size(), 1), min_wait);
        for (size_t left = mailboxes_.size(); left > 0 && taken == 0; --left) {
            const Mailbox& mailbox = mailboxes_[turn_++ % mailboxes_.size()];
            use(incoming_, [&](BrokerConnection& broker) { broker.fetch(mailbox, share, on_chunk); });
        }
        return taken;
    }

    void post(const Mailbox& of, Bytes notice) override {
        use(outgoing_, [&](BrokerConnection& broker) { broker.publish(notice_stream, of, notice); });
    }

    std::optional<Blob> notice_of(const Mailbox& of) override {
        std::optional<Blob> notice;
        use(outgoing_, [&](BrokerConnection& broker) { notice = broker.latest(notice_stream, of); });
        return notice;
    }

private:
    struct Line {
        std::mutex turn;
        std::optional<BrokerConnection> connection;
    };

    void use(Line& line, const std::function<void(BrokerConnection&)>& work) {
        const std::lock_guard lock(line.turn);
        try {
            work(line.connection ? *line.connection : line.connection.emplace(settings_, options_.get()));
        } catch (...) {
            line.connection.reset();
            throw;
        }
    }

    CarrierSettings settings_;
    NatsOptions options_;
    std::vector<Mailbox> mailboxes_;
    Line incoming_, outgoing_;
    size_t turn_ = 0;
    Reassembly reassembly_;
    std::deque<Blob> whole_;  ///< Until `take` has had one, since its first chunks have been acknowledged.
};

}  // namespace

std::unique_ptr<Carrier> open_nats(const CarrierSettings& settings, std::vector<Mailbox> mailboxes) {
    return std::make_unique<Nats>(settings, std::move(mailboxes));
}

}  // namespace weir::host
