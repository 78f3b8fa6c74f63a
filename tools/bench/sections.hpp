// Each section prints its own tables, adds its results to the summary, and throws an `Error` if weir's answer is wrong.
#pragma once

#include "tools/bench/report.hpp"
#include "tools/bench/workshop.hpp"

namespace weir::bench {

void measure_engines(const Workshop& workshop, Summary& summary);
void measure_library(const Workshop& workshop, Summary& summary);
void measure_library_calls(const Workshop& workshop, Summary& summary);
void measure_programs(const Workshop& workshop, Summary& summary);
void measure_verifier(const Workshop& workshop, Summary& summary);
void measure_sandbox(const Workshop& workshop, Summary& summary);
void measure_certificates(const Workshop& workshop, Summary& summary);
void measure_rewrites(const Workshop& workshop, Summary& summary);
void measure_assertions(const Workshop& workshop, Summary& summary);
void measure_hardening(const Workshop& workshop, Summary& summary);

void measure_selecting(const Workshop& workshop, Summary& summary);
void measure_files(const Workshop& workshop, Summary& summary);
void measure_writing(const Workshop& workshop, Summary& summary);
void measure_printing(const Workshop& workshop, Summary& summary);
void measure_start_up(const Workshop& workshop, Summary& summary);
void measure_memory(const Workshop& workshop, Summary& summary);
void measure_lists(const Workshop& workshop, Summary& summary);
void measure_learning(const Workshop& workshop, Summary& summary);

/// Leaves this process in a network namespace of its own.
void measure_live(const Workshop& workshop, Summary& summary);
/// Leaves it in network and mount namespaces of its own.
void measure_attach(const Workshop& workshop, Summary& summary);
/// So does this.
void measure_commands(const Workshop& workshop, Summary& summary);
/// As root, these leave it in a network namespace of its own.
void measure_agent_commands(const Workshop& workshop, Summary& summary);
void measure_agents(const Workshop& workshop, Summary& summary);

}  // namespace weir::bench
