# `make help` lists the targets. Everything is written under build/.

ifdef SANITIZE
BUILD    := build/sanitize
CXX      := clang++-19
CXXFLAGS ?= -O1 -gline-tables-only
# UBSan's check of called functions reads the bytes before them, which generated code does not have.
FLAVOUR  := -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all
# libstdc++ 12's stable_sort calls what it has itself deprecated, and clang says so.
FLAVOUR  += -Wno-deprecated-declarations
else
BUILD    := build
DEBUG_INFO ?= -g1
CXXFLAGS ?= -O2 $(DEBUG_INFO)
# To g++, the files of a unit are headers, whose types should not be local.
FLAVOUR  := -Wno-subobject-linkage
# libweir is linked from the very objects that weir is, and keeps only the functions that it reaches.
FLAVOUR  += -fPIC -fvisibility=hidden -fno-semantic-interposition -fno-gnu-unique -ffunction-sections -fdata-sections
endif

MAKEFLAGS += --no-builtin-rules $(if $(filter 0,$(MAKELEVEL)),--jobs=$(shell nproc))
WARNINGS  := -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(if $(WERROR),-Werror)
LANGUAGE  := -std=c++20 -I. -DASMJIT_STATIC
HARDENING := -fstack-protector-strong
LDFLAGS   += -pthread -Wl,--as-needed,-z,relro,-z,now
LDLIBS    += -lasmjit -lpcap -lbpf -lelf -lfmt

# `weir` links none of this, so that it starts quickly and carries little into root.
AGENT_SIDE      := user/agent user/host
AGENT_LIBRARIES := -lsodium -lsqlite3 -lseccomp -lnats -ltss2-esys -ltss2-mu -ltss2-rc -ltss2-tctildr

# A folder's files are compiled as one unit, so its headers are read once. SEPARATE=1 compiles each, for editing.
# Some stay apart: pcap.h and linux/bpf.h define the same names, and the fuzzers must link without the kernel's side.
APART := $(shell grep -rlE '<pcap/pcap.h>|"tools/bench/(libpcap|dpdk).hpp"' --include='*.cpp' user tests tools) \
    user/run/machine.cpp user/run/run.cpp
together = $(filter-out $(APART),$(1))
units    = $(filter $(APART),$(call sources,$(1))) \
    $(patsubst %,build/units/%all.cpp,$(sort $(dir $(call together,$(call sources,$(1))))))

sources = $(sort $(shell find $(1) -name '*.cpp' 2>/dev/null))
objects = $(patsubst %.cpp,$(BUILD)/objects/%.o,$(call $(if $(SEPARATE),sources,units),$(1)))
link    = $(CXX) $(FLAVOUR) $(LDFLAGS) $^ $(LDLIBS) -o $@

CORE         := $(BUILD)/libweir-core.a
AGENTS       := $(BUILD)/libweir-agents.a
API          := $(filter-out $(call objects,user/api/link),$(call objects,user/api))
TRAFFIC      := $(call objects,tools/traffic)
TEST_SUPPORT := $(call objects,tests/support tools/fuzz/generate tools/fuzz/oracle tools/process) $(TRAFFIC) $(CORE)

.PHONY: all units suites help test run-tests test-shared format lint clean
.DELETE_ON_ERROR:

all: $(BUILD)/weir ## build weir (installs nothing)

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 20

$(BUILD)/objects/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(FLAVOUR) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

# These would take longer to optimise than they ever run. They also have the standard headers precompiled, which the
# products do not, so that a missing #include shows.
HASTY := $(call objects,tests tools/fleet)
HASTE := -O0
ifeq ($(BUILD),build/sanitize)
HASTY += $(call objects,$(addprefix user/,cli api host agent domain attach policy hook) tools/fuzz/targets)
endif
ifeq ($(BUILD),build/aarch64)
# This is many times quicker to emulate.
HASTY := $(call objects,vm user tests tools)
HASTE := -O1 -g0
endif
$(HASTY): private override CXXFLAGS += $(HASTE) -include $(BUILD)/standard.hpp
$(HASTY): $(BUILD)/standard.hpp.gch

# These wait on the user, a disk or the network.
$(filter-out $(HASTY),$(call objects,user/cli user/host user/agent/answer user/agent/packing)): override CXXFLAGS += -O1

%/standard.hpp:
	@mkdir -p $(@D)
	@printf '#include <%s>\n' algorithm chrono filesystem fstream functional map memory mutex optional ranges set span \
	    sstream string thread variant vector fmt/format.h $(if $(findstring aarch64,$@),,nlohmann/json.hpp) >$@

$(BUILD)/standard.hpp.gch: $(BUILD)/standard.hpp
	$(CXX) $(LANGUAGE) $(HARDENING) $(FLAVOUR) $(CXXFLAGS) $(HASTE) $(if $(SANITIZE),-fpch-instantiate-templates) $< -o $@

# The folder's own time tells when a file has come or gone.
.PRECIOUS: build/units/%/all.cpp
build/units/%/all.cpp: %/. Makefile
	@mkdir -p $(@D)
	@printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' $(call together,$(sort $(wildcard $*/*.cpp))) >$@

units: $(call units,vm user tests tools)

$(CORE): $(call objects,vm $(filter-out user/cli user/api $(AGENT_SIDE),$(wildcard user/*)))
$(AGENTS): $(call objects,$(AGENT_SIDE))
$(CORE) $(AGENTS):
	@$(RM) $@
	$(AR) rcsT $@ $^

AGENT_COMMANDS := $(call objects,user/cli/agent)
BUILT_IN       := $(call objects,user/cli/link)
ifndef SANITIZE
$(BUILD)/weir $(BUILD)/weir-agent: $(BUILT_IN)
$(BUILD)/weir $(BUILD)/weir-agent: private LDFLAGS += -static-libstdc++ -static-libgcc -Wl,--gc-sections
endif

$(BUILD)/weir: $(filter-out $(AGENT_COMMANDS) $(BUILT_IN),$(call objects,user/cli)) $(CORE)
	$(link)

$(BUILD)/weir-agent $(BUILD)/tests: LDLIBS += $(AGENT_LIBRARIES)
$(BUILD)/weir-agent: $(AGENT_COMMANDS) $(AGENTS) $(CORE)
	$(link)

$(BUILD)/tests $(BUILD)/shared-tests: LDLIBS += -lcmocka
SUITES := $(patsubst $(BUILD)/%,build/%,$(call objects,tests/vm tests/user tests/filters tests/tools))
$(BUILD)/tests: $(API) $(AGENTS) $(TEST_SUPPORT) $(SUITES)
	$(CXX) $(FLAVOUR) $(LDFLAGS) -Wl,--whole-archive $^ -Wl,--no-whole-archive $(LDLIBS) -o $@

# The suites are compiled once, without the sanitizers. They are linked last, so that where they and the code under
# test have a copy of one inline function, the instrumented one is kept.
ifdef SANITIZE
$(SUITES): suites ;
suites:
	@$(MAKE) --no-print-directory suites SANITIZE=
else
suites: $(SUITES)
endif

$(BUILD)/shared-tests: $(call objects,tests/shared) $(TEST_SUPPORT)
	$(link)

# Installing has to finish before any compiler starts, hence the second make.
test: ## install what is missing, build, and run the tests (ONLY=text picks suites, EXCEPT=text skips them)
	@tools/install-packages build test
	@$(MAKE) --no-print-directory run-tests

run-tests: $(BUILD)/tests $(BUILD)/weir $(BUILD)/weir-agent
	$(BUILD)/tests '$(ONLY)' $(EXCEPT)

SHARED ?= ../shared
test-shared: $(BUILD)/shared-tests $(BUILD)/weir ## run the public vectors and captures in SHARED
	WEIR_SHARED=$(SHARED) $(BUILD)/shared-tests $(ONLY)

CODE = $(shell find vm user kernel filters examples tests tools -name '*.[ch]pp' -o -name '*.[ch]')

format: ## rewrite the code in the project's layout
	clang-format-19 -i $(CODE)

lint: $(patsubst %.cpp,build/tidy/%.ok,$(call units,vm user tests tools)) ## run the linters
	tools/check-layers
	clang-format-19 --dry-run --Werror $(CODE)
	shellcheck $(shell grep -rl '^#!/usr/bin/env bash' .ci tools)
	shellcheck --shell=bash tools/package/completion.bash

build/tidy/standard.hpp.gch: build/tidy/standard.hpp
	clang++-22 $(LANGUAGE) -fpch-instantiate-templates $< -o $@

TIDY_PCH := -include-pch build/tidy/standard.hpp.gch
build/tidy/%.ok: %.cpp .clang-tidy $(CODE) build/tidy/standard.hpp.gch
	clang-tidy-22 --quiet --config-file=.clang-tidy $< -- $(LANGUAGE) $(CPPFLAGS) $(TIDY_PCH) 2>/dev/null
	@mkdir -p $(@D) && touch $@

# Two headers that define one name would otherwise link without a word, and share each other's inline functions.
lint: build/tidy/headers.ok
build/tidy/headers.ok: $(filter %.hpp,$(CODE))
	@mkdir -p $(@D) && printf '#include "%s"\n' $(filter-out tools/bench/% tools/prove/%,$^) > $(@:.ok=.cpp)
	$(CXX) $(LANGUAGE) -fsyntax-only $(@:.ok=.cpp) && touch $@

clean: ## remove build/
	$(RM) -r build

include $(wildcard */rules.mk user/*/rules.mk tools/*/rules.mk)
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
