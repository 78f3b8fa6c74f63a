#include "tools/bench/kernel.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "tools/bench/workshop.hpp"
#include "user/hook/kernel_maps.hpp"
#include "user/hook/kernel_program.hpp"
#include "vm/base/error.hpp"

namespace weir::bench {

std::string_view kernel_obstacle() {
    if (geteuid() != 0) return "loading programs needs root";
    if (read_text("/proc/sys/net/core/bpf_jit_enable").starts_with('0')) return "the kernel's JIT is switched off";
    return {};
}

Contender::Run kernel_run(const Verified& program, const MapStore& maps, Bytes frame) {
    const KernelMaps copies(maps, 0);  // The program keeps them alive.
    const auto loaded = std::make_shared<const KernelProgram>(program, LoadOptions{.maps = copies.descriptors()});
    return [loaded, frame](uint32_t* verdicts) {
        bpf_test_run_opts run{};
        run.sz = sizeof run;
        run.data_in = frame.data();
        run.data_size_in = frame.size();
        run.repeat = Workload::packet_count;
        if (bpf_prog_test_run_opts(loaded->descriptor(), &run) != 0) throw system_error("BPF_PROG_TEST_RUN");
        verdicts[Workload::packet_count - 1] = run.retval;
    };
}

Contender::Run empty_kernel_run(const Hook& hook, Bytes frame) {
    const Program empty{.hook = &hook, .slots = encode({Alu{AluOp::mov, Width::w64, r0, 0}, Exit{}})};
    return kernel_run(std::get<Verified>(verify(empty)), MapStore(empty.maps), frame);
}

double libbpf_microseconds(const std::string& object) {
    libbpf_set_print(nullptr);
    return microseconds_for([&] {
        bpf_object* opened = bpf_object__open_mem(object.data(), object.size(), nullptr);
        if (!opened) throw system_error("bpf_object__open_mem");
        bpf_object__close(opened);
    });
}

Figure kernel_verify_microseconds(const std::filesystem::path& object, const Verified& program) {
    constexpr uint32_t statistics_only = 4;
    constexpr std::string_view label = "verification time ";
    libbpf_set_print(nullptr);
    const std::unique_ptr<bpf_object, void (*)(bpf_object*)> opened(bpf_object__open(object.c_str()),
                                                                    bpf_object__close);
    if (!opened) throw system_error(object.string());

    bpf_map* map = nullptr;
    bpf_object__for_each_map(map, opened.get()) bpf_map__set_pin_path(map, nullptr);
    std::string log(64 << 10, '\0');
    bpf_program* candidate = nullptr;
    bpf_object__for_each_program(candidate, opened.get()) {
        bpf_program__set_autoload(candidate, bpf_program__name(candidate) == program.program().name);
        bpf_program__set_log_level(candidate, statistics_only);
        bpf_program__set_log_buf(candidate, log.data(), log.size());
    }
    if (bpf_object__load(opened.get()) != 0) return std::nullopt;
    const size_t at = log.find(label);
    return at == log.npos ? std::nullopt : Figure(std::stod(log.substr(at + label.size())));
}

}  // namespace weir::bench
