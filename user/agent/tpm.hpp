// Secrets that only one TPM 2.0 will give back.
#pragma once

#include <memory>

#include "user/agent/crypto.hpp"

namespace weir::agent {

/// It leaves nothing in the TPM. What crosses the bus is encrypted, against someone who listens there.
class Tpm {
public:
    /// Such as "device:/dev/tpmrm0". All of these throw an `Error` that names it.
    explicit Tpm(std::string tcti);
    ~Tpm();

    Blob seal(const SecretKey& key);
    SecretKey unseal(Bytes sealed);

private:
    struct Connection;

    std::unique_ptr<Connection> connection_;
};

}  // namespace weir::agent
