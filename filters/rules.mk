.PHONY: filters

# With -target bpf, clang does not look in the host's own folder for <asm/types.h>.
BPF_CLANG    ?= clang-19
BPF_LANGUAGE  = -target bpf -std=gnu17 -Ikernel -idirafter /usr/include/$(shell uname -m)-linux-gnu
BPF_CFLAGS   ?= -O2 -g -mcpu=v3
BPF_SOURCES  := $(wildcard filters/*.c filters/agents/*.c)
BPF_HEADERS  := $(wildcard kernel/*.h filters/*.h filters/agents/*.h)
FILTERS      := $(patsubst %.c,$(BUILD)/%.o,$(BPF_SOURCES)) $(addprefix $(BUILD)/,$(wildcard filters/agents/*.toml))

filters: $(FILTERS) ## build the programs and agents in filters/ with clang

$(BUILD)/filters/%.o: filters/%.c $(BPF_HEADERS)
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(WARNINGS) $(BPF_CFLAGS) -c $< -o $@

$(BUILD)/filters/agents/retransmits.o: filters/retransmits.c

# A manifest names the object that is beside it.
$(BUILD)/filters/%.toml: filters/%.toml
	install -D -m 644 $< $@

run-tests run-bench: $(FILTERS)

# A context holds its pointers as integers.
build/tidy/filters/%.ok: filters/%.c $(BPF_HEADERS) .clang-tidy
	clang-tidy-19 --quiet --header-filter=kernel/ --checks=-performance-no-int-to-ptr $< -- $(BPF_LANGUAGE) 2>/dev/null
	@mkdir -p $(@D) && touch $@

lint: $(patsubst %.c,build/tidy/%.ok,$(BPF_SOURCES))
