// A changed program or proof either fails its check, or is still safe.
#include "tools/fuzz/oracle/certificates.hpp"

#include "tools/fuzz/targets/specimen.hpp"

namespace weir::fuzz {
namespace {

bool run_certificates(Bytes input) { return check_certificates(Specimen::from(input)).certified; }

const Target certificates_target("certificates", run_certificates, specimen_form);

}  // namespace
}  // namespace weir::fuzz
