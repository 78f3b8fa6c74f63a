#include "tools/process/broker.hpp"

#include <fmt/core.h>

#include <fstream>

namespace weir::process {

Broker::Broker(std::filesystem::path folder, std::string settings, unsigned port)
    : folder_(std::move(folder)), settings_(std::move(settings)), port_(port) {
    std::filesystem::create_directories(folder_);
    start();
}

void Broker::start() {
    const std::filesystem::path file = folder_ / "server.conf", log = folder_ / "log";
    std::ofstream(file) << fmt::format("host: 127.0.0.1\nport: {}\njetstream {{ store_dir: \"{}\" }}\n{}\n",
                                       port_ ? static_cast<int>(port_) : -1, folder_.string(), settings_);
    server_.emplace(Command{{"/usr/sbin/nats-server", "-c", file}, folder_ / "out", log});
    server_->await("Server is ready");
    constexpr std::string_view announcement = "client connections on 127.0.0.1:";
    const std::string said = read_text(log);
    port_ = std::stoul(said.substr(said.find(announcement) + announcement.size()));
}

std::string Broker::address(std::string_view start) const { return fmt::format("{}:{}", start, port_); }

}  // namespace weir::process
