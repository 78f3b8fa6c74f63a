# These are built beforehand because the stock kernel's guest has no compiler.
ATTACH_SOURCES  := $(wildcard tests/user/attach/programs/*.c)
ATTACH_PROGRAMS := $(ATTACH_SOURCES:tests/user/attach/programs/%.c=$(BUILD)/attach-programs/%.o)

$(BUILD)/attach-programs/%.o: tests/user/attach/programs/%.c $(ATTACH_SOURCES) $(wildcard kernel/*.h)
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(WARNINGS) $(BPF_CFLAGS) -c $< -o $@

$(BUILD)/tests $(BUILD)/weir-bench: | $(ATTACH_PROGRAMS)
