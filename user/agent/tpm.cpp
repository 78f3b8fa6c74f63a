// A seed is the data of a sealed object, whose parent is a primary key that the TPM derives afresh each time.

#include "user/agent/tpm.hpp"

#include <fmt/core.h>
#include <sodium.h>
#include <tss2/tss2_esys.h>
#include <tss2/tss2_mu.h>
#include <tss2/tss2_rc.h>
#include <tss2/tss2_tctildr.h>

#include <algorithm>
#include <cstdlib>

#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

/// The loader would take any library's name, or a command to run.
constexpr std::string_view tpm_interfaces[] = {"device", "tabrmd", "swtpm", "mssim"};

/// No password is ever tried, so an unclean shutdown must not count towards a lock-out.
constexpr TPMA_OBJECT bound_to_tpm =
    TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT | TPMA_OBJECT_USERWITHAUTH | TPMA_OBJECT_NODA;

/// The usual storage key on P-256, which is quick to derive. Changing this would orphan every sealed key.
TPM2B_PUBLIC parent_template() {
    TPM2B_PUBLIC parent{};
    parent.publicArea = {.type = TPM2_ALG_ECC,
                         .nameAlg = TPM2_ALG_SHA256,
                         .objectAttributes = bound_to_tpm | TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_RESTRICTED |
                                             TPMA_OBJECT_DECRYPT};
    parent.publicArea.parameters.eccDetail = {.symmetric = {TPM2_ALG_AES, {128}, {TPM2_ALG_CFB}},
                                              .scheme = {TPM2_ALG_NULL},
                                              .curveID = TPM2_ECC_NIST_P256,
                                              .kdf = {TPM2_ALG_NULL}};
    return parent;
}

TPM2B_PUBLIC sealed_template() {
    TPM2B_PUBLIC sealed{};
    sealed.publicArea = {.type = TPM2_ALG_KEYEDHASH, .nameAlg = TPM2_ALG_SHA256, .objectAttributes = bound_to_tpm};
    sealed.publicArea.parameters.keyedHashDetail.scheme.scheme = TPM2_ALG_NULL;
    return sealed;
}

/// What the library allocated for a reply, which may be a secret.
template <class Reply>
struct TpmReply {
    TpmReply() = default;
    TpmReply(const TpmReply&) = delete;
    TpmReply& operator=(const TpmReply&) = delete;
    ~TpmReply() {
        if (value) sodium_memzero(value, sizeof *value);
        Esys_Free(value);
    }

    Reply* value = nullptr;
};

/// A TPM has room for only about three objects, and without a resource manager they outlive the process.
struct TpmHandle {
    explicit TpmHandle(ESYS_CONTEXT* const& of) : context(of) {}
    TpmHandle(const TpmHandle&) = delete;
    TpmHandle& operator=(const TpmHandle&) = delete;
    ~TpmHandle() {
        if (value != ESYS_TR_NONE) Esys_FlushContext(context, value);
    }

    ESYS_CONTEXT* const& context;
    ESYS_TR value = ESYS_TR_NONE;
};

struct TpmContext {
    TpmContext() = default;
    TpmContext(const TpmContext&) = delete;
    TpmContext& operator=(const TpmContext&) = delete;
    ~TpmContext() {
        if (esys) Esys_Finalize(&esys);
        if (tcti) Tss2_TctiLdr_Finalize(&tcti);
    }

    TSS2_TCTI_CONTEXT* tcti = nullptr;
    ESYS_CONTEXT* esys = nullptr;
};

}  // namespace

struct Tpm::Connection {
    void check(TSS2_RC result, std::string_view failure, std::string_view remedy = {}) const {
        if (result != TSS2_RC_SUCCESS)
            throw Error("TPM " + name, fmt::format("{} ({})", failure, Tss2_RC_Decode(result)), remedy);
    }

    std::string name;
    TpmContext context;
    TpmHandle parent{context.esys};
    TpmHandle session{context.esys};
};

Tpm::Tpm(std::string tcti) : connection_(new Connection{std::move(tcti)}) {
    auto& [name, context, parent, session] = *connection_;
    if (std::ranges::count(tpm_interfaces, name.substr(0, name.find(':'))) == 0 || printable(name) != name)
        throw Error("TPM " + name, "that is no way to reach one", "write device:/dev/tpmrm0, or swtpm:path=SOCKET");
    setenv("TSS2_LOG", "all+none", 0);  // The library has no other way to keep it from printing.

    constexpr std::string_view unreachable = "it cannot be reached";
    connection_->check(Tss2_TctiLdr_Initialize(name.c_str(), &context.tcti), unreachable,
                       "check that it is there, and that this user may open it, as the group tss may");
    connection_->check(Esys_Initialize(&context.esys, context.tcti, nullptr), unreachable);

    const TPM2B_SENSITIVE_CREATE no_secret{};
    const TPM2B_PUBLIC form = parent_template();
    const TPML_PCR_SELECTION no_registers{};
    connection_->check(
        Esys_CreatePrimary(context.esys, ESYS_TR_RH_OWNER, ESYS_TR_PASSWORD, ESYS_TR_NONE, ESYS_TR_NONE, &no_secret,
                           &form, nullptr, &no_registers, &parent.value, nullptr, nullptr, nullptr, nullptr),
        "it will not derive a storage key", "its owner hierarchy must be enabled, and have no password");

    // The salt is encrypted to the parent, so the session's key never crosses the bus.
    const TPMT_SYM_DEF cipher{TPM2_ALG_AES, {128}, {TPM2_ALG_CFB}};
    constexpr std::string_view no_session = "it will not start an encrypted session";
    connection_->check(
        Esys_StartAuthSession(context.esys, parent.value, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE,
                              nullptr, TPM2_SE_HMAC, &cipher, TPM2_ALG_SHA256, &session.value),
        no_session);
    constexpr TPMA_SESSION both_ways = TPMA_SESSION_CONTINUESESSION | TPMA_SESSION_DECRYPT | TPMA_SESSION_ENCRYPT;
    connection_->check(Esys_TRSess_SetAttributes(context.esys, session.value, both_ways, 0xff), no_session);
}

Tpm::~Tpm() = default;

Blob Tpm::seal(const SecretKey& key) {
    const auto& [name, context, parent, session] = *connection_;
    constexpr std::string_view failure = "it will not seal a key";
    TPM2B_SENSITIVE_CREATE secret{};
    secret.sensitive.data.size = SecretKey::seed_size;
    std::ranges::copy(key.seed(), secret.sensitive.data.buffer);
    const TPM2B_PUBLIC form = sealed_template();
    const TPML_PCR_SELECTION no_registers{};
    TpmReply<TPM2B_PRIVATE> hidden;
    TpmReply<TPM2B_PUBLIC> shown;
    const TSS2_RC result =
        Esys_Create(context.esys, parent.value, session.value, ESYS_TR_NONE, ESYS_TR_NONE, &secret, &form, nullptr,
                    &no_registers, &hidden.value, &shown.value, nullptr, nullptr, nullptr);
    sodium_memzero(&secret, sizeof secret);
    connection_->check(result, failure);

    Blob sealed(sizeof(TPM2B_PUBLIC) + sizeof(TPM2B_PRIVATE));
    size_t size = 0;
    connection_->check(Tss2_MU_TPM2B_PUBLIC_Marshal(shown.value, sealed.data(), sealed.size(), &size), failure);
    connection_->check(Tss2_MU_TPM2B_PRIVATE_Marshal(hidden.value, sealed.data(), sealed.size(), &size), failure);
    sealed.resize(size);
    return sealed;
}

SecretKey Tpm::unseal(Bytes sealed) {
    const auto& [name, context, parent, session] = *connection_;
    constexpr std::string_view damage = "the sealed key is damaged";
    TPM2B_PUBLIC shown{};
    TPM2B_PRIVATE hidden{};
    size_t offset = 0;
    connection_->check(Tss2_MU_TPM2B_PUBLIC_Unmarshal(sealed.data(), sealed.size(), &offset, &shown), damage);
    connection_->check(Tss2_MU_TPM2B_PRIVATE_Unmarshal(sealed.data(), sealed.size(), &offset, &hidden), damage);

    constexpr std::string_view failure = "it will not open the key";
    TpmHandle object(context.esys);
    connection_->check(Esys_Load(context.esys, parent.value, session.value, ESYS_TR_NONE, ESYS_TR_NONE, &hidden, &shown,
                                 &object.value),
                       failure, "only the TPM that sealed it can, and only until that is cleared");
    TpmReply<TPM2B_SENSITIVE_DATA> seed;
    connection_->check(Esys_Unseal(context.esys, object.value, session.value, ESYS_TR_NONE, ESYS_TR_NONE, &seed.value),
                       failure);
    if (seed.value->size != SecretKey::seed_size) throw Error("TPM " + name, damage);
    return SecretKey(SecretKey::Seed(seed.value->buffer, SecretKey::seed_size));
}

}  // namespace weir::agent
